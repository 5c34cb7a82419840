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
	// End means io.EOF itself: a wrapped one is a broken connection, and must
	// not pass for the end of the input. Unsupported means errors.ErrUnsupported.
	End         bool `msgpack:"end,omitempty"`
	Unsupported bool `msgpack:"unsupported,omitempty"`
	// Property, unless nil, is the path of a mistake in the job file.
	Property []string `msgpack:"property"`
}

func export(err error) *Error {
	if err == nil {
		return nil
	}
	e := &Error{Portable: *fault.Export(err), Unsupported: errors.Is(err, errors.ErrUnsupported)}
	e.End = err == io.EOF //nolint:errorlint // see End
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
	case e.End:
		return io.EOF
	case e.Unsupported:
		return unsupported{err}
	}
	return err
}

type unsupported struct{ error }

func (e unsupported) Unwrap() []error { return []error{e.error, errors.ErrUnsupported} }
