package partition_test

import (
	"testing"
	"time"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
)

func TestASuspensionStartsNoFurtherBatchlet(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input = "......"
		r.Batchlet()
		r.Partition(3, handler.Local{}).ThrottleLimit = 1
		var before int
		r.On(et.Run, et.AnyRecord, r.Suspend(time.Second, func(job.Execution) { before = r.Calls(et.Run) }))
		et.Ended(t, r.Run(), job.Completed)
		et.Equal(t, "runs before the suspension, and in all", []int{before, r.Calls(et.Run)}, []int{1, 3})
	})
}
