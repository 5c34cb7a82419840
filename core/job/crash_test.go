package job_test

import (
	"testing"

	"github.com/millrace/millrace/core/job"
	et "github.com/millrace/millrace/internal/enginetest"
)

func TestAKillAtAnyPointLosesNothing(t *testing.T) {
	for _, target := range et.Targets {
		et.Sweep(t, string(target), func(_ *testing.T, r *et.Rig, strike func(et.Action)) {
			r.Target, r.Input, r.Step.Template.Skip.Limit = target, ".w.p", 2
			strike(r.Kill)
			r.Exact(et.Finish(r.Run))
		})
	}
}

func TestAStopAtAnyPointEndsStoppedOrCompleted(t *testing.T) {
	et.Sweep(t, "table", func(t *testing.T, r *et.Rig, strike func(et.Action)) {
		r.Input, r.Step.Template.Skip.Limit = ".w.p", 2
		strike(r.Stop)
		e := r.Run()
		if e.Status != job.Completed {
			et.Ended(t, e, job.Stopped)
			et.Equal(t, "rows", int64(len(r.Output())), e.Counts().Written)
			e = r.Run()
		}
		r.Exact(e)
	})
}
