package item

import (
	"cmp"
	"context"
	"errors"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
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
	// all of them. Use recap.For to raise a total or a message about one item.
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
	process, ok := p.(ProcessorFunc[I, O]) // each call on the way to it would copy the item
	if !ok {
		process = p.Process
	}
	return &itemProcessor[I, O]{base, process}, err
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

// pass takes a batch through apply, so many items at a time. apply gives a
// result or an error to each item that has no error yet, and must not change items.
func (c *conversion[I, O]) pass(in record.Batch, block int, apply func(start int, items []I, results []O, errs []error) error) (artifact.Output, error) {
	block = min(block, in.Len())
	items, results, errs := make([]I, block), make([]O, block), make([]error, block)
	derived := record.Derive(in, c.scanner, c.output)
	out := artifact.Output{Kept: make([]int32, 0, in.Len())}
	for start := 0; start < in.Len(); start += block {
		n := min(block, in.Len()-start)
		items, results, errs := items[:n], results[:n], errs[:n]
		clear(items)
		clear(errs)
		c.scanner.ScanAll(in, start, items, errs)
		for i, err := range errs {
			if err != nil {
				errs[i] = fault.Parse.Wrap(err)
			}
		}
		if err := apply(start, items, results, errs); err != nil {
			return artifact.Output{}, err
		}
		derived.Add(items, results, errs)
		for i, err := range errs {
			if err == nil {
				out.Kept = append(out.Kept, int32(start+i))
			} else if !errors.Is(err, ErrFiltered) {
				out.Failures = append(out.Failures, artifact.Fail(start+i, err))
			}
		}
	}
	out.Batch = derived.Batch(out.Kept)
	return out, nil
}

type itemProcessor[I, O any] struct {
	conversion[I, O]
	process ProcessorFunc[I, O]
}

func (p *itemProcessor[I, O]) Process(ctx context.Context, in record.Batch) (artifact.Output, error) {
	ctx, cursor := recap.WithCursor(ctx)
	return p.pass(in, blockItems, func(start int, items []I, results []O, errs []error) error {
		for next := 0; next < len(items) && ctx.Err() == nil; next++ {
			if err := p.processFrom(ctx, &next, cursor, start, items, results, errs); err != nil {
				errs[next] = err
			}
		}
		return ctx.Err()
	})
}

// processFrom advances next until ctx or the items end, or an item panics: one
// deferred call serves the whole run of items.
func (p *itemProcessor[I, O]) processFrom(ctx context.Context, next, cursor *int, start int, items []I, results []O, errs []error) (panicked error) {
	defer fault.Recover(&panicked)
	for done := ctx.Done(); *next < len(items); *next++ {
		select {
		case <-done:
			return nil
		default:
		}
		if i := *next; errs[i] == nil {
			*cursor = start + i
			results[i], errs[i] = p.process(ctx, items[i])
		}
	}
	return nil
}

type chunkProcessor[I, O any] struct {
	conversion[I, O]
	processor ChunkProcessor[I, O]
}

func (p *chunkProcessor[I, O]) Process(ctx context.Context, in record.Batch) (artifact.Output, error) {
	return p.pass(in, in.Len(), func(_ int, items []I, results []O, errs []error) error {
		good, rows := make([]I, 0, len(items)), make([]int, 0, len(items))
		for row, err := range errs {
			if err == nil {
				good, rows = append(good, items[row]), append(rows, row)
			}
		}
		if len(good) == 0 {
			return nil
		}
		var sheet recap.Sheet
		outcomes, err := p.processor.ProcessChunk(sheet.Attach(ctx), good)
		recap.Raise(ctx, recap.Move(sheet.Notes(), len(rows), func(i int) int { return rows[i] })...)
		if err != nil {
			return err
		}
		if len(outcomes) != len(good) {
			return fault.Fatal.Errorf("ProcessChunk returned %d results for %d items", len(outcomes), len(good))
		}
		for i, row := range rows {
			results[row], errs[row] = outcomes[i].Item, outcomes[i].Err
		}
		return nil
	})
}
