package enginetest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace/millrace/core/job"
)

// Suspend returns the action of an operator who suspends the execution, sees
// for some time that nothing is open and nothing moves, calls then unless it
// is nil, and resumes. The call that it strikes goes on once the master has heard.
func (r *Rig) Suspend(lasting time.Duration, then func(job.Execution)) Action {
	return func(context.Context) error {
		r.operators.Go(func() {
			if err := r.suspend(r.t.Context(), lasting, then); err != nil {
				r.t.Error(err)
			}
		})
		time.Sleep(600 * time.Millisecond)
		return nil
	}
}

func (r *Rig) suspend(ctx context.Context, lasting time.Duration, then func(job.Execution)) error {
	operator := &job.Operator{Repository: r.Store}
	// A killed master's execution stays as it is until Try has waited for this call.
	status := func() job.Status {
		defer locked(&r.mu)()
		if r.dead {
			return job.Failed
		}
		return r.Last().Status
	}
	_, err := operator.RequestSuspend(ctx, r.Last().ID)
	for err == nil && status() == job.Suspending {
		time.Sleep(100 * time.Millisecond)
	}
	if err == nil && status() == job.Suspended {
		calls := r.allCalls()
		time.Sleep(lasting)
		if status() == job.Suspended && (r.allCalls() != calls || slices.Contains(r.Litter(), "transactions")) {
			return errors.New("a suspended execution has done something, or holds a transaction")
		}
		if then != nil {
			then(r.Last())
		}
		_, err = operator.Resume(ctx, r.Last().ID)
	}
	if _, refused := errors.AsType[*job.RefusedError](err); refused { // it was ending
		return nil
	}
	return err
}

func (f *faults) allCalls() (all int) {
	defer locked(&f.mu)()
	for _, calls := range f.calls {
		all += calls
	}
	return all
}
