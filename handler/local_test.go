package handler_test

import (
	"testing"
	"time"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/handler"
	"github.com/millrace/millrace/internal/enginetest"
)

func TestLocalRunsSlicesSideBySideInTheMaster(t *testing.T) {
	enginetest.With(t, func(t *testing.T, r *enginetest.Rig) {
		r.Target, r.Input = enginetest.File, ".w..p."
		r.Partition(2, handler.Local{})
		r.On(enginetest.Process, 0, enginetest.Delay(2*time.Second))
		r.On(enginetest.Process, 3, enginetest.Delay(time.Second))
		start := time.Now()
		e := r.Run()
		r.Exact(e)

		runs, err := r.Store.Runs(t.Context(), e.Instance, r.Step.Name())
		enginetest.Must(t, err)
		done := job.Outcome{Status: job.Completed}
		enginetest.Equal(t, "runs", runs, []job.Run{
			{Lane: 0, Partition: "partition0", Execution: e.ID, Number: 1, Started: start, Ended: start.Add(2 * time.Second), Outcome: done},
			{Lane: 1, Partition: "partition1", Execution: e.ID, Number: 1, Started: start, Ended: start.Add(time.Second), Outcome: done},
		})
	})
}
