package property

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Part is a piece of a scalar: what the job file wrote, or a variable's value.
type Part struct {
	Text string `msgpack:"text"`
	// Variable is the name between ${ and }, and empty for the file's own text.
	Variable string `msgpack:"variable,omitempty"`
}

// Secret reports whether the part came from the environment, and so must
// appear in no message.
func (p Part) Secret() bool { return strings.HasPrefix(p.Variable, "env.") }

// Template is the type of a property that is code, such as a query or an
// expression. It keeps variables apart from the code around them, so that
// their values can be bound as data and never become code.
type Template []Part

// Code returns the Template of text, for a job that is defined in Go.
func Code(text string) Template { return Template{{Text: text}} }

// String returns the template as it was written, with ${name} for each variable.
func (t Template) String() string {
	var out strings.Builder
	for _, part := range t {
		if part.Variable != "" {
			out.WriteString("${" + part.Variable + "}")
		} else {
			out.WriteString(part.Text)
		}
	}
	return out.String()
}

// ErrUnset is in the error of a variable that has no value, for which a
// fallback stands in.
var ErrUnset = errors.New("not set")

// maxNesting bounds the variables within fallbacks.
const maxNesting = 32

// Expand returns v with every variable replaced by what resolve gives. A value
// is never searched for further variables.
//
// $${ stands for a plain ${. ${name:-fallback} gives the fallback if the
// variable is empty or unset. The fallback may hold variables, and so may what
// precedes :-, which is then text and not a name.
func (v Value) Expand(resolve func(variable string) (string, error)) (Value, error) {
	return v.rewrite(func(scalar Value) (Value, error) {
		parts, err := expand(scalar.Text, resolve, 0)
		if err != nil {
			return scalar, At(err)
		}
		scalar.Text, scalar.Parts = parts.value(), parts
		return scalar, nil
	})
}

func (t Template) value() string {
	var text strings.Builder
	for _, part := range t {
		text.WriteString(part.Text)
	}
	return text.String()
}

// add joins neighbouring pieces of the file's own text.
func (t Template) add(parts ...Part) Template {
	for _, part := range parts {
		switch last := len(t) - 1; {
		case part.Variable == "" && part.Text == "":
		case part.Variable == "" && last >= 0 && t[last].Variable == "":
			t[last].Text += part.Text
		default:
			t = append(t, part)
		}
	}
	return t
}

func expand(text string, resolve func(string) (string, error), depth int) (parts Template, err error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("variables may be nested %d deep", maxNesting)
	}
	var literal strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		literal.WriteString(before)
		if found && strings.HasSuffix(before, "$") {
			literal.WriteByte('{')
			text = after
			continue
		}
		if parts = parts.add(Part{Text: literal.String()}); !found {
			return parts, nil
		}
		literal.Reset()
		fallbackAt, end := measure(after)
		if end < 0 || strings.TrimSpace(after[:fallbackAt]) == "" {
			return nil, errors.New("${ must be followed by a name and }; write $${ for a plain ${")
		}
		value, err := variable(after[:fallbackAt], resolve, depth)
		if fallbackAt < end && (errors.Is(err, ErrUnset) || err == nil && value.value() == "") {
			value, err = expand(after[fallbackAt+len(":-"):end], resolve, depth+1)
		}
		if err != nil {
			return nil, err
		}
		parts, text = parts.add(value...), after[end+1:]
	}
}

// measure returns, in what follows a ${, where its :- is and where its } is.
// Without a fallback both are the same, and without a } the second is -1.
func measure(text string) (fallbackAt, end int) {
	fallbackAt = -1
	for i, open := 0, 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, "${"):
			open++
		case strings.HasPrefix(rest, ":-") && open == 0 && fallbackAt < 0:
			fallbackAt = i
		case rest[0] == '}' && open > 0:
			open--
		case rest[0] == '}' && fallbackAt < 0:
			return i, i
		case rest[0] == '}':
			return fallbackAt, i
		}
	}
	return 0, -1
}

func variable(head string, resolve func(string) (string, error), depth int) (Template, error) {
	if strings.Contains(head, "${") {
		return expand(head, resolve, depth+1)
	}
	name := strings.TrimSpace(head)
	text, err := resolve(name)
	return Template{{Text: text, Variable: name}}, err
}

// Secret reports whether a scalar holds a [Part.Secret] part.
func (v Value) Secret() bool { return slices.ContainsFunc(v.Parts, Part.Secret) }
