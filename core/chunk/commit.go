package chunk

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
)

// commitInOrder lands each flight in its turn, until the end or an error.
func (e *epoch) commitInOrder(ctx context.Context, flights <-chan *flight, landed chan<- int) error {
	for {
		e.waiting.Store("the reader")
		f := <-flights
		e.waiting.Store("a chunk to be processed")
		<-f.ready
		err := f.err
		switch {
		case f.atEnd:
			err = e.finish(ctx, f)
		case err == nil:
			err = e.land(f.ctx, f)
		}
		if f.open && err != nil && !errors.Is(err, context.Canceled) {
			e.rollbacks++
		}
		if err = e.end(ctx, f, err); err != nil || f.atEnd {
			return err
		}
		landed <- f.bytes
	}
}

// finish takes the end of the input. Unless the last chunk met it, that is an
// empty chunk of its own, as in JSR 352.
func (e *epoch) finish(ctx context.Context, f *flight) error {
	counts := Counts{Ignored: int64(f.chunk.Cut.Ignored)}
	if f.open {
		ctx := f.sheet.Attach(ctx)
		if err := e.hooks.Tell(ctx, artifact.Event{Moment: artifact.Read, Schema: e.Step.Schema, End: true}); err != nil {
			return err
		}
		if err := e.hooks.At(ctx, artifact.AfterChunk); err != nil {
			return err
		}
		if f.open = false; e.Step.Size > 0 || e.hooks.Has(artifact.AskCheckpoint) {
			counts.Commits = 1
		}
		if err := e.committed(ctx); err != nil {
			return err
		}
	}
	e.head.Store(e.after(ctx, f, counts, recap.Recap{}, true))
	return nil
}

// committed tells those who wait for a commit.
func (e *epoch) committed(ctx context.Context) error {
	if err := e.hooks.At(ctx, artifact.EndCheckpoint); err != nil {
		return err
	}
	return e.collect(ctx)
}

// land commits a chunk whose turn it is, on another slave if need be.
func (e *epoch) land(ctx context.Context, f *flight) error {
	for {
		err := e.commit(ctx, f)
		lost, isLost := errors.AsType[*LostError](err)
		if !isLost {
			return err
		}
		if !f.prepared.Contribution().Staged { // it was being written, and not just waiting
			f.blame(lost)
		}
		f.prepared.Release()
		if err := e.evict(ctx, f, lost); err != nil {
			return err
		}
		// The rejects of the lost try may differ from those of the next.
		if err := e.Journal.Reject(ctx, f.chunk.First, nil); err != nil {
			return err
		}
		if f.prepared, err = e.prepare(ctx, f); err != nil {
			return err
		}
	}
}

func (e *epoch) commit(ctx context.Context, f *flight) error {
	used, limit := e.head.Load().Counts.Skipped(), e.Step.Skip.Limit
	if !f.prepared.Contribution().Staged {
		turn := Turn{Skips: fault.Unlimited, Impatient: f.chunk.Ahead && e.processor.traits.Independent}
		if limit != fault.Unlimited {
			turn.Skips = max(limit-used, 0)
		}
		e.waiting.Store("the writer")
		if err := f.prepared.Settle(ctx, turn); err != nil {
			return err
		}
	}
	contribution := f.prepared.Contribution()
	// The journal goes first: it counts the other lanes' skips too, so it may
	// find an earlier record to fail at than the lane does.
	if len(contribution.Rejects) > 0 {
		e.waiting.Store("the repository")
		if err := e.Journal.Reject(ctx, f.chunk.First, contribution.Rejects); err != nil {
			return err
		}
	}
	if _, err := Admit(limit, used, contribution.Rejects); err != nil {
		return err
	}
	if contribution.Failure != nil {
		return contribution.Failure.Err()
	}
	var told recap.Sheet
	if err := e.tellSkips(told.Attach(ctx), contribution); err != nil {
		return err
	}
	if err := e.hooks.At(told.Attach(ctx), artifact.AfterChunk); err != nil {
		return err
	}
	e.waiting.Store("a commit")
	next := e.after(ctx, f, contribution.Counts, contribution.Recap.Plus(recap.Of(told.Notes())), false)
	if err := e.target.commit(ctx, f.prepared, f.chunk.First, next); err != nil {
		return &redo{fmt.Errorf("commit: %w", err), artifact.PhaseWrite}
	}
	e.head.Store(next)
	f.open = false
	e.Step.sizer.observe(f.chunk.Cut.Count, contribution.Took, cmp.Or(e.Step.TimeLimit, chunkTime))
	e.Journal.Report(Progress{next.Counts, next.Recap, f.chunk.Cut.Progress})
	return e.committed(ctx)
}

// after returns the checkpoint that follows the head by one flight.
func (e *epoch) after(ctx context.Context, f *flight, counts Counts, raised recap.Recap, done bool) *Checkpoint {
	next, cut := *e.head.Load(), &f.chunk.Cut
	next.Recap = next.Recap.Plus(recap.Of(append(f.sheet.Notes(), cut.Notes...))).Plus(raised)
	next.Counts, next.Done = next.Counts.Plus(counts), done
	next.remember(ctx)
	if !done || !cut.Position.Empty() {
		next.Reader = cut.Position
	}
	return &next
}
