package plugintest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
)

// Processor checks a processor on a sample of 3 records or more. Give that one
// that is filtered, and one that fails.
type Processor struct {
	Subject
	Input Records
}

// Check holds the processor to one outcome for each record, and to the same
// totals, however the records are cut into chunks, whichever instance gets them,
// and when calls overlap or are repeated.
func (c Processor) Check(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	if err := c.Input.check(3); err != nil {
		return err
	}
	var want []string
	for range 2 {
		processor, err := create[artifact.Processor](ctx, c.Subject, plugins.RoleProcessor, executioncontext.Context{})
		if err != nil {
			return err
		}
		want, err = c.checkInstance(ctx, processor, want)
		if err := errors.Join(err, artifact.Close(processor)); err != nil {
			return err
		}
	}
	return nil
}

// checkInstance returns the outcomes, which must be want unless that is nil.
func (c Processor) checkInstance(ctx context.Context, processor artifact.Processor, want []string) (_ []string, err error) {
	p := processing{Processor: processor, input: c.Input}
	if p.output, err = processor.Bind(ctx, c.Input.Schema); err != nil {
		return nil, during(err, "Bind")
	}
	for _, size := range []int{len(c.Input.Rows), 1, 2, 3} {
		got, err := p.inChunks(ctx, size)
		if want == nil {
			want = got
		}
		if err := cmp.Or(err, same(got, want)); err != nil {
			return nil, during(err, "in chunks of %d", size)
		}
	}
	return want, nil
}

type processing struct {
	artifact.Processor
	input  Records
	output record.Schema
}

// inChunks processes all chunks at once. It returns each record's outcome, then the totals.
func (p processing) inChunks(ctx context.Context, size int) ([]string, error) {
	chunks := slices.Collect(slices.Chunk(p.input.Rows, size))
	outcomes := make([][]string, len(chunks))
	var sheet recap.Sheet
	var group errgroup.Group
	for i, rows := range chunks {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			outcomes[i], err = p.process(sheet.Attach(ctx), rows)
			return err
		})
	}
	err := group.Wait()
	// Totals about a whole call may count calls, so only those about records must agree.
	notes := slices.DeleteFunc(sheet.Notes(), func(n recap.Note) bool { return n.Record == 0 })
	return append(slices.Concat(outcomes...), fmt.Sprint("the totals ", recap.Of(notes).Totals)), err
}

// process halves a chunk that fails as a whole, as the engine does.
func (p processing) process(ctx context.Context, rows [][]string) ([]string, error) {
	input := p.input.batch(rows...)
	var sheet recap.Sheet
	out, err := p.Process(sheet.Attach(ctx), input)
	switch blameless := !fault.Any.Has(err) || fault.Panic.Has(err); {
	case err != nil && blameless:
		return nil, during(err, "Process")
	case err != nil && len(rows) == 1:
		return []string{"failed: " + fault.ClassOf(err).Name()}, nil
	case err != nil:
		first, firstErr := p.process(ctx, rows[:len(rows)/2])
		second, secondErr := p.process(ctx, rows[len(rows)/2:])
		return append(first, second...), cmp.Or(firstErr, secondErr)
	}
	kept, err := spell(p.output, out.Batch)
	if err := cmp.Or(err, out.Check(len(rows))); err != nil {
		return nil, err
	}
	if string(input.AppendMsgpack(nil)) != string(p.input.batch(rows...).AppendMsgpack(nil)) {
		return nil, errors.New("the processor has changed its input")
	}
	recap.Raise(ctx, artifact.Surviving(sheet.Notes(), out.Failures)...)
	outcomes := slices.Repeat([]string{"filtered"}, len(rows))
	for row, values := range kept {
		if out.Kept != nil {
			row = int(out.Kept[row])
		}
		outcomes[row] = values
	}
	for _, f := range out.Failures {
		if fault.Panic.Has(f.Error.Err()) {
			return nil, during(f.Error.Err(), "Process")
		}
		outcomes[f.Index] = "failed: " + fault.ClassOf(f.Error.Err()).Name()
	}
	return outcomes, nil
}
