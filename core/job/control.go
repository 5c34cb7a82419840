package job

import (
	"context"
	"errors"
)

// Stop asks a running execution to stop, and returns it once it has ended.
func (o *Operator) Stop(ctx context.Context, id int64) (Execution, error) {
	e, err := o.Repository.Execution(ctx, id)
	if err != nil {
		return e, err
	}
	if !e.Status.Running() {
		return e, notRunning(e)
	}
	if err := o.Repository.RequestStop(ctx, id); err != nil {
		return e, err
	}
	return o.Wait(ctx, id)
}

// Suspend is [Operator.RequestSuspend], and returns the execution once it is
// no longer Suspending: it is Suspended, unless it was resumed, stopped or done first.
func (o *Operator) Suspend(ctx context.Context, id int64) (Execution, error) {
	if e, err := o.RequestSuspend(ctx, id); err != nil {
		return e, err
	}
	return o.waitWhile(ctx, id, func(s Status) bool { return s == Suspending })
}

// RequestSuspend asks a running execution to pause, and does not wait for that.
// It keeps its lease and its place. To ask twice does no harm.
func (o *Operator) RequestSuspend(ctx context.Context, id int64) (Execution, error) {
	return o.request(ctx, id, func(e Execution) (Status, error) {
		if e.Status == Started {
			return Suspending, nil
		}
		return e.Status, nil
	})
}

// Resume has an execution go on that is Suspended or Suspending, and returns at once.
func (o *Operator) Resume(ctx context.Context, id int64) (Execution, error) {
	return o.request(ctx, id, func(e Execution) (Status, error) {
		if e.Status == Started {
			return "", refuse(e, RefusedNotSuspended, "is running, and not suspended")
		}
		return Started, nil
	})
}

// request gives an execution that is not about to end the status that choose returns.
func (o *Operator) request(ctx context.Context, id int64, choose func(Execution) (Status, error)) (Execution, error) {
	for {
		e, err := o.Repository.Execution(ctx, id)
		if err == nil && e.Orphaned() {
			e, err = o.resolve(ctx, e)
		}
		switch {
		case err != nil:
			return e, err
		case !e.Status.Running():
			return e, notRunning(e)
		case e.Status == Stopping:
			return e, refuse(e, RefusedStopping, "is stopping")
		}
		status, err := choose(e)
		if err == nil {
			err = o.Repository.Shift(ctx, id, e.Status, status)
		}
		if err == nil {
			return o.Repository.Execution(ctx, id)
		}
		if !errors.Is(err, ErrConflict) {
			return e, err
		}
	}
}

func notRunning(e Execution) error {
	return refuse(e, RefusedNotRunning, "is not running; it is %s", e.Status)
}

// Wait returns an execution once it has ended. It ends one whose owner is gone.
func (o *Operator) Wait(ctx context.Context, id int64) (Execution, error) {
	return o.waitWhile(ctx, id, Status.Running)
}

func (o *Operator) waitWhile(ctx context.Context, id int64, holds func(Status) bool) (Execution, error) {
	for {
		e, err := o.Repository.Execution(ctx, id)
		if err == nil && e.Orphaned() {
			e, err = o.resolve(ctx, e)
		}
		if err != nil || !holds(e.Status) {
			return e, err
		}
		if err := pause(ctx); err != nil {
			return e, err
		}
	}
}
