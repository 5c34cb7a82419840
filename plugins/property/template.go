package property

import (
	"errors"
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

// Split cuts text at its ${variables}, whose parts have no Text yet. $${
// stands for a plain ${.
func Split(text string) (Template, error) {
	var parts Template
	literal := ""
	for {
		before, after, found := strings.Cut(text, "${")
		literal += before
		if found && strings.HasSuffix(before, "$") {
			literal, text = literal+"{", after
			continue
		}
		if literal != "" {
			parts, literal = append(parts, Part{Text: literal}), ""
		}
		if !found {
			return parts, nil
		}
		name, rest, closed := strings.Cut(after, "}")
		if name = strings.TrimSpace(name); !closed || name == "" {
			return nil, errors.New("${ must be followed by a name and }; write $${ for a plain ${")
		}
		parts, text = append(parts, Part{Variable: name}), rest
	}
}

// Expand returns v with every variable replaced by what resolve gives. A value
// is never searched for further variables.
func (v Value) Expand(resolve func(variable string) (string, error)) (Value, error) {
	return v.rewrite(func(scalar Value) (Value, error) {
		parts, err := Split(scalar.Text)
		if err != nil {
			return scalar, At(err)
		}
		var text strings.Builder
		for i, part := range parts {
			if part.Variable != "" {
				if parts[i].Text, err = resolve(part.Variable); err != nil {
					return scalar, At(err)
				}
			}
			text.WriteString(parts[i].Text)
		}
		scalar.Text, scalar.Parts = text.String(), parts
		return scalar, nil
	})
}

// Secret reports whether a scalar holds a [Part.Secret] part.
func (v Value) Secret() bool { return slices.ContainsFunc(v.Parts, Part.Secret) }
