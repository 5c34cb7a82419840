package item

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// ErrFiltered is what a processor returns for an item that it drops.
var ErrFiltered = errors.New("filtered")

// Processor turns one item into another. It is called concurrently, and again
// for an item that is retried or whose chunk did not commit.
type Processor[I, O any] interface {
	Process(ctx context.Context, item I) (O, error)
}

// ProcessorFunc is a function that is a [Processor].
type ProcessorFunc[I, O any] func(ctx context.Context, item I) (O, error)

// Process calls f.
func (f ProcessorFunc[I, O]) Process(ctx context.Context, item I) (O, error) { return f(ctx, item) }

// ChunkProcessor is a [Processor] that sees a whole chunk, so that it can make
// one query or request for all of it.
type ChunkProcessor[I, O any] interface {
	// ProcessChunk returns one Result for each item. Its own error stands for
	// all of them.
	ProcessChunk(ctx context.Context, items []I) ([]Result[O], error)
}

// Result is one item's outcome. Err may be [ErrFiltered].
type Result[O any] struct {
	Item O
	Err  error
}

// NewProcessor adapts a typed processor.
func NewProcessor[I, O any](p Processor[I, O]) (artifact.Processor, error) {
	base, err := newConversion[I, O](p)
	return &itemProcessor[I, O]{base, p}, err
}

// NewChunkProcessor adapts a typed processor of chunks.
func NewChunkProcessor[I, O any](p ChunkProcessor[I, O]) (artifact.Processor, error) {
	base, err := newConversion[I, O](p)
	return &chunkProcessor[I, O]{base, p}, err
}

// conversion is the way from records to I, and from O back to records.
type conversion[I, O any] struct {
	closer
	input[I]
	output *record.Layout[O]
}

func newConversion[I, O any](adapted any) (conversion[I, O], error) {
	in, inErr := newInput[I]()
	out, outErr := record.LayoutOf[O]()
	return conversion[I, O]{closer{adapted}, in, out}, cmp.Or(inErr, outErr)
}

func (c *conversion[I, O]) Bind(_ context.Context, schema record.Schema) (record.Schema, error) {
	return c.output.Schema(), c.bind(schema)
}

// newOutput has room for about as much text as came in under the same names.
func (c *conversion[I, O]) newOutput(in record.Batch) artifact.Output {
	const guess = 12 // bytes for a value that is new
	out := artifact.Output{Batch: make(record.Batch, len(c.output.Schema())), Kept: make([]int32, 0, in.Len())}
	for i, field := range c.output.Schema() {
		size := guess * in.Len()
		if column, ok := c.scanner.ColumnOf(field.Name); ok {
			size = in[column].Size()
		}
		out.Batch[i] = record.NewColumn(in.Len(), size)
	}
	return out
}

// collect adds what became of the record at row to out.
func (c *conversion[I, O]) collect(out *artifact.Output, row int, item *O, err error) {
	if err == nil {
		if err = c.output.Append(out.Batch, item); err == nil {
			out.Kept = append(out.Kept, int32(row))
			return
		}
	}
	if !errors.Is(err, ErrFiltered) {
		out.Failures = append(out.Failures, artifact.Fail(row, err))
	}
}

type itemProcessor[I, O any] struct {
	conversion[I, O]
	processor Processor[I, O]
}

func (p *itemProcessor[I, O]) Process(ctx context.Context, in record.Batch) (artifact.Output, error) {
	out := p.newOutput(in)
	for row := 0; row < in.Len(); row++ {
		if err := p.processFrom(ctx, in, &row, &out); fault.Panic.Has(err) {
			out.Failures = append(out.Failures, artifact.Fail(row, err))
		} else if err != nil {
			return out, err
		}
	}
	return out, nil
}

// processFrom advances row to the end, or to an item that panics: one deferred
// call serves the whole run of items.
func (p *itemProcessor[I, O]) processFrom(ctx context.Context, in record.Batch, row *int, out *artifact.Output) (err error) {
	defer fault.Recover(&err)
	var item, zero I
	var result O
	for end := in.Len(); *row < end; *row++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		item = zero
		err := p.scanner.Scan(in, *row, &item)
		if err != nil {
			err = fault.Parse.Wrap(err)
		} else {
			result, err = p.processor.Process(ctx, item)
		}
		p.collect(out, *row, &result, err)
	}
	return nil
}

type chunkProcessor[I, O any] struct {
	conversion[I, O]
	processor ChunkProcessor[I, O]
}

func (p *chunkProcessor[I, O]) Process(ctx context.Context, in record.Batch) (artifact.Output, error) {
	out := p.newOutput(in)
	items, rows := make([]I, 0, in.Len()), make([]int, 0, in.Len())
	for row := range in.Len() {
		var item I
		if err := p.scanner.Scan(in, row, &item); err != nil {
			out.Failures = append(out.Failures, artifact.Fail(row, fault.Parse.Wrap(err)))
			continue
		}
		items, rows = append(items, item), append(rows, row)
	}
	if len(items) == 0 {
		return out, nil
	}
	results, err := p.processor.ProcessChunk(ctx, items)
	if err != nil {
		return out, err
	}
	if len(results) != len(items) {
		return out, fault.Fatal.Wrap(fmt.Errorf("ProcessChunk returned %d results for %d items", len(results), len(items)))
	}
	for i := range results {
		p.collect(&out, rows[i], &results[i].Item, results[i].Err)
	}
	slices.SortFunc(out.Failures, func(a, b artifact.Failure) int { return a.Index - b.Index })
	return out, nil
}
