// Package property carries an artifact's settings from a job file to a Go
// struct, and describes them from that same struct.
//
// Each exported field is a property, named by its prop tag or else by its own
// name in kebab case:
//
//	type Config struct {
//		Path property.Path `prop:"path,required" doc:"The file to read."`
//		Mode string        `default:"insert" enum:"insert,upsert"`
//	}
//
// A field may be a string, bool, integer, float, time.Duration, [Path],
// [Template] or encoding.TextUnmarshaler; a struct; or a pointer to, slice of
// or [Map] of these. One value may stand for a slice of one.
package property

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/record"
)

// Shape says which of a [Value]'s fields holds its content.
type Shape uint8

// The shapes of a value.
const (
	Unset Shape = iota
	Scalar
	List
	Mapping
)

// Value is a property as a job file wrote it. Scalars stay text until a field
// gives them a type, so 010 and 1.10 are never misread.
type Value struct {
	Shape   Shape   `msgpack:"shape"`
	Text    string  `msgpack:"text,omitempty"`
	Items   []Value `msgpack:"items,omitempty"`
	Entries []Entry `msgpack:"entries,omitempty"`
	// Parts is Text in pieces, once variables have been put into it.
	Parts []Part `msgpack:"parts,omitempty"`
	// Line is the line in the job file, or 0.
	Line int `msgpack:"-"`
}

// Entry is one key of a mapping.
type Entry struct {
	Key   string `msgpack:"key"`
	Value Value  `msgpack:"value"`
}

// Text returns a scalar.
func Text(text string) Value { return Value{Shape: Scalar, Text: text} }

// Get returns the value of a mapping's key, or of a list's index in decimal.
// It is [Unset] if there is none.
func (v Value) Get(key string) Value {
	for _, e := range v.Entries {
		if e.Key == key {
			return e.Value
		}
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(v.Items) {
		return v.Items[i]
	}
	return Value{}
}

// Divide returns the mapping v with only the given keys, and without them.
func (v Value) Divide(keys ...string) (with, without Value) {
	with, without = v, v
	with.Entries = slices.DeleteFunc(slices.Clone(v.Entries), func(e Entry) bool { return !slices.Contains(keys, e.Key) })
	without.Entries = slices.DeleteFunc(slices.Clone(v.Entries), func(e Entry) bool { return slices.Contains(keys, e.Key) })
	return with, without
}

// Marshaler is a type that spells itself as a value.
type Marshaler interface{ MarshalProperty() Value }

// Unmarshaler is a type that reads itself from a value, which is not [Unset].
type Unmarshaler interface{ UnmarshalProperty(Value) error }

// Walk calls visit for each scalar in v, in order, until one call fails.
func (v Value) Walk(visit func(scalar Value) error) error {
	_, err := v.rewrite(func(scalar Value) (Value, error) { return scalar, visit(scalar) })
	return err
}

// rewrite returns a copy of v with each scalar changed.
func (v Value) rewrite(change func(Value) (Value, error)) (Value, error) {
	if v.Shape == Scalar {
		return change(v)
	}
	out := Value{Shape: v.Shape, Line: v.Line}
	for i, item := range v.Items {
		item, err := item.rewrite(change)
		if err != nil {
			return v, At(err, strconv.Itoa(i))
		}
		out.Items = append(out.Items, item)
	}
	for _, e := range v.Entries {
		value, err := e.Value.rewrite(change)
		if err != nil {
			return v, At(err, e.Key)
		}
		out.Entries = append(out.Entries, Entry{e.Key, value})
	}
	return out, nil
}

// LineOf returns the line of the part of v that err is about, or of the
// nearest part around it.
func (v Value) LineOf(err error) int {
	line := v.Line
	if located, ok := errors.AsType[*Error](err); ok {
		for path := located.Path; len(path) > 0; {
			if v, path = v.descend(path); v.Line > 0 {
				line = v.Line
			}
		}
	}
	return line
}

// descend follows the start of a path, and returns the rest. An XML file may
// spell a key in another case, and several keys as one with dots.
func (v Value) descend(path []string) (Value, []string) {
	if exact := v.Get(path[0]); exact.Line > 0 {
		return exact, path[1:]
	}
	for n := len(path); n > 0; n-- {
		flat := record.Fold(strings.Join(path[:n], "."))
		if at := slices.IndexFunc(v.Entries, func(e Entry) bool { return record.Fold(e.Key) == flat }); at >= 0 {
			return v.Entries[at].Value, path[n:]
		}
	}
	return Value{}, nil
}

// Error is a mistake in a property. It means that the job file is wrong, as
// opposed to the world in which the job runs.
type Error struct {
	// Path leads to the property through keys and list indexes.
	Path []string
	Err  error
}

// At marks err as a mistake in the property at path, or within it if err has
// a path already. It returns nil for nil.
func At(err error, path ...string) error {
	if err == nil {
		return nil
	}
	if inner, ok := err.(*Error); ok { //nolint:errorlint // only a direct Error's path continues ours
		return &Error{slices.Concat(path, inner.Path), inner.Err}
	}
	return &Error{path, err}
}

// Errorf returns a mistake in the top-level property name.
func Errorf(name, format string, args ...any) error { return At(fmt.Errorf(format, args...), name) }

func (e *Error) Error() string {
	var where strings.Builder
	for _, key := range e.Path {
		if _, err := strconv.Atoi(key); err != nil {
			where.WriteString(key + ": ")
		}
	}
	return where.String() + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }
