// Package item lets readers, processors and writers work on your own structs.
//
// Each New function adapts a typed artifact to the chunk engine. Structs map
// to records as record.Layout describes, so a typed artifact pairs with any
// other, built-in or not, and sees the same values in every scaling mode.
//
// A typed artifact may also implement [Stream] and [io.Closer].
package item

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Stream is a [Reader] or [Writer] that can go on from where it was.
type Stream interface {
	// Open is called before the first item with what Checkpoint returned after
	// the last committed chunk, which is empty at the beginning.
	Open(ctx context.Context, checkpoint executioncontext.Context) error
	// Checkpoint describes the state after the items so far.
	Checkpoint(ctx context.Context) (executioncontext.Context, error)
}

// closer passes Close on to the adapted artifact.
type closer struct{ adapted any }

func (c closer) Close() error { return artifact.Close(c.adapted) }

// blockItems is how many items are converted at a time: few enough to stay in
// the processor's cache from one field to the next.
const blockItems = 64

// input turns the records that an artifact is given into its own type.
type input[T any] struct {
	layout  *record.Layout[T]
	scanner *record.Scanner[T]
}

func newInput[T any]() (input[T], error) {
	layout, err := record.LayoutOf[T]()
	return input[T]{layout: layout}, err
}

// Taker is a processor or a writer that knows, before Bind, which columns it reads
// and as which kinds. The adapters of this package are.
type Taker interface{ Takes() record.Schema }

// Takes implements [Taker].
func (in *input[T]) Takes() record.Schema { return in.layout.Schema() }

func (in *input[T]) bind(schema record.Schema) (err error) {
	in.scanner, err = in.layout.Scanner(schema)
	return err
}

// items returns the records before the first one that does not fit T, and an
// error that points at that one.
func (in *input[T]) items(batch record.Batch) ([]T, error) {
	items := make([]T, batch.Len())
	var errs [blockItems]error
	for start := 0; start < len(items); start += blockItems {
		in.scanner.ScanAll(batch, start, items[start:min(start+blockItems, len(items))], errs[:])
		for i, err := range errs {
			if err != nil {
				return items[:start+i], fault.AtItem(start+i, fault.Parse.Wrap(err))
			}
		}
	}
	return items, nil
}
