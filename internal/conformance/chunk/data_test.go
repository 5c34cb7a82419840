package chunk_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
)

func TestR81EightCountersAreVisibleInAfterStep(t *testing.T) {
	test(t, func(f *fixture) {
		for _, call := range []string{"read 1", "process 2", "process 3", "write 4", "write 5", "write 6"} {
			f.always(call, fail(bad))
		}
		f.on("process 7", filter)
		f.on("write 9", fail(busy))
		f.on("afterStep", f.see(func(step *artifact.Context) any { return step.State().Metrics }))
		s := f.run(step(transactional(chunk(12, `item-count="3"`, skippable("bad"), retryable("busy")))), job.Completed)
		want := artifact.Metrics{Read: 11, Write: 5, Filter: 1, Commit: 5, Rollback: 1, ReadSkips: 1, ProcessSkips: 2, WriteSkips: 3}
		equal(f, "metrics", s.Metrics(), want)
		f.want("saw", fmt.Sprint("saw ", want))
	})
}

func TestR82CountersCoverTheCommitsOfOneExecutionInAllPartitions(t *testing.T) {
	test(t, func(f *fixture) {
		failed := f.failHalfway()
		equal(f, "metrics", failed.Metrics(), artifact.Metrics{Read: 3, Write: 3, Commit: 4, Rollback: 1})
		equal(f, "metrics of the restart", f.restart(failed, job.Completed).Metrics(), artifact.Metrics{Read: 1, Write: 1, Commit: 2})
	})
}

func TestR83PersistentDataIsSavedAfterTheStepAndHandedBack(t *testing.T) {
	test(t, func(f *fixture) {
		for _, work := range []string{chunk(2, `item-count="1"`), transactional(chunk(2, `item-count="1"`))} {
			f.on("read 1", note("early"))
			f.on("write 2", fail(busy))
			f.on("afterStep", note("late"))
			failed := f.run(step(work), job.Failed)
			equal(f, "data", noted(failed.Data), "late")
			f.on("beforeStep", f.seeNote())
			f.on("read 2", f.seeNote())
			f.restart(failed, job.Completed)
			f.want("saw", "saw late, saw late")
		}

		f.on("beforeStep", note("the parent's"))
		f.on("run@a", note("a partition's"))
		equal(f, "data", noted(f.run(step(batchlet, mapped("a")), job.Completed).Data), "the parent's")
	})
}

func TestR84TransientDataLivesAsLongAsItsContext(t *testing.T) {
	test(t, func(f *fixture) {
		look := do(func(ctx context.Context) {
			f.trace.Add("saw %v %v", artifact.JobOf(ctx).Transient(), artifact.StepOf(ctx).Transient())
		})
		f.on("run", do(func(ctx context.Context) {
			artifact.JobOf(ctx).SetTransient("job")
			artifact.StepOf(ctx).SetTransient("step")
		}), fail(busy))
		f.always("afterStep", look)
		f.on("decide", look)
		failed := f.run(`<step id="first" next="decision">`+jobListener+batchlet+`</step>`+
			`<decision id="decision" ref="decider"><next on="*" to="step"/></decision>`+step(batchlet), job.Failed)
		f.want("saw", "saw job step, saw job <nil>, saw job <nil>")
		f.on("run", look)
		f.restart(failed, job.Completed)
		f.want("saw", "saw <nil> <nil>")
	})
}
