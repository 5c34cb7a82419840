package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
)

const (
	// Lease is how long an owner may be silent before another takes its place.
	Lease = 10 * time.Second
	// pollInterval is how often an owner looks for a stop request, and how often
	// others look at the owner. Every renewEvery-th poll renews the lease.
	pollInterval = 250 * time.Millisecond
	renewEvery   = 8
	// repositoryPatience is how long an owner goes on without its repository.
	repositoryPatience = 3 * Lease
)

// Owner is the process that runs an execution.
type Owner struct {
	Host string
	PID  int
	// Token names a file that the owner keeps locked, by which processes on
	// its host see at once whether it lives. A PID cannot tell them: PIDs are
	// reused, and differ between containers.
	Token string
}

func (o Owner) String() string { return fmt.Sprintf("process %d on %s", o.PID, o.Host) }

func (o Owner) lockPath() string {
	return filepath.Join(os.TempDir(), "millrace-"+filepath.Base(o.Token)+".lock")
}

// newOwner returns this process as an owner, until release is called.
func newOwner() (owner Owner, release func()) {
	host, _ := os.Hostname() // only for people
	owner = Owner{Host: host, PID: os.Getpid(), Token: rand.Text()}
	lock := flock.New(owner.lockPath())
	if locked, _ := lock.TryLock(); !locked {
		_ = os.Remove(lock.Path()) // without the file, the lease alone decides
	}
	return owner, func() {
		_ = os.Remove(lock.Path())
		_ = lock.Close()
	}
}

// probe reports whether the owner's process exists, if this host knows.
func (o Owner) probe() (exists, known bool) {
	lock := flock.New(o.lockPath(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free, err == nil
}

// Orphaned reports whether the execution counts as running although its owner
// has died or lost its lease.
func (e Execution) Orphaned() bool {
	if !e.Status.Running() {
		return false
	}
	exists, known := e.Owner.probe()
	return known && !exists || e.Silence > Lease
}

// resolve returns e once it has ended or its owner is known to live. It ends
// an execution whose owner is gone.
func (o *Operator) resolve(ctx context.Context, e Execution) (Execution, error) {
	for first, waited := e.Renewed, false; e.Status.Running(); {
		_, known := e.Owner.probe()
		var err error
		switch {
		case e.Orphaned():
			if err = o.Repository.Depose(ctx, e, e.OrphanOutcome()); err == nil {
				_ = os.Remove(e.Owner.lockPath()) // only litter, and only on its host
			}
		case known || e.Renewed.After(first):
			return e, nil
		default:
			if !waited {
				artifact.Logger(ctx).Info("waiting to see whether the job's master lives", "execution", e.ID, "master", e.Owner)
			}
			waited, err = true, pause(ctx)
		}
		if err != nil && !errors.Is(err, ErrConflict) {
			return e, err
		}
		if e, err = o.Repository.Execution(ctx, e.ID); err != nil {
			return e, err
		}
	}
	return e, nil
}

// hold keeps an execution's lease until ctx ends. It cancels the work on a stop
// request, and once the lease must be taken as lost. It alone moves the gate.
func (o *Operator) hold(ctx context.Context, id int64, gate *Gate, cancelWork context.CancelCauseFunc) {
	heard := time.Now()
	for polls := 1; pause(ctx) == nil; polls++ {
		polling, cancel := context.WithTimeout(ctx, Lease)
		status, err := o.Repository.Poll(polling, id, polls%renewEvery == 0)
		switch {
		case err != nil:
		case status == Started:
			gate.Open()
		case status == Stopping:
			cancelWork(chunk.ErrStopped)
		case status == Suspending && gate.Close():
			_ = o.Repository.Shift(polling, id, Suspending, Suspended) // the next poll tries again
		}
		cancel()
		switch {
		case err == nil:
			heard = time.Now()
		case errors.Is(err, ErrNotOwner) || time.Since(heard) > repositoryPatience:
			cancelWork(repositoryError(err))
			return
		case polls%renewEvery == 0 && ctx.Err() == nil:
			artifact.Logger(ctx).Warn("waiting for the job repository", "cause", err)
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(pollInterval):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
