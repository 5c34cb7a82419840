// Package record is the form in which items travel through a step: a batch of
// columns that share one schema.
//
// Every value is held as text in its kind's canonical spelling, mostly as a
// view into the bytes that were read. A value that no artifact touches is thus
// never converted, nothing loses precision, and an item is the same on a
// thread, a slave and a plugin.
package record

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/millrace/millrace/internal/suggest"
)

// Field is one column of a schema.
type Field struct {
	Name string `msgpack:"name"`
	Kind Kind   `msgpack:"kind"`
}

// Schema lists the columns of a batch. It is shared, so never change one.
type Schema []Field

// Names returns the columns' names, in order.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.Name
	}
	return names
}

// Find returns the index of the named column. An exact name wins; otherwise
// names are compared by [Fold], and must match one column only.
func (s Schema) Find(name string) (int, error) {
	for i, f := range s {
		if f.Name == name {
			return i, nil
		}
	}
	found, folded := -1, Fold(name)
	for i, f := range s {
		if Fold(f.Name) != folded {
			continue
		}
		if found >= 0 {
			return 0, fmt.Errorf("column %q could be %q or %q; spell it exactly", name, s[found].Name, f.Name)
		}
		found = i
	}
	if found < 0 {
		return 0, &UnknownColumnError{Name: name, Schema: s}
	}
	return found, nil
}

// UnknownColumnError is a name that no column has.
type UnknownColumnError struct {
	Name   string
	Schema Schema
}

func (e *UnknownColumnError) Error() string {
	return fmt.Sprintf("unknown column %q; %s", e.Name, suggest.Hint(e.Name, e.Schema.Names()))
}

// Fold drops the differences that people do not mean in a column's name:
// letter case, spaces, hyphens and underscores.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
