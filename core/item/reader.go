package item

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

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
	// Read returns the next item, or io.EOF itself at the end: a wrapped one is
	// a broken connection. For a record that it has passed but cannot return,
	// it returns a [BadRecord] error, which the job may skip. Any other error
	// is retried or fails the step, and must leave a [Stream] before the record.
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
	if fault.ClassOf(err).Name() == fault.Any.Name() {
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
	// cut holds what was read until it is returned, so that a Next which fails
	// or panics on the way can be repeated and loses nothing.
	cut  artifact.Cut
	held error // what ended the cut, to be returned after it
}

func (r *reader[T]) Schema(context.Context) (record.Schema, error) { return r.layout.Schema(), nil }

func (r *reader[T]) Open(ctx context.Context, start artifact.Start) error {
	if r.stream != nil {
		return r.stream.Open(ctx, start.Position)
	}
	for committed := executioncontext.Get[int64](start.Position, passedKey); r.passed < committed; {
		items, err := r.some(ctx, int(min(committed-r.passed, readStep)))
		r.passed += int64(len(items))
		switch _, bad := errors.AsType[*badRecord](err); {
		case err == nil:
		case r.passed == committed:
			r.held = err // it stands after the committed records
		case bad:
			r.passed++
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is not the end
			return fault.Fatal.Errorf("the input ends after %d records, but %d are committed; restore it, or start over with --new", r.passed, committed)
		default:
			return fmt.Errorf("pass over the %d committed records: %w", committed, err)
		}
	}
	return nil
}

// some reads up to limit items, and holds the typed reader to its contract.
func (r *reader[T]) some(ctx context.Context, limit int) ([]T, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	items, err := r.read(ctx, limit)
	if len(items) > limit || len(items) == 0 && err == nil {
		return nil, fault.Fatal.Errorf("ReadChunk returned %d items, and was asked for 1 to %d", len(items), limit)
	}
	return items, err
}

func (r *reader[T]) Next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	r.fill(ctx, limit)
	cut := r.cut
	if cut.Count == 0 {
		err := r.held
		r.held = nil
		return artifact.Cut{}, err
	}
	var err error
	if cut.Position, err = r.position(context.WithoutCancel(ctx), r.passed+int64(cut.Count)); err != nil {
		return artifact.Cut{}, fmt.Errorf("checkpoint: %w", err)
	}
	r.cut, r.passed = artifact.Cut{}, r.passed+int64(cut.Count)
	return cut, nil
}

// fill reads until the cut has reached the limit or an error is held.
func (r *reader[T]) fill(ctx context.Context, limit artifact.Limit) {
	cut, start := &r.cut, time.Now()
	if cut.Batch == nil {
		cut.Batch = record.NewBatch(r.layout.Schema(), min(limit.Records, readStep))
	}
	for {
		// A Stream's checkpoint lies past a bad record, so that joins this cut
		// even if the cut is full.
		if bad, ok := errors.AsType[*badRecord](r.held); ok {
			r.refuse(r.held, bad.origin)
			r.held = nil
		}
		late := limit.Time > 0 && cut.Count > 0 && time.Since(start) >= limit.Time
		if r.held != nil || cut.Count >= limit.Records || builtSize(cut.Batch) >= limit.Bytes || late {
			return
		}
		var items []T
		items, r.held = r.some(ctx, min(limit.Records-cut.Count, readStep))
		for i := range items {
			if err := r.layout.Append(cut.Batch, &items[i]); err != nil {
				r.refuse(fault.Parse.Wrap(err), artifact.Origin{})
			} else {
				cut.Count++
			}
		}
	}
}

func (r *reader[T]) refuse(err error, origin artifact.Origin) {
	r.cut.Bad = append(r.cut.Bad, artifact.BadRecord{Failure: artifact.Fail(r.cut.Count, err), Origin: origin})
	r.cut.Count++
}

func (r *reader[T]) position(ctx context.Context, passed int64) (executioncontext.Context, error) {
	if r.stream != nil {
		return r.stream.Checkpoint(ctx)
	}
	return executioncontext.New(executioncontext.Set(passedKey, passed)), nil
}

func builtSize(batch record.Batch) (size int) {
	for i := range batch {
		size += len(batch[i].Buffer())
	}
	return size
}
