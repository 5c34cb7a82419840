package chunk_test

import (
	"context"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
)

func TestAStoppedBatchletIsWaitedForAndRunsAgain(t *testing.T) {
	for name, c := range map[string]struct {
		returns et.Action
		want    job.Status
	}{
		"nil":           {func(context.Context) error { return nil }, job.Stopped},
		"cancelled":     {et.Delay(time.Hour), job.Stopped},
		"its own error": {et.Fail(et.Bad), job.Failed},
	} {
		et.Test(t, name, func(t *testing.T, r *et.Rig) {
			r.Batchlet()
			r.On(et.Run, et.AnyRecord, func(ctx context.Context) error {
				_ = r.Stop(ctx)
				<-ctx.Done()
				time.Sleep(20 * time.Second) // longer than any grace
				return c.returns(ctx)
			})
			start := time.Now()
			et.Ended(t, r.Run(), c.want)
			et.Equal(t, "waited", time.Since(start), 20*time.Second)
			et.Ended(t, r.Run(), job.Completed)
			et.Equal(t, "runs of the restart", r.Calls(et.Run), 1)
		})
	}
}

func TestAKilledBatchletRunsAgain(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Batchlet()
		r.On(et.Run, et.AnyRecord, r.Kill)
		et.Ended(t, r.Run(), job.Failed, et.Killed)
		et.Ended(t, r.Run(), job.Completed)
		et.Equal(t, "runs of the restart", r.Calls(et.Run), 1)
	})
}

func TestAParkedBatchletIsRerunAlone(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Batchlet()
		master := r.Partition(3, handler.Local{})
		master.Park, master.ThrottleLimit = true, 1
		var statuses []string
		r.Hooks = append(r.Hooks, hook.Analyzer{AnalyzeStatus: func(_ context.Context, partition artifact.State) error {
			statuses = append(statuses, partition.Status)
			return nil
		}})
		r.On(et.Run, et.AnyRecord, nil, et.Fail(et.Bad))
		e := r.Run()
		et.Ended(t, e, job.Completed)
		et.Equal(t, "statuses", statuses, []string{"COMPLETED", "PARKED", "COMPLETED"})

		r.On(et.Run, et.AnyRecord, et.Fail(et.Bad))
		for _, parked := range []int{1, 0} {
			e = r.Rerun()
			et.Ended(t, e, job.Completed)
			et.Equal(t, "runs and parked", []int{r.Calls(et.Run), e.Steps[0].Lanes.Parked}, []int{1, parked})
		}
	})
}
