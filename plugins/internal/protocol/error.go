package protocol

import (
	"errors"
	"io"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/property"
)

// Error is an artifact's error in a reply.
type Error struct {
	fault.Portable
	// End means io.EOF, and Unsupported means errors.ErrUnsupported.
	End         bool `msgpack:"end,omitempty"`
	Unsupported bool `msgpack:"unsupported,omitempty"`
	// Property, unless nil, is the path of a mistake in the job file.
	Property []string `msgpack:"property"`
}

func export(err error) *Error {
	if err == nil {
		return nil
	}
	e := &Error{Portable: *fault.Export(err), End: errors.Is(err, io.EOF), Unsupported: errors.Is(err, errors.ErrUnsupported)}
	if mistake, ok := errors.AsType[*property.Error](err); ok {
		// The other end puts the path in front of the message again.
		e.Message = strings.Replace(e.Message, mistake.Error(), mistake.Err.Error(), 1)
		e.Property = append([]string{}, mistake.Path...)
	}
	return e
}

// Err returns an error that answers as the artifact's own did, or nil for nil.
func (e *Error) Err() error {
	if e == nil {
		return nil
	}
	err := e.Portable.Err()
	switch {
	case e.Property != nil:
		return property.At(err, e.Property...)
	case e.End && (e.Message == "" || e.Message == io.EOF.Error()) && fault.ClassOf(err).Name() == fault.Any.Name():
		return io.EOF
	case e.End:
		return standsFor{err, io.EOF}
	case e.Unsupported:
		return standsFor{err, errors.ErrUnsupported}
	}
	return err
}

type standsFor struct {
	error
	sentinel error
}

func (e standsFor) Unwrap() []error { return []error{e.error, e.sentinel} }
