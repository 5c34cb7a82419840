package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/core/artifact"
)

// step runs a step, or passes over one that an earlier execution has done.
// again means that a loop has come back to it.
func (w *walk) step(ctx context.Context, item Item, before trail, again bool) passage {
	w.mu.Lock()
	last := w.last[item.Name]
	w.mu.Unlock()
	// A restart in mid-loop comes to steps that have yet to run in this lap.
	again = again || before.inLoop && last.Starts > 0 && last.ID() < before.lap
	switch {
	case !again && last.Status == Completed && !item.StartIfComplete:
		return w.pass(ctx, last, before)
	case !again && last.Status == Abandoned: // the job takes the way that it took then
		p := w.pass(ctx, last, before)
		p.err = failTransition.Errorf("step %s has failed in execution %d: %s", item.Name, last.Execution, last.ReasonText)
		return p
	case item.StartLimit > 0 && last.Starts >= item.StartLimit:
		return fatal(startLimit.Errorf("step %s has been started %d times, which is its start-limit", item.Name, last.Starts))
	}
	ledger, err := OpenLedger(context.WithoutCancel(ctx), w.Repository, w.execution, item.Name)
	if err != nil {
		return fatal(err)
	}
	switch {
	case again && ledger.State().Complete:
		ledger.loop()
	case last.Status == Completed:
		ledger.Reset()
	}
	last.Starts++
	record, err := w.runStep(ctx, item, ledger, last, again)
	p := w.pass(ctx, record, before)
	if err != nil {
		p.err, p.failed, p.final = err, ledger, ledger.broken()
	}
	return p
}

// pass hands on what a step has left.
func (w *walk) pass(ctx context.Context, record StepExecution, before trail) passage {
	artifact.JobOf(ctx).Update(func(s *artifact.State) { s.Data = s.Data.Merge(record.Data) })
	steps := []artifact.State{record.state(w.execution.Instance)}
	return passage{exit: record.ExitStatus, trail: trail{steps: steps, lap: max(before.lap, record.Lap)}}
}

// runStep adds a step execution, which takes the starts and the data of last.
func (w *walk) runStep(ctx context.Context, item Item, ledger *Ledger, last StepExecution, newLap bool) (StepExecution, error) {
	w.mu.Lock()
	w.sequence++
	sequence := w.sequence
	w.mu.Unlock()
	ledger.change(func() {
		s := &ledger.step
		s.Sequence, s.Status, s.Started, s.Before = sequence, Started, time.Now(), ledger.progress().Counts
		if s.Starts, s.Lap, s.Data = last.Starts, last.Lap, last.Data; newLap {
			s.Lap = s.ID()
		}
	})
	if w.execution.Round > 0 {
		ledger.attendant.earlier = last.Aside
	}
	state := ledger.record().state(w.execution.Instance)
	state.Properties = item.Properties.Public
	own := artifact.NewContext(state, item.Properties.Secret)

	ctx = artifact.WithLogger(artifact.WithStep(ctx, own), artifact.Logger(ctx).With("step", item.Name))
	var err error
	if item.StartLimit > 0 { // a start that crashes must count too
		err = ledger.Flush(ctx)
	}
	if err == nil {
		err = w.attend(ctx, item, ledger)
	}
	ledger.change(func() {
		s, state := &ledger.step, own.State()
		s.Outcome, s.Ended, s.Data = OutcomeOf(err), time.Now(), state.Data
		s.ExitStatus = w.job.Rules.exitStatus(state.ExitStatus, s.Status)
	})
	if flushErr := ledger.Flush(ctx); flushErr != nil && OutcomeOf(err).Status != Failed {
		err = flushErr
	}
	if errors.Is(err, errLeftBehind) {
		ledger.disown()
	}
	if err != nil {
		err = fmt.Errorf("step %s: %w", item.Name, err)
	}
	return w.remember(ledger), err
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
			if w.gate.rest(ctx); ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if last, err = w.runStep(ctx, item, ledger, last, false); err != nil {
				return err
			}
		}
		w.pass(ctx, last, trail{})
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
