package chunk

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// process runs the live records through the step's processor.
func (w *work) process(ctx context.Context) error {
	if w.processor == nil || w.live.batch.Len() == 0 {
		return nil
	}
	if w.hooks.Has(artifact.Skip) {
		w.decoded = w.live
	}
	var pieces []rows
	if err := w.processRows(ctx, w.live, 0, &pieces); err != nil {
		return fmt.Errorf("process: %w", err)
	}
	w.live = merge(pieces)
	return nil
}

// processRows adds the output of in to pieces, and retries or notes its failures.
func (w *work) processRows(ctx context.Context, in rows, repeats int, pieces *[]rows) error {
	for ; ; repeats++ {
		out, err := w.callProcessor(ctx, in)
		if err != nil {
			switch again, hookErr := w.retry(ctx, artifact.PhaseProcess, in.batch, err, repeats); {
			case hookErr != nil:
				return hookErr
			case !again:
				return w.blame(ctx, in, repeats, pieces, err)
			}
		} else {
			if out.Batch.Len() > 0 {
				*pieces = append(*pieces, rows{out.Batch, in.originsOf(out.Kept)})
			}
			again, err := w.sortOut(ctx, in, out.Failures, repeats)
			if err != nil {
				return err
			}
			if again == nil {
				return nil
			}
			in = rows{in.batch.Select(again), in.originsOf(again)}
		}
		w.retries++
		if err := w.step.Retry.Pause(ctx, repeats); err != nil {
			return err
		}
	}
}

// sortOut returns the failed rows that are to be retried, and notes the others.
func (w *work) sortOut(ctx context.Context, in rows, failures []artifact.Failure, repeats int) (again []int32, _ error) {
	for _, f := range failures {
		cause := f.Error.Err()
		retry, err := w.retry(ctx, artifact.PhaseProcess, in.batch.Slice(f.Index, f.Index+1), cause, repeats)
		if retry {
			again = append(again, int32(f.Index))
		} else {
			err = w.fail(in.origin(f.Index), artifact.PhaseProcess, cause)
		}
		if err != nil {
			return nil, err
		}
	}
	return again, nil
}

// blame finds the records behind an error of a whole batch, by halving.
func (w *work) blame(ctx context.Context, in rows, repeats int, pieces *[]rows, err error) error {
	n := in.batch.Len()
	switch {
	case !fault.Any.Has(err):
		return err
	case n == 1:
		return w.fail(in.origin(0), artifact.PhaseProcess, err)
	case w.step.fateOf(err) == fatal:
		return w.fail(in.origin(0), artifact.PhaseProcess, fmt.Errorf("in the %d records that start here: %w", n, err))
	}
	if err := w.processRows(ctx, in.slice(0, n/2), repeats, pieces); err != nil {
		return err
	}
	if index, doomed := w.doomed(w.step.Skip.Limit); doomed && index < in.origin(n/2) {
		return nil
	}
	return w.processRows(ctx, in.slice(n/2, n), repeats, pieces)
}

// merge puts pieces of output back into input order.
func merge(pieces []rows) rows {
	switch len(pieces) {
	case 0:
		return rows{}
	case 1:
		return pieces[0]
	}
	type place struct{ origin, piece, row int }
	var places []place
	for i, piece := range pieces {
		for row := range piece.batch.Len() {
			places = append(places, place{piece.origin(row), i, row})
		}
	}
	slices.SortFunc(places, func(a, b place) int { return a.origin - b.origin })
	merged := rows{batch: make(record.Batch, len(pieces[0].batch))}
	for _, p := range places {
		merged.batch.AppendRow(pieces[p.piece].batch, p.row)
		merged.origins = append(merged.origins, int32(p.origin))
	}
	return merged
}
