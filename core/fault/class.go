// Package fault names what went wrong, so that a job can say what to skip and
// what to retry, and get the same answer on a thread, a slave or a plugin.
package fault

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
)

// Class is a kind of error: its own name, then the names of its ancestors.
// Make one with [Class.Sub].
type Class []string

// The classes that skip and retry lists can name.
var (
	// Any is the root, and the class of an error that was given none.
	Any = Class{"error"}
	// Parse is a record or value that cannot be read.
	Parse = Any.Sub("parse")
	// Expression is an expression that failed on one record.
	Expression = Any.Sub("expression")
	// Constraint is a record that the target refuses.
	Constraint = Any.Sub("constraint")
	// Duplicate is a record whose key the target holds already.
	Duplicate = Constraint.Sub("duplicate")
	// Transient is a failure that may pass by itself.
	Transient = Any.Sub("transient")
	// Deadlock is a deadlock or serialization failure in a database.
	Deadlock = Transient.Sub("deadlock")
	// Panic is a panic in an artifact.
	Panic = Any.Sub("panic")
)

// These classes stand outside [Any]: no record is to blame for them, so no
// list can skip them.
var (
	// Fatal fails the step: a missing table, a full disk, a changed input.
	Fatal = Class{"fatal"}
	// Interrupted is a lost connection, plugin or commit answer. The lane
	// starts again from its checkpoint.
	Interrupted = Class{"interrupted"}
	// Contention means that a chunk waited in vain for a lock or a connection,
	// which a later chunk of its lane may hold. The later chunks let go.
	Contention = Class{"contention"}
)

// Builtin returns the classes that every job can name.
func Builtin() []Class {
	return []Class{Any, Parse, Expression, Constraint, Duplicate, Transient, Deadlock, Panic}
}

// Sub returns a class that every list naming c matches too.
func (c Class) Sub(name string) Class { return append(Class{name}, c...) }

// Name returns the name that job files use.
func (c Class) Name() string { return c[0] }

// Wrap gives err the class c, in place of any that it had. It returns nil for nil.
func (c Class) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return &classified{c, err}
}

// Errorf is [fmt.Errorf] for an error of class c.
func (c Class) Errorf(format string, args ...any) error { return c.Wrap(fmt.Errorf(format, args...)) }

// Has reports whether err is of class c or of one below it.
func (c Class) Has(err error) bool { return err != nil && slices.Contains(ClassOf(err), c.Name()) }

type classified struct {
	class Class
	error
}

func (e *classified) Unwrap() error { return e.error }

// ClassOf returns the outermost class in err's chain. An error with none is of
// class [Any], or [Interrupted] if it is a cancelled context.
func ClassOf(err error) Class {
	if c, ok := errors.AsType[*classified](err); ok {
		return c.class
	}
	if errors.Is(err, context.Canceled) {
		return Interrupted
	}
	return Any
}

// Recover is deferred to turn a panic into an error of class [Panic] that holds
// the stack.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = Panic.Errorf("panic: %v\n%s", value, debug.Stack())
	}
}

// AtItem marks err as caused by the item at index in the chunk that a writer
// was given, which spares the engine a search for it.
func AtItem(index int, err error) error { return &located{index, err} }

type located struct {
	index int
	error
}

func (e *located) Unwrap() error { return e.error }

// ItemOf returns the index that [AtItem] gave err.
func ItemOf(err error) (int, bool) {
	if l, ok := errors.AsType[*located](err); ok {
		return l.index, true
	}
	return 0, false
}

// Portable is an error on its way to another process.
type Portable struct {
	Message string `msgpack:"message"`
	Class   Class  `msgpack:"class,omitempty"`
	Item    *int   `msgpack:"item,omitempty"`
}

// Export keeps what the engine needs of err. It returns nil for nil.
func Export(err error) *Portable {
	if err == nil {
		return nil
	}
	p := &Portable{Message: err.Error(), Class: ClassOf(err)}
	if index, ok := ItemOf(err); ok {
		p.Item = &index
	}
	return p
}

// Err undoes [Export].
func (p *Portable) Err() error {
	if p == nil {
		return nil
	}
	err := errors.New(p.Message)
	if len(p.Class) > 0 {
		err = p.Class.Wrap(err)
	}
	if p.Item != nil {
		err = AtItem(*p.Item, err)
	}
	return err
}
