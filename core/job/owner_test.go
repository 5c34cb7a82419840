package job_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	et "github.com/millrace/millrace/internal/enginetest"
)

// clocked is a repository whose leases lapse in the test's time.
type clocked struct{ job.Repository }

func (c clocked) Execution(ctx context.Context, id int64) (job.Execution, error) {
	e, err := c.Repository.Execution(ctx, id)
	e.Silence = time.Since(epoch)
	return e, err
}

// epoch is when a synctest bubble starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func TestTheSameCallTakesOverFromADeadOwner(t *testing.T) {
	for name, c := range map[string]struct {
		leftALock bool
		wait      time.Duration
	}{"on this host at once": {true, 0}, "on another after the lease": {false, job.Lease}} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TMPDIR", t.TempDir())
			et.With(t, func(t *testing.T, r *et.Rig) {
				r.Input, r.Operator.Repository = "....", clocked{r.Store}
				dead, err := r.Store.Launch(t.Context(), job.Launch{Execution: job.Execution{Serial: 1, Attempt: 1, Call: r.Job().Call, Owner: job.Owner{Token: "dead"}}})
				et.Must(t, err)
				if c.leftALock {
					et.Must(t, os.WriteFile(filepath.Join(os.TempDir(), "millrace-dead.lock"), nil, 0o600))
				}
				r.Exact(r.Run())
				et.Equal(t, "waited", time.Since(epoch).Truncate(time.Second), c.wait)

				e, err := r.Store.Execution(t.Context(), dead)
				et.Must(t, err)
				et.Ended(t, e, job.Failed, "owner-died")
				locks, err := filepath.Glob(filepath.Join(os.TempDir(), "*.lock"))
				et.Must(t, err)
				et.Equal(t, "lock files", locks, nil)
			})
		})
	}
}

func TestAFrozenOwnerThatThawsChangesNothing(t *testing.T) {
	for _, target := range []et.Target{et.Table, et.File} {
		for _, point := range []et.Point{et.Process, et.Write} {
			et.Test(t, string(target)+" "+string(point), func(t *testing.T, r *et.Rig) {
				r.Target, r.Input = target, "r......w."
				var successor job.Execution
				r.On(point, 4, func(ctx context.Context) (err error) {
					ctx = context.WithoutCancel(ctx)
					if err = r.Store.Depose(ctx, r.Last(), job.Outcome{Status: job.Failed, ReasonCode: "owner-died"}); err == nil {
						successor, err = r.Operator.Run(ctx, r.Job())
					}
					return err
				})
				et.Ended(t, r.Run(), job.Failed, "owner-died")
				r.Exact(successor)
			})
		}
	}
}

// unreachable is a repository that an owner cannot poll.
type unreachable struct{ job.Repository }

func (unreachable) Poll(context.Context, int64, bool) (job.Status, error) {
	return "", fault.Interrupted.Errorf("no route")
}

func TestAnOwnerGivesUpWithoutItsRepository(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Operator.Repository = unreachable{r.Store}
		et.Ended(t, start(r, time.Hour)(), job.Failed, "repository", "no route")
		et.Equal(t, "waited", time.Since(epoch).Truncate(time.Second), 3*job.Lease)
	})
}

func TestALostAnswerOfTheRepositoryIsRiddenOut(t *testing.T) {
	et.With(t, func(_ *testing.T, r *et.Rig) {
		r.Input = ".r.w"
		lost := et.Fail(fault.Interrupted)
		r.On(et.Applied, et.AnyRecord, lost, nil, nil, lost, nil, lost)
		r.Exact(r.Run())
	})
}

func TestAReplacedRunOfALaneRecordsNothing(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		ctx := t.Context()
		_, err := r.Store.Launch(ctx, job.Launch{Execution: job.Execution{Serial: 1, Attempt: 1, Call: r.Job().Call}})
		et.Must(t, err)
		ledger, err := job.OpenLedger(ctx, r.Store, r.Last(), "copy")
		et.Must(t, err)
		et.Must(t, ledger.Plan(ctx, job.StepState{Key: chunk.NewKey()}, make([]job.Lane, 1)))

		old := ledger.Open(0, 0)
		before, _, err := old.Begin(ctx)
		et.Must(t, err)
		after, _, err := ledger.Open(0, 0).Begin(ctx)
		et.Must(t, err)
		et.Equal(t, "the epoch rose", after > before, true)

		late := chunk.Checkpoint{Counts: chunk.Counts{Read: 9}, Done: true}
		_, _, err = old.Begin(ctx)
		for _, err := range []error{err, old.Resume(ctx, late), old.Save(ctx, late), old.Reject(ctx, 0, nil)} {
			et.Equal(t, "refused", fault.Fatal.Has(err), true)
		}
		old.Report(chunk.Progress{Counts: late.Counts})
		old.End(chunk.Result{Checkpoint: late, Settled: true})
		et.Equal(t, "lanes", ledger.Lanes(), []job.Lane{{Status: job.Starting}})
	})
}

func TestABacklogOfSeveralPagesIsListedWhole(t *testing.T) {
	et.With(t, func(_ *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Size = strings.Repeat("r", 1001), 0
		r.Exact(r.Run())
	})
}
