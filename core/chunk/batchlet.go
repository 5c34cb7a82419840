package chunk

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
)

// Unbounded is the grace of work that cannot be rolled back, and so is waited for.
const Unbounded = math.MaxInt64

// runBatchlet is the lane of a step that has a batchlet in place of chunks.
func (l *Lane) runBatchlet(stop context.Context) error {
	ctx, cancel := WithGrace(stop, Unbounded)
	defer cancel()
	if err := l.runEpoch(ctx, stop); err != nil || l.at.Done {
		return err
	}
	if stop.Err() != nil {
		return context.Cause(stop)
	}

	stopped := make(chan error, 1)
	forget := context.AfterFunc(stop, func() { stopped <- l.hooks.At(ctx, artifact.Stop) })
	reply, err := l.hooks.Ask(ctx, artifact.Event{Moment: artifact.Run})
	artifact.StepOf(ctx).Update(func(s *artifact.State) { s.ExitStatus = cmp.Or(s.ExitStatus, reply.Text) })
	if !forget() {
		// One that was told to stop may have left its work undone, whatever it returns.
		if stopErr := <-stopped; err == nil || errors.Is(err, context.Canceled) || fault.Interrupted.Has(err) {
			err = cmp.Or(stopErr, context.Cause(stop))
		}
	}
	err = cmp.Or(err, l.collect(ctx))
	l.at.Done = err == nil
	return err
}

// claimBatchlet takes a batchlet's lane over. It has no target to fence.
func (l *Lane) claimBatchlet(ctx, stop context.Context, saved Checkpoint) error {
	if l.at, l.claimed = saved, true; stop != nil {
		l.recall(ctx, saved, &l.at)
	}
	return l.Journal.Resume(ctx, l.at)
}
