package item

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Reader returns items one at a time. Only one goroutine calls it, in every
// mode, so it needs no locks.
//
// A Reader that is not a [Stream] is restarted by reading the committed items
// again and dropping them, so it must return the same items each time.
type Reader[T any] interface {
	// Read returns the next item, or io.EOF at the end. For a record that it
	// has passed but cannot return, it returns a [BadRecord] error, which the
	// job may skip. Any other error is retried or fails the step.
	Read(ctx context.Context) (T, error)
}

// ChunkReader is a [Reader] that returns many items at a time.
type ChunkReader[T any] interface {
	// ReadChunk returns from 1 to limit items. As with io.Reader, items may
	// come together with an error, which then stands after them.
	ReadChunk(ctx context.Context, limit int) ([]T, error)
}

// BadRecord returns the error of one unreadable record. place says where it is,
// as in "in.csv:12", and raw is its text. An err without a class gets fault.Parse.
func BadRecord(place, raw string, err error) error {
	if len(fault.ClassOf(err)) == 1 {
		err = fault.Parse.Wrap(err)
	}
	return &badRecord{artifact.Origin{Place: place, Raw: []byte(raw)}, err}
}

type badRecord struct {
	origin artifact.Origin
	error
}

func (e *badRecord) Unwrap() error { return e.error }

// NewReader adapts a typed reader.
func NewReader[T any](r Reader[T]) (artifact.Reader, error) {
	one := make([]T, 1)
	return newReader(r, func(ctx context.Context, _ int) (_ []T, err error) {
		if one[0], err = r.Read(ctx); err != nil {
			return nil, err
		}
		return one, nil
	})
}

// NewChunkReader adapts a typed reader of chunks.
func NewChunkReader[T any](r ChunkReader[T]) (artifact.Reader, error) {
	return newReader(r, r.ReadChunk)
}

func newReader[T any](adapted any, read func(context.Context, int) ([]T, error)) (artifact.Reader, error) {
	layout, err := record.LayoutOf[T]()
	if err != nil {
		return nil, err
	}
	stream, _ := adapted.(Stream)
	return &reader[T]{closer: closer{adapted}, read: read, stream: stream, layout: layout}, nil
}

const (
	// passedKey is the position of a reader that is not a Stream.
	passedKey = "passed"
	// readStep bounds one call of a ChunkReader, so that a cut's size is
	// checked before it grows far past its goal.
	readStep = 1024
)

type reader[T any] struct {
	closer
	read   func(ctx context.Context, limit int) ([]T, error)
	stream Stream
	layout *record.Layout[T]
	passed int64
	held   error // what ended the previous cut, to be returned next
}

func (r *reader[T]) Schema(context.Context) (record.Schema, error) { return r.layout.Schema(), nil }

func (r *reader[T]) Open(ctx context.Context, start artifact.Start) error {
	if r.stream != nil {
		return r.stream.Open(ctx, start.Position)
	}
	for committed := executioncontext.Get[int64](start.Position, passedKey); r.passed < committed; {
		items, err := r.read(ctx, int(min(committed-r.passed, readStep)))
		r.passed += int64(len(items))
		if _, bad := errors.AsType[*badRecord](err); bad {
			r.passed++
		} else if errors.Is(err, io.EOF) && r.passed < committed {
			return fault.Fatal.Errorf("the input ends after %d records, but %d are committed; restore it, or start over with --new", r.passed, committed)
		} else if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("pass over the %d committed records: %w", committed, err)
		}
	}
	return nil
}

func (r *reader[T]) Next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	cut := artifact.Cut{Batch: record.NewBatch(r.layout.Schema(), min(limit.Records, readStep))}
	for r.held == nil && cut.Count < limit.Records && builtSize(cut.Batch) < limit.Bytes && ctx.Err() == nil {
		items, err := r.read(ctx, min(limit.Records-cut.Count, readStep))
		if len(items) == 0 && err == nil {
			err = io.ErrNoProgress
		}
		for i := range items {
			if err := r.layout.Append(cut.Batch, &items[i]); err != nil {
				cut.Bad = append(cut.Bad, artifact.BadRecord{Failure: artifact.Fail(cut.Count, fault.Parse.Wrap(err))})
			}
			cut.Count++
		}
		if bad, ok := errors.AsType[*badRecord](err); ok {
			cut.Bad = append(cut.Bad, artifact.BadRecord{Failure: artifact.Fail(cut.Count, err), Origin: bad.origin})
			cut.Count++
		} else {
			r.held = err
		}
	}
	if cut.Count == 0 {
		err := r.held
		if r.held = nil; err == nil {
			err = ctx.Err()
		}
		return artifact.Cut{}, err
	}
	var err error
	if r.passed += int64(cut.Count); r.stream != nil {
		cut.Position, err = r.stream.Checkpoint(ctx)
	} else {
		cut.Position = executioncontext.New(executioncontext.Set(passedKey, r.passed))
	}
	return cut, err
}

func builtSize(batch record.Batch) (size int) {
	for i := range batch {
		size += len(batch[i].Buffer())
	}
	return size
}
