package chunk

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// attendants is what stays with a lane through all its epochs: its hooks, and
// the retries that it has used.
type attendants struct {
	artifact.Hooks
	step    *Step
	retries atomic.Int64
}

// attend makes a lane's hooks, unless the step brings them along.
func (s *Step) attend(ctx context.Context, partition Partition) (a *attendants, end func() error, err error) {
	a = &attendants{step: s}
	if s.Hooks != nil {
		a.Hooks = *s.Hooks
		return a, func() error { return nil }, nil
	}
	err = guard(func() (err error) {
		a.Hooks, err = s.Artifacts.Hooks(ctx, partition.Values)
		return err
	})
	return a, a.Close, err
}

// mayRetry reports whether a call that has been repeated so often may be again.
func (a *attendants) mayRetry(err error, repeats int) bool {
	retry := a.step.Retry
	if retry.ThenSkip && repeats > 0 && a.step.Skip.Matches(err) {
		return false
	}
	if retry.Total {
		repeats = int(a.retries.Load())
	}
	return retry.Allows(err, repeats)
}

// retrying uses up a retry, and tells the listeners.
func (a *attendants) retrying(ctx context.Context, phase artifact.Phase, schema record.Schema, batch record.Batch, err error) error {
	a.retries.Add(1)
	return a.Tell(ctx, artifact.Event{Moment: artifact.Retry, Phase: phase, Schema: schema, Batch: batch, Err: err})
}

// Attach gives ctx copies of the job's and the step's contexts, in a process
// that is not their master.
func (s *Step) Attach(ctx context.Context) context.Context {
	return artifact.WithStep(artifact.WithJob(ctx, artifact.NewContext(s.JobState, nil)), artifact.NewContext(s.State, nil))
}

// ownContexts gives a partition contexts whose changes do not reach its step's.
func ownContexts(ctx context.Context) context.Context {
	step := artifact.StepOf(ctx).Fork()
	step.SetTransient(nil)
	step.Update(func(s *artifact.State) { s.ExitStatus, s.Data = "", executioncontext.Context{} })
	return artifact.WithStep(artifact.WithJob(ctx, artifact.JobOf(ctx).Fork()), step)
}

// collect sends what the partition's collector has to the analyzer.
func (l *Lane) collect(ctx context.Context) error {
	if !l.hooks.Has(artifact.Collect) {
		return nil
	}
	reply, err := l.hooks.Ask(ctx, artifact.Event{Moment: artifact.Collect})
	if err != nil {
		return err
	}
	return l.Journal.Collect(ctx, reply.Data)
}

// tellSkips tells the listeners of a chunk's skips, once they are certain.
func (e *epoch) tellSkips(ctx context.Context, c StepContribution) error {
	for i, batch := range c.Rejected {
		reject := c.Rejects[i]
		event := artifact.Event{Moment: artifact.Skip, Phase: reject.Phase, Origin: &reject.Origin, Schema: e.Step.Schema, Batch: batch.Batch, Err: batch.Error.Err()}
		if reject.Phase == artifact.PhaseWrite {
			event.Schema = e.processor.output
		}
		if reject.Parked {
			continue
		}
		if err := e.hooks.Tell(ctx, event); err != nil {
			return err
		}
	}
	return nil
}

// callProcessor calls the step's processor between its listeners.
func (w *work) callProcessor(ctx context.Context, batch record.Batch) (out artifact.Output, err error) {
	event := artifact.Event{Moment: artifact.BeforeProcess, Schema: w.step.Schema, Batch: batch}
	if err := w.hooks.Tell(ctx, event); err != nil {
		return out, err
	}
	err = guard(func() (err error) {
		if out, err = w.processor.Process(ctx, batch); err == nil {
			err = checkOutput(out, batch.Len())
		}
		return err
	})
	if event.Moment, event.Err = artifact.AfterProcess, err; err == nil {
		event.Output, event.OutputSchema = &out, w.output
	}
	return out, cmp.Or(w.hooks.Tell(ctx, event), err)
}

// callWriter calls write, with some of the live records, between the listeners.
func (w *work) callWriter(ctx context.Context, start, end int, write func(record.Batch) error) error {
	event := artifact.Event{Moment: artifact.BeforeWrite, Schema: w.output, Batch: w.live.batch.Slice(start, end)}
	if err := w.hooks.Tell(ctx, event); err != nil {
		return err
	}
	event.Moment, event.Err = artifact.AfterWrite, guard(func() error { return write(event.Batch) })
	return cmp.Or(w.hooks.Tell(ctx, event), event.Err)
}
