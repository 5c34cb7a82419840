package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/repository"
)

// tendInterval is how often plans and other controllers' executions are looked at.
const tendInterval = time.Second

var errDraining = api.Problemf(http.StatusServiceUnavailable, api.ReasonUnavailable, "the controller is shutting down")

// Resident is the [Service] of a controller. Its jobs outlast the requests that
// launch them, it fires plans, and it goes on with what other controllers leave.
type Resident struct {
	*Service
	name   string
	folder *Folder
	store  *repository.Store
	// runner has connections of its own, so that no request holds up a lease.
	runner *Service

	life context.Context // of the jobs
	end  context.CancelCauseFunc
	// mu orders the start of work before the end of life.
	mu      sync.Mutex
	working sync.WaitGroup
	// chores holds the plans and takeovers that are in hand.
	chores sync.Map
}

// NewResident opens the repository. The folder is the catalog, and name tells
// this controller from others. Jobs get the values of ctx.
func NewResident(ctx context.Context, name string, folder *Folder, config Config) (r *Resident, err error) {
	config.Catalog = folder
	r = &Resident{Service: New(config), runner: New(config), name: name, folder: folder}
	if r.store, err = r.Store(ctx); err != nil {
		return nil, err
	}
	r.life, r.end = context.WithCancelCause(context.WithoutCancel(ctx))
	return r, nil
}

// Drain stops the jobs at their checkpoints, for any controller to go on with,
// and returns once they have ended. Nothing is launched afterwards.
func (r *Resident) Drain() {
	r.mu.Lock()
	r.end(job.ErrSignal)
	r.mu.Unlock()
	r.working.Wait()
}

// Close drains, and closes the repository.
func (r *Resident) Close() error {
	r.Drain()
	return errors.Join(r.runner.Close(), r.Service.Close())
}

// Ready returns why no job could be launched now.
func (r *Resident) Ready(ctx context.Context) error {
	if r.life.Err() != nil {
		return errDraining
	}
	return r.store.Ping(ctx)
}

// spawn starts work that Drain waits for, unless that has been called.
func (r *Resident) spawn(work func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() == nil {
		r.working.Go(work)
	}
	return r.life.Err() == nil
}

// Launch returns once the execution is stored.
func (r *Resident) Launch(ctx context.Context, request api.Launch) (api.Summary, error) {
	l := launch{Launch: request}
	if request.Key != "" {
		l.occasion.Request = fmt.Sprintf("%s %.200q %d %s", request.Verb, request.Job, request.Execution, request.Key)
	}
	id, err := r.launchedFor(ctx, l.occasion.Request)
	if id == 0 && err == nil {
		if id, err = r.launch(api.ActorOf(ctx), l); err != nil {
			// The first request may have got there meanwhile, on any controller.
			if id, _ = r.launchedFor(ctx, l.occasion.Request); id != 0 {
				err = nil
			}
		}
	}
	if err != nil {
		return api.Summary{}, err
	}
	return r.Execution(ctx, id)
}

func (r *Resident) launchedFor(ctx context.Context, request string) (int64, error) {
	if request == "" {
		return 0, nil
	}
	earlier, err := r.store.LaunchFor(ctx, request)
	return earlier.Execution, err
}

// launch runs a job in the background, and returns the ID of its execution.
func (r *Resident) launch(actor api.Actor, l launch) (int64, error) {
	stored, failed, launched := make(chan int64, 1), make(chan error, 1), false
	l.occasion.Custody, l.launcher.Controller = repository.Watched, r.name
	l.launched = func(e job.Execution) {
		launched = true
		stored <- e.ID
	}
	if !r.spawn(func() {
		log := artifact.Logger(r.life)
		switch e, err := r.runner.run(api.WithActor(r.life, actor), l); {
		case !launched && r.life.Err() != nil:
			failed <- errDraining
		case !launched:
			failed <- err
		case err != nil:
			log.Error("a job's end is not recorded", "execution", e.ID, "cause", err)
		default:
			log.Info("ended", "job", e.Name, "execution", e.ID, "status", e.Status, "reason", e.ReasonText)
		}
	}) {
		return 0, errDraining
	}
	select {
	case id := <-stored:
		return id, nil
	case err := <-failed:
		return 0, err
	}
}

// Tend fires plans and takes executions over until ctx ends.
func (r *Resident) Tend(ctx context.Context) {
	for ailing := false; ctx.Err() == nil; {
		err := errors.Join(r.takeOverAll(ctx), r.fireAll(ctx, time.Now()))
		if err != nil && !ailing && ctx.Err() == nil {
			artifact.Logger(ctx).Warn("plans and takeovers wait for the job repository", "cause", err)
		}
		ailing = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(time.Now().Truncate(tendInterval).Add(tendInterval))):
		}
	}
}

// chore does something in the background, unless it is in hand already, so that
// a slow one holds up no other. What fails is tried again by the next round.
func (r *Resident) chore(name string, do func(ctx context.Context) error) {
	if _, inHand := r.chores.LoadOrStore(name, true); inHand {
		return
	}
	r.spawn(func() {
		defer r.chores.Delete(name)
		err := do(api.WithActor(r.life, api.Actor{Name: name, Source: "controller " + r.name}))
		if err != nil && !errors.Is(err, repository.ErrSuperseded) && r.life.Err() == nil {
			artifact.Logger(r.life).Warn(name+" is put off", "cause", api.ProblemOf(err))
		}
	})
}

// passing reports whether a launch may well succeed if it is only tried again.
func passing(err error) bool {
	return errors.Is(err, repository.ErrSuperseded) || api.ProblemOf(err).Status == http.StatusServiceUnavailable
}

// Jobs returns those of the folder and any others that have run, by name.
func (r *Resident) Jobs(ctx context.Context) ([]api.Job, error) {
	jobs, err := r.folder.List()
	if err != nil {
		return nil, err
	}
	executions, err := r.store.LastExecutions(ctx)
	last := make(map[string]*api.Summary, len(executions))
	for _, e := range executions {
		last[e.Name] = new(api.Summarize(e))
	}
	jobs = each(jobs, func(j api.Job) api.Job {
		j.Last = last[j.Name]
		return j
	})
	for _, j := range jobs {
		delete(last, j.Name)
	}
	for name, summary := range last {
		jobs = append(jobs, api.Job{Name: name, Parameters: []api.Parameter{}, Last: summary})
	}
	slices.SortStableFunc(jobs, func(a, b api.Job) int { return cmp.Compare(a.Name, b.Name) })
	return jobs, err
}
