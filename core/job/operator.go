package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// Operator starts, continues, suspends, stops and abandons jobs. Package operator puts
// JSR 352's JobOperator on top of it.
//
// A method that runs a job returns once that execution has ended, however it
// ended; an error means that none began, or that its end is not recorded. To
// stop the job, cancel ctx with the cause chunk.ErrStopped or [ErrSignal].
type Operator struct {
	Repository Repository
	// Watch, unless nil, is called as each step starts, and the function that it
	// returns as that step ends.
	Watch func(ctx context.Context, step string, progress func() Progress) (done func())
	// Launched, unless nil, is called once an execution has been stored, before it runs.
	Launched func(Execution)
	// Launcher is stored with each execution that the operator launches.
	Launcher Launcher
}

// RefusedError means that the instance is in no state for what was asked.
type RefusedError struct {
	// Execution is the instance's last or, with RefusedTooManyRuns, one that holds a place.
	Execution Execution
	// Code is one of the Refused constants.
	Code   string
	Reason string
}

func (e *RefusedError) Error() string { return e.Reason }

func refuse(e Execution, code, format string, args ...any) error {
	return &RefusedError{e, code, fmt.Sprintf("execution %d of %s ", e.ID, e.Name) + fmt.Sprintf(format, args...)}
}

// ChangedError means that a step differs from the one that is half done.
type ChangedError struct{ error }

func (e *ChangedError) Unwrap() error { return e.error }

// Run continues the last instance of the job's identity, or starts the first.
func (o *Operator) Run(ctx context.Context, job Job) (Execution, error) {
	return o.launch(ctx, job, func() (Execution, error) {
		last, err := o.Repository.Latest(ctx, job.Name, job.Identity)
		if errors.Is(err, ErrNotFound) {
			return Execution{Serial: 1, Attempt: 1}, nil
		}
		if err == nil {
			last, err = o.resolve(ctx, last)
		}
		if err != nil {
			return last, err
		}
		if last.Round > 0 && unfinished(last) == nil {
			return last, refuse(last, RefusedUnfinished, "is an unfinished rerun of a complete instance; continue it with `master rerun %d`", last.ID)
		}
		return after(last), unfinished(last)
	})
}

// Start starts a new instance, whatever others have its identity.
func (o *Operator) Start(ctx context.Context, job Job) (Execution, error) {
	return o.launch(ctx, job, func() (Execution, error) {
		last, err := o.Repository.Latest(ctx, job.Name, job.Identity)
		if errors.Is(err, ErrNotFound) {
			err = nil
		}
		return Execution{Serial: last.Serial + 1, Attempt: 1}, err
	})
}

// Restart continues the instance of an execution, even with other parameters.
func (o *Operator) Restart(ctx context.Context, id int64, job Job) (Execution, error) {
	return o.launch(ctx, job, func() (Execution, error) {
		last, err := o.newest(ctx, id)
		if err != nil {
			return last, err
		}
		return after(last), unfinished(last)
	})
}

// Succeed is [Operator.Restart], but refuses an execution that has a successor.
func (o *Operator) Succeed(ctx context.Context, id int64, job Job) (Execution, error) {
	return o.launch(ctx, job, func() (Execution, error) {
		last, err := o.newest(ctx, id)
		if err == nil && last.ID != id {
			err = refuse(last, RefusedSuperseded, "has followed execution %d", id)
		}
		return after(last), cmp.Or(err, unfinished(last))
	})
}

// Rerun runs the rejected and parked work of the complete instance of an
// execution, or continues doing so.
func (o *Operator) Rerun(ctx context.Context, id int64, job Job) (Execution, error) {
	return o.launch(ctx, job, func() (Execution, error) {
		last, err := o.newest(ctx, id)
		if err != nil {
			return last, err
		}
		next := after(last)
		switch {
		case last.Status == Completed && last.Counts().Skipped() == 0 && !last.HasParked():
			return next, refuse(last, RefusedNothingToRerun, "has left no rejects and no parked work")
		case last.Status == Completed:
			next.Round++
			return next, nil
		case last.Round == 0 && unfinished(last) == nil:
			return next, refuse(last, RefusedUnfinished, "is %s; complete it first, with `master restart %d`", last.Status, last.ID)
		}
		return next, unfinished(last)
	})
}

// Abandon gives up the instance of an execution for good. What it
// has committed stays. [Operator.Discard] then deletes its work files.
func (o *Operator) Abandon(ctx context.Context, id int64) (Execution, error) {
	for {
		last, err := o.newest(ctx, id)
		if err != nil || last.Status == Abandoned {
			return last, err
		}
		if last.Status.Running() {
			return last, unfinished(last)
		}
		if err := o.Repository.Abandon(ctx, last); err != nil && !errors.Is(err, ErrConflict) {
			return last, err
		}
	}
}

// Discard deletes what an abandoned execution's steps keep outside the repository.
func (o *Operator) Discard(ctx context.Context, abandoned Execution, job Job) error {
	return o.eachLedger(ctx, abandoned, job, func(step Step, ledger *Ledger) error { return step.Discard(ctx, ledger) })
}

func (o *Operator) eachLedger(ctx context.Context, e Execution, job Job, visit func(Step, *Ledger) error) error {
	for item := range job.Flow.Steps() {
		step := item.Step
		ledger, err := OpenLedger(ctx, o.Repository, e, step.Name())
		if err != nil {
			return err
		}
		if err := visit(step, ledger); err != nil {
			return fmt.Errorf("step %s: %w", step.Name(), err)
		}
	}
	return nil
}

// newest returns the last execution of the instance of an execution.
func (o *Operator) newest(ctx context.Context, id int64) (Execution, error) {
	e, err := o.Repository.Execution(ctx, id)
	if err == nil && e.Newest != id {
		e, err = o.Repository.Execution(ctx, e.Newest)
	}
	if err != nil {
		return e, err
	}
	return o.resolve(ctx, e)
}

// unfinished refuses an instance unless it has failed or stopped.
func unfinished(last Execution) error {
	switch {
	case last.Purged:
		return refuse(last, RefusedPurged, "left this instance %s on %s, and its history has since been purged; to do it all again, run the job with --new",
			last.Status, last.Ended.UTC().Format(time.DateOnly))
	case last.Status == Suspended || last.Status == Suspending:
		return refuse(last, RefusedRunning, "is suspended, in %s; continue it with `master resume %d`, or end it with `master stop %[2]d`", last.Owner, last.ID)
	case last.Status.Running():
		return refuse(last, RefusedRunning, "is running, in %s; wait for it, or end it with `master stop %d`", last.Owner, last.ID)
	case last.Status == Abandoned:
		return refuse(last, RefusedAbandoned, "was abandoned; to start over, run the job with --new")
	case last.Status == Completed && last.HasParked():
		return refuse(last, RefusedComplete, "has completed this instance; run its parked work with `master rerun %d`", last.ID)
	case last.Status == Completed:
		return refuse(last, RefusedComplete, "has completed this instance; to do it all again, run the job with --new")
	}
	return nil
}

// after proposes the execution that follows last. Until it is launched, it has last's ID and outcome.
func after(last Execution) Execution {
	next := last
	next.Attempt++
	return next
}
