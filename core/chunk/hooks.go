package chunk

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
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

// retry reports whether a call that has failed after so many repeats is to be
// made again. If so, it uses up a retry and tells the listeners.
func (a *attendants) retry(ctx context.Context, failed artifact.Event, repeats int) (bool, error) {
	policy := a.step.Retry
	if policy.Total && policy.Matches(failed.Err) {
		repeats = int(a.retries.Add(1) - 1)
	}
	if !policy.Allows(failed.Err, repeats) {
		return false, nil
	}
	failed.Moment = artifact.Retry
	return true, a.Tell(ctx, failed)
}

// retry is that of the hooks, for records that could be skipped instead.
func (w *work) retry(ctx context.Context, phase artifact.Phase, batch record.Batch, err error, repeats int) (bool, error) {
	if w.step.Retry.ThenSkip && repeats > 0 && w.step.Skip.Matches(err) {
		return false, nil
	}
	return w.hooks.retry(ctx, w.failed(phase, batch, err), repeats)
}

// failed returns the facts of an error, for the records that entered its phase.
func (p *Processor) failed(phase artifact.Phase, batch record.Batch, err error) artifact.Event {
	event := artifact.Event{Phase: phase, Schema: p.step.Schema, Batch: batch, Err: err}
	if phase == artifact.PhaseWrite {
		event.Schema = p.output
	}
	return event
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
	for i, rejected := range c.Rejected {
		reject := &c.Rejects[i]
		if reject.Parked {
			continue
		}
		event := e.processor.failed(reject.Phase, rejected.Batch, rejected.Error.Err())
		event.Moment, event.Origin = artifact.Skip, &reject.Origin
		if err := e.hooks.Tell(ctx, event); err != nil {
			return err
		}
	}
	return nil
}

// callProcessor calls the step's processor between its listeners.
func (w *work) callProcessor(ctx context.Context, in rows) (out artifact.Output, err error) {
	var sheet recap.Sheet
	ctx, batch := sheet.Attach(ctx), in.batch
	defer func() {
		if err == nil {
			w.sheet.Add(recap.Move(artifact.Surviving(sheet.Notes(), out.Failures), batch.Len(), in.origin)...)
		}
	}()
	event := artifact.Event{Moment: artifact.BeforeProcess, Schema: w.step.Schema, Batch: batch}
	if err := w.hooks.Tell(ctx, event); err != nil {
		return out, err
	}
	err = guard(func() (err error) {
		if out, err = w.processor.Process(ctx, batch); err == nil {
			err = out.Check(batch.Len())
		}
		return err
	})
	if !w.hooks.Has(artifact.AfterProcess) {
		return out, err
	}
	if event.Moment, event.Err = artifact.AfterProcess, err; err == nil {
		event.Output, event.OutputSchema = new(out), w.output // &out would cost every step an allocation
	}
	return out, cmp.Or(w.hooks.Tell(ctx, event), err)
}

// callWriter calls write between the listeners.
func (w *work) callWriter(ctx context.Context, batch record.Batch, write func(context.Context, record.Batch) error) (err error) {
	var sheet recap.Sheet
	ctx = sheet.Attach(ctx)
	defer func() {
		// A plain writer that names a record has kept those before it.
		_, named := fault.ItemOf(err)
		if err == nil || named && GuaranteeOf(w.writer) == AtLeastOnce {
			w.written = append(w.written, sheet.Notes()...)
		}
	}()
	event := artifact.Event{Moment: artifact.BeforeWrite, Schema: w.output, Batch: batch}
	if err := w.hooks.Tell(ctx, event); err != nil {
		return err
	}
	event.Moment, event.Err = artifact.AfterWrite, guard(func() error { return write(ctx, batch) })
	return cmp.Or(w.hooks.Tell(ctx, event), event.Err)
}
