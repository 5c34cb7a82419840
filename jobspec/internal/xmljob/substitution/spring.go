package substitution

import (
	"fmt"
	"regexp"
	"strings"
)

// Missing says what becomes of a job parameter that is not given.
type Missing bool

// The fates of a missing parameter.
const (
	MissingIsEmpty Missing = false
	MissingIsError Missing = true
)

// Spring translates a value of a Spring file: its ${placeholders}, and of SpEL
// the lookups, literals and ?: between them.
func Spring(source string, missing Missing) (Text, error) {
	return (&springParser{scanner{source}, missing}).text("#$", "", 0)
}

type springParser struct {
	scanner
	missing Missing
}

var (
	placeholderName = regexp.MustCompile(`^\$\{([^:{}]*)`)
	spelLookUp      = regexp.MustCompile(`^\s*(\w+)\s*\[\s*(?:'([^']*)'|"([^"]*)"|([\w.-]+))\s*\]\s*`)
	spelString      = regexp.MustCompile(`^\s*('(?:[^']|'')*'|"(?:[^"]|"")*")\s*`)
	spelWord        = regexp.MustCompile(`^\s*(?:(-?\d+(?:\.\d+)?|true|false)|null)\s*`)
)

func (p *springParser) text(opens, end string, depth int) (Text, error) {
	return p.sequence(opens, end, depth, func() (Text, error) {
		if groups := p.match(placeholderName); groups != nil {
			return p.placeholder(groups[1], depth)
		}
		start := p.rest
		p.take("#{")
		value, ok, err := p.elvis(depth)
		if err == nil && (!ok || !p.take("}")) {
			err = fmt.Errorf("of SpEL, only lookups such as #{jobParameters['name'] ?: 'fallback'} are supported, not %.60q; compute the value in the artifact", start)
		}
		return value, err
	})
}

func (p *springParser) placeholder(name string, depth int) (Text, error) {
	value, err := systemProperty(name)
	if err == nil && p.take(":") {
		var fallback Text
		fallback, err = p.text("#$", "}", depth+1)
		value = value.Or(fallback)
	}
	if err == nil && !p.take("}") {
		err = fmt.Errorf("expected } after ${%.40s; write #{'$'}{ for a plain ${", name)
	}
	return value, err
}

// elvis reads operands with ?: between them, and reports whether they were such.
func (p *springParser) elvis(depth int) (Text, bool, error) {
	if depth > maxNesting {
		return nil, false, errTooDeep
	}
	value, ok, err := p.operand(depth)
	if !ok || err != nil || !p.take("?:") {
		return value, ok, err
	}
	fallback, ok, err := p.elvis(depth + 1)
	return value.Or(fallback), ok, err
}

func (p *springParser) operand(depth int) (value Text, ok bool, err error) {
	if groups := p.match(spelLookUp); groups != nil {
		value, err = p.lookUp(groups[1], groups[2]+groups[3]+groups[4])
		return value, true, err
	}
	if groups := p.match(spelString); groups != nil {
		quote, content := groups[1][:1], groups[1][1:len(groups[1])-1]
		// Spring puts placeholders in before it reads SpEL, so also within its strings.
		value, err = (&springParser{scanner{strings.ReplaceAll(content, quote+quote, quote)}, p.missing}).text("$", "", depth+1)
		return value, true, err
	}
	if groups := p.match(spelWord); groups != nil {
		return Literal(groups[1]), true, nil
	}
	return nil, false, nil
}

func (p *springParser) lookUp(operator, name string) (value Text, err error) {
	switch operator {
	case "jobParameters":
		if value, err = parameter(name); p.missing == MissingIsError {
			return value, err
		}
	case "stepExecutionContext":
		value, err = variable(partitionPrefix, name)
	case "jobExecutionContext":
		value, err = variable(contextPrefix, name)
	case "systemProperties", "environment":
		value, err = systemProperty(name)
	case "systemEnvironment":
		value, err = variable(envPrefix, name)
	default:
		err = unknownOperator(operator, "jobParameters", "stepExecutionContext", "jobExecutionContext", "systemProperties", "systemEnvironment", "environment")
	}
	return value.Or(nil), err
}
