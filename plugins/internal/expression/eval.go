package expression

import (
	"fmt"
	"unsafe"

	"github.com/millrace/millrace/core/record"
)

// frame is the state of one goroutine's pass over a batch.
type frame struct {
	batch record.Batch
	row   int
	// err is the record's first failure. What fails yields NULL, so that the
	// operators around it need not check.
	err error
	// scratch holds the record's computed texts, and is reused for the next.
	scratch []byte
}

// fail records err, if there is one, and reports whether there was none.
func (f *frame) fail(err error) bool {
	if err != nil && f.err == nil {
		f.err = err
	}
	return err == nil
}

var errLongText = fmt.Errorf("a text of more than %d MiB", maxText>>20)

// buffer returns an empty slice with room for size bytes, to append a text to.
func (f *frame) buffer(size int) []byte {
	if cap(f.scratch)-len(f.scratch) < size {
		f.scratch = make([]byte, 0, max(size, min(2*cap(f.scratch), 1<<20), 64))
	}
	return f.scratch[len(f.scratch):]
}

// text returns what was appended to the last buffer, valid for this record.
func (f *frame) text(b []byte) (string, bool) {
	if len(b) <= cap(f.scratch)-len(f.scratch) {
		f.scratch = f.scratch[:len(f.scratch)+len(b)]
	}
	return unsafe.String(unsafe.SliceData(b), len(b)), true
}

// fits reports whether a text may have so many bytes, and fails the record if not.
func (f *frame) fits(size int) bool { return size <= maxText || f.fail(errLongText) }

// eval computes one record's value, and false for NULL. T is bool, string,
// time.Time, decimal.Decimal (for ints too) or fraction.
//
// Some functions that make one are marked noinline: where Go inlines such a
// function, it no longer inlines the calls within its closure.
type eval[T any] func(*frame) (T, bool)

// evaluator is an eval of any T. An argument must have the receiver's T.
type evaluator interface {
	present() eval[bool]
	orElse(other evaluator) evaluator
	when(condition eval[bool], otherwise evaluator) evaluator
	// fold evaluates an expression that reads no column.
	fold() (evaluator, error)
}

func (e eval[T]) present() eval[bool] {
	return func(f *frame) (bool, bool) {
		_, ok := e(f)
		return ok, true
	}
}

func (e eval[T]) orElse(other evaluator) evaluator {
	fallback := other.(eval[T])
	return eval[T](func(f *frame) (T, bool) {
		if v, ok := e(f); ok {
			return v, true
		}
		return fallback(f)
	})
}

func (e eval[T]) when(condition eval[bool], otherwise evaluator) evaluator {
	other := otherwise.(eval[T])
	return eval[T](func(f *frame) (T, bool) {
		if yes, _ := condition(f); yes {
			return e(f)
		}
		return other(f)
	})
}

func (e eval[T]) fold() (evaluator, error) {
	var f frame
	v, ok := e(&f)
	if !ok {
		return null[T](), f.err
	}
	return constant(v), f.err
}

func constant[T any](v T) eval[T] { return func(*frame) (T, bool) { return v, true } }

func null[T any]() eval[T] { return func(*frame) (zero T, ok bool) { return zero, false } }

// apply is fn of a value, and NULL of NULL.
func apply[A, R any](a eval[A], fn func(*frame, A) (R, bool)) eval[R] {
	return func(f *frame) (zero R, ok bool) {
		if x, ok := a(f); ok {
			return fn(f, x)
		}
		return zero, false
	}
}

// apply2 is fn of two values, and NULL if either is.
func apply2[A, B, R any](a eval[A], b eval[B], fn func(*frame, A, B) (R, bool)) eval[R] {
	return func(f *frame) (zero R, ok bool) {
		x, okX := a(f)
		if y, okY := b(f); okX && okY {
			return fn(f, x, y)
		}
		return zero, false
	}
}

// apply3 is fn of three values, and NULL if any is.
func apply3[A, B, C, R any](a eval[A], b eval[B], c eval[C], fn func(*frame, A, B, C) (R, bool)) eval[R] {
	return func(f *frame) (zero R, ok bool) {
		x, okX := a(f)
		y, okY := b(f)
		if z, okZ := c(f); okX && okY && okZ {
			return fn(f, x, y, z)
		}
		return zero, false
	}
}

// pure is [apply] for a function that cannot fail.
func pure[A, R any](a eval[A], fn func(A) R) eval[R] {
	return func(f *frame) (zero R, ok bool) {
		if x, ok := a(f); ok {
			return fn(x), true
		}
		return zero, false
	}
}

// checked is [apply] for a function whose error fails the record.
func checked[A, R any](a eval[A], fn func(A) (R, error)) eval[R] {
	return func(f *frame) (zero R, ok bool) {
		if x, ok := a(f); ok {
			v, err := fn(x)
			return v, f.fail(err)
		}
		return zero, false
	}
}
