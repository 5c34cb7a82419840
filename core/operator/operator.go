// Package operator is the JobOperator of JSR 352: a program's way to start,
// restart, stop, abandon and look at jobs.
//
// It differs from the master's commands as the standard does. Start always makes
// a new instance, no call waits for a job, and a restart has only the parameters
// that it is given.
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
)

// The errors that a [JobOperator]'s errors wrap, one for each exception of JSR 352.
var (
	ErrNoSuchJob       = errors.New("no such job")
	ErrNoSuchInstance  = errors.New("no such job instance")
	ErrNoSuchExecution = errors.New("no such job execution")
	ErrStart           = errors.New("the job cannot be started")
	ErrRestart         = errors.New("the job cannot be restarted")
	ErrNotMostRecent   = errors.New("not the instance's most recent execution")
	ErrAlreadyComplete = errors.New("the execution has completed")
	ErrRunning         = errors.New("the execution is running")
	ErrNotRunning      = errors.New("the execution is not running")
)

// Loader finds jobs. jobspec.Library is one.
type Loader interface {
	// Load returns a job that has been checked. name is what Start was given or,
	// on a restart, the job's job.Call.File or else its name.
	Load(ctx context.Context, name string, parameters map[string]string) (job.Job, error)
}

// JobOperator runs jobs in this process, and sees those of all that share its
// repository. It is safe for concurrent use.
type JobOperator struct {
	repository job.Repository
	loader     Loader

	life    context.Context
	stopAll context.CancelCauseFunc
	jobs    sync.WaitGroup
	mu      sync.Mutex
	running map[int64]*run
}

// run is an execution in this process.
type run struct {
	stop  context.CancelCauseFunc
	ended chan struct{}
}

// New returns an operator, which must be closed before its repository.
func New(repository job.Repository, loader Loader) *JobOperator {
	o := &JobOperator{repository: repository, loader: loader, running: map[int64]*run{}}
	o.life, o.stopAll = context.WithCancelCause(context.Background())
	return o
}

// Close stops the jobs that this operator runs, and waits until they have ended.
func (o *JobOperator) Close() {
	o.mu.Lock()
	o.stopAll(chunk.ErrStopped)
	o.mu.Unlock()
	o.jobs.Wait()
}

// Start starts a new instance, and returns its execution's ID. The job outlives
// ctx, and keeps its values.
func (o *JobOperator) Start(ctx context.Context, name string, parameters map[string]string) (int64, error) {
	loaded, err := o.loader.Load(ctx, name, parameters)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrStart, err)
	}
	return o.launch(ctx, ErrStart, func(ctx context.Context, operator *job.Operator) (job.Execution, error) {
		return operator.Start(ctx, loaded)
	})
}

// Restart adds an execution to the instance of the one that has failed or
// stopped last, and returns its ID.
func (o *JobOperator) Restart(ctx context.Context, id int64, parameters map[string]string) (int64, error) {
	e, err := o.Execution(ctx, id)
	switch {
	case err != nil:
		return 0, err
	case e.Newest != id:
		return 0, notMostRecent(id, e.Newest)
	case e.Status == job.Completed:
		return 0, fmt.Errorf("restart %d: %w", id, ErrAlreadyComplete)
	}
	loaded, err := o.loader.Load(ctx, cmp.Or(e.File, e.Name), parameters)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrRestart, err)
	}
	next, err := o.launch(ctx, ErrRestart, func(ctx context.Context, operator *job.Operator) (job.Execution, error) {
		return operator.Succeed(ctx, id, loaded)
	})
	if refused, ok := errors.AsType[*job.RefusedError](err); ok && refused.Execution.ID != id { // another restart was quicker
		return 0, notMostRecent(id, refused.Execution.ID)
	}
	return next, err
}

func notMostRecent(id, newest int64) error {
	return fmt.Errorf("execution %d is %w, which is %d", id, ErrNotMostRecent, newest)
}

// launch runs a job in the background, and returns once it is stored or refused.
func (o *JobOperator) launch(ctx context.Context, refusal error, call func(context.Context, *job.Operator) (job.Execution, error)) (int64, error) {
	if !o.enlist() {
		return 0, fmt.Errorf("%w: the operator is closed", refusal)
	}
	ctx, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	r, launched := &run{stop, make(chan struct{})}, make(chan int64, 1)
	var err error
	go func() {
		defer o.jobs.Done()
		defer close(r.ended)
		defer stop(nil)
		defer context.AfterFunc(o.life, func() { stop(chunk.ErrStopped) })()
		var id int64
		_, err = call(ctx, &job.Operator{Repository: o.repository, Launched: func(e job.Execution) {
			id = e.ID
			o.track(id, r)
			launched <- id
		}})
		if id != 0 && err != nil {
			artifact.Logger(ctx).Error("the job's end is not recorded", "execution", id, "cause", err)
		}
		o.track(id, nil)
		close(launched)
	}()
	if id, ok := <-launched; ok {
		return id, nil
	}
	return 0, fmt.Errorf("%w: %w", refusal, err)
}

// enlist adds one to the jobs for which Close waits, unless that has been called.
func (o *JobOperator) enlist() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	open := o.life.Err() == nil
	if open {
		o.jobs.Add(1)
	}
	return open
}

// track notes that an execution runs here or, with nil, that it has ended.
func (o *JobOperator) track(id int64, r *run) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.running[id] = r; r == nil {
		delete(o.running, id)
	}
}

func (o *JobOperator) local(id int64) *run {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.running[id]
}

// Stop makes a running execution STOPPING. It is STOPPED once its artifacts have returned.
func (o *JobOperator) Stop(ctx context.Context, id int64) error {
	e, err := o.Execution(ctx, id)
	if err != nil {
		return err
	}
	if !e.Status.Running() {
		return fmt.Errorf("stop %d: %w", id, ErrNotRunning)
	}
	if err := o.repository.RequestStop(ctx, id); err != nil {
		return err
	}
	if r := o.local(id); r != nil {
		r.stop(chunk.ErrStopped)
	}
	return nil
}

// Suspend makes a running execution SUSPENDING. It is SUSPENDED once nothing more is written.
func (o *JobOperator) Suspend(ctx context.Context, id int64) error {
	_, err := (&job.Operator{Repository: o.repository}).RequestSuspend(ctx, id)
	return requestError(id, err)
}

// Resume has a suspended execution go on.
func (o *JobOperator) Resume(ctx context.Context, id int64) error {
	_, err := (&job.Operator{Repository: o.repository}).Resume(ctx, id)
	return requestError(id, err)
}

func requestError(id int64, err error) error {
	if refused, ok := errors.AsType[*job.RefusedError](err); ok && refused.Code == job.RefusedNotRunning {
		return fmt.Errorf("%w: %w", ErrNotRunning, err)
	}
	return executionError(id, err)
}

// Abandon bars all restarts of the instance of an execution that has ended.
func (o *JobOperator) Abandon(ctx context.Context, id int64) error {
	_, err := (&job.Operator{Repository: o.repository}).Abandon(ctx, id)
	if _, refused := errors.AsType[*job.RefusedError](err); refused {
		return fmt.Errorf("%w: %w", ErrRunning, err)
	}
	return executionError(id, err)
}

// Wait returns an execution once it has ended, in whatever process it runs.
func (o *JobOperator) Wait(ctx context.Context, id int64) (job.Execution, error) {
	if r := o.local(id); r != nil {
		select {
		case <-r.ended:
		case <-ctx.Done():
			return job.Execution{}, context.Cause(ctx)
		}
	}
	e, err := (&job.Operator{Repository: o.repository}).Wait(ctx, id)
	return e, executionError(id, err)
}

func executionError(id int64, err error) error {
	if errors.Is(err, job.ErrNotFound) {
		return fmt.Errorf("%w: %d", ErrNoSuchExecution, id)
	}
	return err
}
