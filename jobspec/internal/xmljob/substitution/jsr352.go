package substitution

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/millrace/millrace/internal/suggest"
)

// Scope is what a place in a JSR 352 file can see.
type Scope interface {
	// Property returns the nearest earlier property of that name, or nothing.
	Property(name string) Text
	// Partitioned reports whether the place is in a step with partitions.
	Partitioned() bool
}

// JSR352 translates an attribute of a JSR 352 file. Whatever is not set is empty.
func JSR352(source string, scope Scope) (Text, error) {
	return (&jsrParser{scanner{source}, scope}).text("", 0)
}

type jsrParser struct {
	scanner
	scope Scope
}

var jsrExpression = regexp.MustCompile(`^#\{\s*(\w+)\s*\[\s*'([^']*)'\s*\]\s*\}`)

func (p *jsrParser) text(end string, depth int) (Text, error) {
	return p.sequence("#", end, depth, func() (Text, error) { return p.expression(depth) })
}

func (p *jsrParser) expression(depth int) (Text, error) {
	groups := p.match(jsrExpression)
	if groups == nil {
		return nil, fmt.Errorf("expected an expression such as #{jobParameters['name']} at %.40q", p.rest)
	}
	value, err := p.lookUp(groups[1], groups[2])
	if err != nil || !p.take("?:") {
		return value, err
	}
	fallback, err := p.text(";", depth+1)
	if err != nil {
		return nil, err
	}
	// One ; at the very end closes a whole chain of fallbacks.
	if (depth == 0 || p.rest != ";") && !p.take(";") {
		return nil, errors.New("the fallback after ?: must end with ;")
	}
	return value.Or(fallback), nil
}

func (p *jsrParser) lookUp(operator, name string) (value Text, err error) {
	switch operator {
	case "jobProperties":
		return p.scope.Property(name), nil
	case "jobParameters":
		value, err = parameter(name)
	case "systemProperties":
		value, err = systemProperty(name)
	case "partitionPlan":
		if p.scope.Partitioned() {
			value, err = variable(partitionPrefix, name)
		}
	default:
		err = unknownOperator(operator, "jobParameters", "jobProperties", "systemProperties", "partitionPlan")
	}
	return value.Or(nil), err
}

func unknownOperator(operator string, known ...string) error {
	return fmt.Errorf("unknown operator %.40q; %s", operator, suggest.Hint(operator, known))
}
