package job_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	et "github.com/millrace/millrace/internal/enginetest"
)

func fails[E error](t *testing.T, err error, text string) {
	t.Helper()
	if _, ok := errors.AsType[E](err); !ok || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want a %T that says %q", err, *new(E), text)
	}
}

// start runs the job until record 3 has been in the processor for an instant,
// where it stays for so long. It returns the function that awaits the end.
func start(r *et.Rig, stay time.Duration) func() job.Execution {
	r.Input = "........."
	r.On(et.Process, 3, et.Delay(stay))
	ended := make(chan job.Execution)
	go func() { ended <- r.Run() }()
	synctest.Wait()
	return func() job.Execution { return <-ended }
}

func TestWhatEachStateRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		reach func(*testing.T, *et.Rig)
		// The refusals; an empty one is not tried.
		run, restart, rerun, stop, abandon string
	}{
		"complete": {
			func(_ *testing.T, r *et.Rig) { r.Input = "."; r.Run() },
			"--new", "--new", "no rejects", "not running", "",
		},
		"parked": {
			func(_ *testing.T, r *et.Rig) { r.Input, r.Step.Template.Park = "P", true; r.Run() },
			"master rerun 1", "master rerun 1", "", "not running", "",
		},
		"failed": {
			func(_ *testing.T, r *et.Rig) { r.Input = "p..P"; r.Run() },
			"", "", "master restart 1", "it is FAILED", "",
		},
		"unfinished rerun": {
			func(_ *testing.T, r *et.Rig) {
				r.Input = "p"
				r.Run()
				r.On(et.Process, 0, r.Kill)
				r.Rerun()
			},
			"master rerun 2", "", "", "not running", "",
		},
		"abandoned": {
			func(t *testing.T, r *et.Rig) {
				r.Input = "P"
				_, err := r.Operator.Abandon(t.Context(), r.Run().ID)
				et.Must(t, err)
			},
			"was abandoned", "was abandoned", "was abandoned", "not running", "",
		},
	} {
		et.Test(t, name, func(t *testing.T, r *et.Rig) {
			c.reach(t, r)
			ctx, o, last := t.Context(), r.Operator, r.Last().ID
			refuses := func(text string, call func() (job.Execution, error)) {
				t.Helper()
				if text != "" {
					_, err := call()
					fails[*job.RefusedError](t, err, text)
				}
			}
			refuses(c.run, func() (job.Execution, error) { return o.Run(ctx, r.Job()) })
			refuses(c.restart, func() (job.Execution, error) { return o.Restart(ctx, 1, r.Job()) })
			refuses(c.rerun, func() (job.Execution, error) { return o.Rerun(ctx, 1, r.Job()) })
			refuses(c.stop, func() (job.Execution, error) { return o.Stop(ctx, 1) })
			refuses(c.abandon, func() (job.Execution, error) { return o.Abandon(ctx, 1) })
			et.Equal(t, "last execution", r.Last().ID, last)
		})
	}
}

func TestALiveExecutionIsLeftAlone(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		await := start(r, 3*job.Lease)
		time.Sleep(2 * job.Lease)
		_, err := r.Operator.Run(t.Context(), r.Job())
		fails[*job.RefusedError](t, err, "is running")
		_, err = r.Operator.Abandon(t.Context(), 1)
		fails[*job.RefusedError](t, err, "is running")
		et.Equal(t, "stored progress", r.Last().Counts().Written, 3)
		r.Exact(await())
	})
}

func TestStopReturnsOnceNothingMoreIsWritten(t *testing.T) {
	for stay, written := range map[time.Duration]int{time.Second: 6, time.Hour: 3} {
		et.Test(t, stay.String(), func(t *testing.T, r *et.Rig) {
			await := start(r, stay)
			e, err := r.Operator.Stop(t.Context(), 1)
			et.Must(t, err)
			et.Ended(t, e, job.Stopped)
			et.Equal(t, "counted", e.Counts().Written, int64(written))
			et.Ended(t, await(), job.Stopped)
			et.Equal(t, "rows", len(r.Output()), written)
			r.Exact(r.Run())
		})
	}
}

func TestAbandonKeepsWhatIsCommittedAndDiscardsTheRest(t *testing.T) {
	for target, kept := range map[et.Target][]int{et.Table: {0, 1, 2}, et.File: nil} {
		et.Test(t, string(target), func(t *testing.T, r *et.Rig) {
			r.Target, r.Input = target, "....P"
			first, last := r.Run(), r.Run()
			et.Equal(t, "has work files or checkpoints", len(r.Litter()), 1)
			for range 2 {
				e, err := r.Operator.Abandon(t.Context(), first.ID)
				et.Must(t, err)
				et.Ended(t, e, job.Abandoned)
				et.Equal(t, "abandoned", e.ID, last.ID)
				et.Must(t, r.Operator.Discard(t.Context(), e, r.Job()))
			}
			et.Equal(t, "output", r.Output(), kept)
			et.Equal(t, "left behind", r.Litter(), nil)
		})
	}
}

func TestANewInstanceInheritsNothing(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Target, r.Input, r.Step.Template.Skip.Limit = et.File, "r...P", 1
		old := r.Run()
		r.Input = "..w"
		e, err := r.Try(func(ctx context.Context) (job.Execution, error) { return r.Operator.Start(ctx, r.Job()) })
		et.Must(t, err)
		et.Equal(t, "serial and attempt", []int64{e.Serial, e.Attempt}, []int64{old.Serial + 1, 1})
		et.Equal(t, "counts", e.Counts(), chunk.Counts{Read: 3, Written: 2, WriteSkips: 1, Commits: e.Counts().Commits})
		et.Equal(t, "output", r.Output(), []int{0, 1})
	})
}

func TestARestartPassesOverCompleteStepsAndMissesNone(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input = "..."
		second, j := r.Step, r.Job()
		second.StepName = "again"
		j.Flow = job.Sequence(&r.Step, &second)
		var watched []string
		r.Operator.Watch = func(_ context.Context, step string, _ func() job.Progress) func() {
			return func() { watched = append(watched, step) }
		}
		run := func(j job.Job) (job.Execution, error) {
			return r.Try(func(ctx context.Context) (job.Execution, error) { return r.Operator.Run(ctx, j) })
		}
		r.On(et.Write, 0, nil, et.Fail(fault.Fatal))
		e, err := run(j)
		et.Must(t, err)
		et.Ended(t, e, job.Failed, "step again")

		_, err = run(job.Job{Call: j.Call, Flow: j.Flow[1:]})
		fails[*job.ChangedError](t, err, "step copy has read 3 records")
		_, err = r.Operator.Restart(t.Context(), e.ID, job.Job{Call: job.Call{Name: "other"}, Flow: j.Flow})
		fails[*job.ChangedError](t, err, "now holds job other")

		e, err = run(j)
		et.Must(t, err)
		et.Ended(t, e, job.Completed)
		et.Equal(t, "steps run", watched, []string{"copy", "again", "again"})
		et.Equal(t, "output", r.Output(), []int{0, 1, 2, 0, 1, 2})
		et.Equal(t, "written", e.Counts().Written, 6)
	})
}
