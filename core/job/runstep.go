package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace/millrace/core/artifact"
)

// progressInterval is how often a running step's progress is stored.
const progressInterval = time.Second

// step runs a step, or passes over one that an earlier execution has done.
// again means that a loop has come back to it.
func (w *walk) step(ctx context.Context, item Item, again bool) passage {
	w.mu.Lock()
	last := w.last[item.Name]
	w.mu.Unlock()
	if !again && (last.Status == Completed && !item.StartIfComplete || last.Status == Abandoned) {
		return w.pass(ctx, last)
	}
	if item.StartLimit > 0 && last.Starts >= item.StartLimit {
		return passage{err: startLimit.Errorf("step %s has been started %d times, which is its start-limit", item.Name, last.Starts), final: true}
	}
	ledger, err := OpenLedger(context.WithoutCancel(ctx), w.Repository, w.execution, item.Name)
	if err != nil {
		return passage{err: err, final: true}
	}
	switch {
	case last.Status == Completed && again:
		ledger.loop()
	case last.Status == Completed:
		ledger.Reset()
	}
	last.Starts++
	record, err := w.runStep(ctx, item, ledger, last)
	p := w.pass(ctx, record)
	p.err, p.failed, p.final = err, ledger, ledger.broken()
	return p
}

// pass hands on what a step has left.
func (w *walk) pass(ctx context.Context, record StepExecution) passage {
	artifact.JobOf(ctx).Update(func(s *artifact.State) { s.Data = s.Data.Merge(record.Data) })
	return passage{exit: record.ExitStatus, steps: []artifact.State{record.state(w.execution.Instance)}}
}

// runStep adds a step execution, which takes the starts and the data of last.
func (w *walk) runStep(ctx context.Context, item Item, ledger *Ledger, last StepExecution) (StepExecution, error) {
	w.mu.Lock()
	w.sequence++
	sequence := w.sequence
	w.mu.Unlock()
	ledger.change(func() {
		s := &ledger.step
		s.Sequence, s.Status, s.Started, s.Starts, s.Data = sequence, Started, time.Now(), last.Starts, last.Data
		s.Before = ledger.progress().Counts
	})
	state := ledger.record().state(w.execution.Instance)
	state.Properties = item.Properties.Public
	own := artifact.NewContext(state, item.Properties.Secret)

	ctx = artifact.WithLogger(artifact.WithStep(ctx, own), artifact.Logger(ctx).With("step", item.Name))
	var err error
	if item.StartLimit > 0 { // a start that crashes must count too
		err = ledger.Flush(ctx)
	}
	if err == nil {
		err = w.attend(ctx, item.Step, ledger)
	}
	ledger.change(func() {
		s, state := &ledger.step, own.State()
		s.Outcome, s.Ended, s.Data = OutcomeOf(err), time.Now(), state.Data
		s.ExitStatus = w.job.Rules.exitStatus(state.ExitStatus, s.Status)
	})
	if flushErr := ledger.Flush(ctx); flushErr != nil && OutcomeOf(err).Status != Failed {
		err = flushErr
	}
	if err != nil {
		err = fmt.Errorf("step %s: %w", item.Name, err)
	}
	return w.remember(ledger), err
}

// attend runs a step while its progress is shown and stored.
func (w *walk) attend(ctx context.Context, step Step, ledger *Ledger) error {
	if w.Watch != nil {
		defer w.Watch(ctx, step.Name(), ledger.Progress)()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var storer sync.WaitGroup
	storer.Go(func() { storeProgress(ctx, ledger, cancel) })
	defer storer.Wait()
	defer cancel(nil)
	err := step.Run(ctx, ledger)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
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

func (w *walk) remember(ledger *Ledger) StepExecution {
	record := ledger.record()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last[record.Name] = record
	return record
}

// abandon records that the flow has moved past a failed step for good.
func (w *walk) abandon(ctx context.Context, ledger *Ledger) error {
	ledger.change(func() { ledger.step.Status = Abandoned })
	w.remember(ledger)
	return ledger.Flush(ctx)
}

// rerun runs the work that each complete step has set aside. It follows no transition.
func (w *walk) rerun(ctx context.Context) error {
	for item := range w.job.Flow.Steps() {
		last := w.last[item.Name]
		ledger, err := OpenLedger(context.WithoutCancel(ctx), w.Repository, w.execution, item.Name)
		if err != nil {
			return err
		}
		if ledger.NeedsRound() || ledger.State().Round > 0 && last.Status != Completed {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if last, err = w.runStep(ctx, item, ledger, last); err != nil {
				return err
			}
		}
		w.pass(ctx, last)
	}
	return nil
}

// tidy deletes the work files of the failed steps of a job that has completed
// without them, as they will never go on.
func (w *walk) tidy(ctx context.Context) {
	for item := range w.job.Flow.Steps() {
		if last, begun := w.last[item.Name]; !begun || last.Status == Completed {
			continue
		}
		ledger, err := OpenLedger(ctx, w.Repository, w.execution, item.Name)
		if err == nil {
			err = item.Step.Discard(ctx, ledger)
		}
		if err != nil {
			artifact.Logger(ctx).Warn("a failed step has left work files or checkpoints behind", "step", item.Name, "cause", err)
		}
	}
}
