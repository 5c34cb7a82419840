package item

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Writer writes chunks in input order to a target without transactions. After
// a crash the chunk in flight is written again: at least once. For exactly
// once, write an [Encoder] or a [Store].
type Writer[T any] interface {
	// Write makes the items durable. keys[i] is the same whenever items[i] is
	// written again, so a target can drop repeats. When Write fails it has
	// written nothing, or it returns a fault.AtItem error and has written
	// exactly the items before that one.
	Write(ctx context.Context, items []T, keys []string) error
}

// NewWriter adapts a typed writer.
func NewWriter[T any](w Writer[T]) (artifact.Writer, error) {
	in, err := newInput[T]()
	stream, _ := w.(Stream)
	return &plainWriter[T]{closer{w}, in, w, stream}, err
}

type plainWriter[T any] struct {
	closer
	input[T]
	writer Writer[T]
	stream Stream
}

func (w *plainWriter[T]) Bind(_ context.Context, setup artifact.Setup) (artifact.Traits, error) {
	return artifact.Traits{Stateful: w.stream != nil}, w.bind(setup.Schema)
}

func (w *plainWriter[T]) Open(ctx context.Context, state executioncontext.Context) error {
	if w.stream == nil {
		return nil
	}
	return w.stream.Open(ctx, state)
}

func (w *plainWriter[T]) Write(ctx context.Context, batch record.Batch, keys []string) error {
	items, misfit := w.items(batch)
	if len(items) > 0 {
		if err := w.writer.Write(ctx, items, keys[:len(items)]); err != nil {
			return err
		}
	}
	return misfit
}

func (w *plainWriter[T]) State(ctx context.Context) (executioncontext.Context, error) {
	if w.stream == nil {
		return executioncontext.Context{}, nil
	}
	return w.stream.Checkpoint(ctx)
}

// Encoder turns items into the bytes of a file. The engine does the rest, and
// the file is written exactly once in every mode. Calls overlap.
type Encoder[T any] interface {
	// Encode appends the items to dst.
	Encode(ctx context.Context, dst []byte, items []T) ([]byte, error)
}

// NewFileWriter adapts a typed encoder. path is absolute, as a property.Path
// is, and the file starts with header.
func NewFileWriter[T any](path string, header []byte, e Encoder[T]) (artifact.Writer, error) {
	in, err := newInput[T]()
	return &fileWriter[T]{closer{e}, in, e, artifact.Traits{Path: path, Header: header}}, err
}

type fileWriter[T any] struct {
	closer
	input[T]
	encoder Encoder[T]
	traits  artifact.Traits
}

func (w *fileWriter[T]) Bind(_ context.Context, setup artifact.Setup) (artifact.Traits, error) {
	return w.traits, w.bind(setup.Schema)
}

func (w *fileWriter[T]) Encode(ctx context.Context, dst []byte, batch record.Batch) ([]byte, error) {
	items, err := w.items(batch)
	if err != nil {
		return dst, err
	}
	return w.encoder.Encode(ctx, dst, items)
}
