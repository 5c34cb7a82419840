package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
)

// progressInterval is how often a running step's progress is stored.
const progressInterval = time.Second

// launch runs the execution that next proposes. Of all processes that propose
// the same one, one gets it, and the others ask next again.
func (o *Operator) launch(ctx context.Context, job Job, next func() (Execution, error)) (Execution, error) {
	owner, release := newOwner()
	defer release()
	for {
		e, err := next()
		if err == nil && e.Instance != 0 {
			err = o.admit(ctx, e, job)
		}
		if err != nil {
			return Execution{}, err
		}
		e.Call, e.Owner = job.Call, owner
		id, err := o.Repository.Launch(ctx, e)
		if errors.Is(err, ErrConflict) {
			continue
		}
		if err != nil {
			return Execution{}, err
		}
		return o.execute(ctx, id, job)
	}
}

// admit checks that job can continue the instance of next.
func (o *Operator) admit(ctx context.Context, next Execution, job Job) error {
	if next.Name != job.Name {
		return &ChangedError{fmt.Errorf("the instance is one of job %s, and the file now holds job %s", next.Name, job.Name)}
	}
	for _, begun := range next.Steps {
		kept := slices.ContainsFunc(job.Steps, func(s Step) bool { return s.Name() == begun.Name })
		if !kept && begun.Counts.Read > 0 {
			return &ChangedError{fmt.Errorf("step %s has read %d records, and the job no longer has it; "+
				"restore that name, or start over with --new", begun.Name, begun.Counts.Read)}
		}
	}
	return o.eachLedger(ctx, next, job, func(step Step, ledger *Ledger) error {
		if err := step.Admit(ledger); err != nil {
			return &ChangedError{err}
		}
		return nil
	})
}

func (o *Operator) execute(ctx context.Context, id int64, job Job) (e Execution, err error) {
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	if e, err = o.Repository.Execution(lasting, id); err != nil {
		return e, err
	}
	artifact.Logger(ctx).Info("started", "job", job.Name, "execution", id)

	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var holder sync.WaitGroup
	holder.Go(func() { o.hold(lasting, id, cancel) })
	defer holder.Wait()
	defer end()

	for position, step := range job.Steps {
		if err = o.runStep(running, e, position, step); err != nil {
			err = fmt.Errorf("step %s: %w", step.Name(), err)
			break
		}
	}
	closing, cancelClosing := context.WithTimeout(lasting, writeTimeout)
	defer cancelClosing()
	// ErrNotOwner means that the record has an end already: that of this very
	// call, whose answer was lost, or a successor's. Either is the truth.
	endErr := chunk.Persist(closing, func() error { return o.Repository.End(closing, id, OutcomeOf(err)) })
	if endErr != nil && !errors.Is(endErr, ErrNotOwner) {
		return e, errors.Join(err, fmt.Errorf("record the end of execution %d: %w", id, endErr))
	}
	return o.Repository.Execution(closing, id)
}

func (o *Operator) runStep(ctx context.Context, e Execution, position int, step Step) error {
	ledger, err := OpenLedger(context.WithoutCancel(ctx), o.Repository, e, step.Name())
	if err != nil {
		return err
	}
	if ledger.finished() && slices.ContainsFunc(e.Steps, func(s StepExecution) bool { return s.Name == step.Name() && s.Status == Completed }) {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ledger.change(func() {
		ledger.step.Position, ledger.step.Status, ledger.step.Started = position, Started, time.Now()
	})

	ctx, cancel := context.WithCancelCause(artifact.WithLogger(ctx, artifact.Logger(ctx).With("step", step.Name())))
	defer cancel(nil)
	if o.Watch != nil {
		defer o.Watch(ctx, step.Name(), ledger.Progress)()
	}
	var storer sync.WaitGroup
	storer.Go(func() { storeProgress(ctx, ledger, cancel) })
	if err = step.Run(ctx, ledger); err != nil && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	cancel(nil)
	storer.Wait()

	ledger.change(func() { ledger.step.Outcome, ledger.step.Ended = OutcomeOf(err), time.Now() })
	if flushErr := ledger.Flush(ctx); flushErr != nil && OutcomeOf(err).Status != Failed {
		return flushErr
	}
	return err
}

// finished reports whether the step has nothing to do in the execution's round.
func (l *Ledger) finished() bool {
	return l.State().Clean && !l.NeedsRound()
}

// NeedsRound reports whether the execution is a rerun that has yet to plan the
// work that this step has left.
func (l *Ledger) NeedsRound() bool {
	state, p := l.State(), l.Progress()
	return state.Complete && state.Round < l.round && p.Counts.Skipped()+p.Counts.Parked+int64(p.Lanes.Parked) > 0
}

func storeProgress(ctx context.Context, ledger *Ledger, fail context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(progressInterval):
		}
		if err := ledger.Flush(ctx); err != nil {
			fail(err)
		}
	}
}
