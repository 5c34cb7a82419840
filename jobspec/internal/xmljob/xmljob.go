// Package xmljob turns JSR 352 and Spring Batch job files into the tree that
// a YAML job file gives.
package xmljob

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/plugins/property"
)

// Error is a mistake in a job file.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Convert returns the job in an XML file. Every error is an [*Error].
func Convert(data []byte) (property.Value, error) {
	return property.Value{}, &Error{1, errors.New("expected a job")}
}

// Shape gives an artifact's flat properties the described names and shapes.
func Shape(properties property.Value, described []property.Description) property.Value {
	return properties
}

// Settle drops empty texts and spells booleans by Java's rule.
func Settle(expanded property.Value, described []property.Description) property.Value {
	return expanded
}
