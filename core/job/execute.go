package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/internal/telemetry"
)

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
		e.Call, e.Owner, e.Launcher = job.Call, owner, o.Launcher
		restartAt := e.RestartAt
		if job.Rules == JSR352 { // there it holds for one restart only
			e.RestartAt = ""
		}
		id, err := o.Repository.Launch(ctx, Launch{e, job.Flow.Outline(), job.MaxConcurrent})
		if errors.Is(err, ErrFull) {
			err = cmp.Or(o.makeRoom(ctx, job), ErrConflict)
		}
		if errors.Is(err, ErrConflict) {
			continue
		}
		if err != nil {
			return Execution{}, err
		}
		return o.execute(ctx, id, job, restartAt)
	}
}

// makeRoom returns nil once a place of the job has come free, if need be by
// ending an execution whose owner is gone, and refuses if all owners live.
func (o *Operator) makeRoom(ctx context.Context, job Job) error {
	running, err := o.Repository.List(ctx, Query{Job: job.Name, Running: true})
	if err != nil || len(running) < job.MaxConcurrent {
		return err
	}
	for _, e := range running {
		if e, err = o.resolve(ctx, e); err != nil || !e.Status.Running() {
			return err
		}
	}
	oldest := running[len(running)-1]
	return &RefusedError{oldest, RefusedTooManyRuns, fmt.Sprintf("job %s has max-concurrent %d, and no place is free; "+
		"wait for one of its executions to end, such as %d in %s", job.Name, job.MaxConcurrent, oldest.ID, oldest.Owner)}
}

// admit checks that job can continue the instance of next.
func (o *Operator) admit(ctx context.Context, next Execution, job Job) error {
	if next.Name != job.Name {
		return &ChangedError{fmt.Errorf("the instance is one of job %s, and the file now holds job %s", next.Name, job.Name)}
	}
	if job.NotRestartable && next.Round == 0 {
		return &RefusedError{next, RefusedNotRestartable, fmt.Sprintf("job %s is not restartable; to start over, run it with --new", job.Name)}
	}
	if _, kept := job.Flow.find(next.RestartAt); !kept && next.RestartAt != "" && next.Round == 0 {
		return &ChangedError{fmt.Errorf("the job is to restart at %s, and no longer has it; restore that name, or start over with --new", next.RestartAt)}
	}
	steps := slices.Collect(job.Flow.Steps())
	for _, begun := range next.Steps {
		kept := slices.ContainsFunc(steps, func(s Item) bool { return s.Name == begun.Name })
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

func (o *Operator) execute(ctx context.Context, id int64, job Job, restartAt string) (e Execution, err error) {
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	if e, err = o.Repository.Execution(lasting, id); err != nil {
		return e, err
	}
	artifact.Logger(ctx).Info("started", "job", job.Name, "execution", id)
	if o.Launched != nil {
		o.Launched(e)
	}

	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	running, gate := WithGate(running)
	gate.clock = newClock(context.Background(), job.Timeout, timedOut(ReasonJobTimeout, "job", job.Timeout))
	gate.stopping = sync.OnceFunc(func() {
		asking, cancel := context.WithTimeout(lasting, Lease)
		defer cancel()
		_ = o.Repository.RequestStop(asking, id) // only so that it no longer shows as suspended
	})
	var holder sync.WaitGroup
	holder.Go(func() { o.hold(lasting, id, gate, cancel) })
	defer holder.Wait()
	defer end()

	w := &walk{Operator: o, job: job, execution: e, gate: gate, last: map[string]StepExecution{}, arrived: map[string]bool{}}
	w.raiser = raiser{repository: o.Repository, execution: id, raised: slices.Clone(e.Raised), sheets: map[string]*recap.Sheet{}}
	for _, step := range e.Steps {
		w.last[step.Name] = step
	}
	running, observed := telemetry.Begin(running, telemetry.Work{Kind: telemetry.Execution, Job: job.Name, Number: id})
	outcome := w.performInTime(running, restartAt)
	observed(outcome.err())
	closing, cancelClosing := context.WithTimeout(lasting, writeTimeout)
	defer cancelClosing()
	// ErrNotOwner means that the record has an end already: that of this very
	// call, whose answer was lost, or a successor's. Either is the truth.
	endErr := chunk.Persist(closing, func() error { return o.Repository.End(closing, id, outcome) })
	if endErr != nil && !errors.Is(endErr, ErrNotOwner) {
		return e, fmt.Errorf("record that execution %d has ended as %s: %w", id, strings.TrimSpace(string(outcome.Status)+" "+outcome.ReasonText), endErr)
	}
	return o.Repository.Execution(closing, id)
}

func (w *walk) performInTime(ctx context.Context, restartAt string) Outcome {
	var performed Outcome
	err := w.gate.clock.run(ctx, jobTimeoutGrace, func(ctx context.Context) error {
		performed = w.perform(ctx, restartAt)
		return nil
	})
	if err == nil {
		return performed
	}
	outcome := OutcomeOf(err)
	outcome.RestartAt = w.execution.RestartAt
	return outcome
}

// perform runs the job between its listeners.
func (w *walk) perform(ctx context.Context, restartAt string) Outcome {
	e, job := w.execution, w.job
	own := artifact.NewContext(artifact.State{Name: job.Name, ID: e.ID, Instance: e.Instance, Properties: job.Properties.Public, Status: string(Started)}, job.Properties.Secret)
	ctx = artifact.WithJob(ctx, own)
	if e.Round > 0 {
		return w.outcomeOf(ending(ctx, w.rerun(ctx)))
	}
	var end passage
	ctx = w.raiser.attach(ctx, "")
	err := WithHooks(ctx, job.Listeners, func(listeners artifact.Hooks) error {
		return Surround(ctx, listeners, artifact.BeforeJob, artifact.AfterJob, own, func() error {
			if err := w.raiser.store(ctx, ""); err != nil {
				return err
			}
			end = w.flow(ctx, job.Flow, cmp.Or(restartAt, job.Flow.first()), w.before(ctx, restartAt))
			if end.jobExit != "" {
				own.SetExitStatus(end.jobExit)
			}
			return end.err
		})
	})
	outcome := w.outcomeOf(ending(ctx, cmp.Or(err, w.raiser.store(ctx, ""))))
	switch outcome.ExitStatus = job.Rules.exitStatus(own.State().ExitStatus, outcome.Status); outcome.Status {
	case Completed:
		w.tidy(ctx)
	case Stopped:
		outcome.RestartAt = end.restart
	}
	// A restart that fails must not send the next one back to the stop that it follows.
	outcome.RestartAt = cmp.Or(outcome.RestartAt, e.RestartAt)
	return outcome
}

// outcomeOf returns that of the execution, which has ended with err.
func (w *walk) outcomeOf(err error) Outcome {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Execution{Steps: slices.Collect(maps.Values(w.last))}.outcomeOf(err)
}

// before hands on the data of the steps that a restart in mid-job will not pass,
// and returns the last of them.
func (w *walk) before(ctx context.Context, restartAt string) (before trail) {
	if restartAt == "" {
		return before
	}
	flow, ahead := w.job.Flow, map[string]bool{}
	if beyond := flow.beyond(restartAt); !beyond[restartAt] { // in a loop, what is ahead is behind too
		rest := slices.DeleteFunc(slices.Clone(flow), func(item Item) bool { return item.Name != restartAt && !beyond[item.Name] })
		for step := range rest.Steps() {
			ahead[step.Name] = true
		}
	}
	for _, step := range w.execution.Steps {
		if !ahead[step.Name] {
			before.steps = w.pass(ctx, step, before).steps
		}
	}
	return before
}
