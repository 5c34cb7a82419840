package chunk_test

import (
	"context"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
)

const jobListener = `<listeners><listener ref="listener"/></listeners>`

func TestR63AListenerGetsTheCallsOfItsPlace(t *testing.T) {
	test(t, func(f *fixture) {
		const some = "beforeJob beforeStep beforeChunk afterRead afterProcess afterWrite"
		f.run(step(chunk(1, "")), job.Completed)
		f.want(some, "beforeStep, beforeChunk, afterRead 1, afterRead <nil>, afterProcess 1 1, afterWrite [1]")
		f.run(jobListener+`<step id="step">`+chunk(1, "")+`</step>`, job.Completed)
		f.want(some, "beforeJob")
		f.run(step(batchlet), job.Completed)
		equal(f, "a batchlet's calls", strings.Join(f.calls, ", "), "beforeStep, run, afterStep")
	})
}

// The error may have come from another process, so it is known by its class and text.
func TestR64AfterCallsFollowAFailureAndSeeIt(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("process 1", fail(worse))
		f.on("afterStep", do(func(ctx context.Context) {
			step := artifact.StepOf(ctx)
			step.SetExitStatus(step.State().Status + " " + fault.ClassOf(step.Err()).Name() + ", " + step.Err().Error())
		}))
		f.on("afterJob", do(func(ctx context.Context) { artifact.JobOf(ctx).SetExitStatus("late") }))
		s := f.run(jobListener+step(chunk(1, "")), job.Failed)
		f.want("beforeJob beforeStep openReader closeReader afterStep afterJob", "beforeJob, beforeStep, openReader 0, closeReader, afterStep, afterJob")
		equal(f, "the step's exit status", s.ExitStatus, "FAILED worse, record 1: worse")
		equal(f, "the job's exit status", s.job.ExitStatus, "late")

		f.on("process 1", fail(worse))
		f.on("chunkError worse", fail(busy))
		equal(f, "reason", f.run(step(chunk(1, "")), job.Failed).ReasonText, "chunkError: busy (it was told of this error: record 1: worse)")
	})
}

// Ours: the calls of one phase come together, and those of reads after the reading.
func TestR65EachCallHasABeforeAndAnAfterOrAnError(t *testing.T) {
	test(t, func(f *fixture) {
		lists := skippable("bad") + retryable("busy")
		f.on("read 2", fail(busy), fail(bad))
		f.run(step(chunk(2, "", lists)), job.Completed)
		f.want("read beforeRead afterRead readError retryRead skipRead",
			"read 1, read 2, beforeRead, afterRead 1, beforeRead, readError busy, retryRead busy",
			"read 1, read 2, read end, beforeRead, afterRead 1, beforeRead, readError bad, beforeRead, afterRead <nil>, skipRead bad")

		f.on("process 2", fail(busy), fail(bad))
		f.run(step(chunk(2, "", lists)), job.Completed)
		f.want("process beforeProcess afterProcess processError retryProcess skipProcess",
			"beforeProcess 1, beforeProcess 2, process 1, process 2, afterProcess 1 1, processError 2 busy, retryProcess 2 busy",
			"beforeProcess 2, process 2, processError 2 bad, skipProcess 2 bad")

		f.on("write 1", fail(busy), fail(bad))
		f.run(step(chunk(2, `item-count="1"`, lists)), job.Completed)
		f.want("write beforeWrite afterWrite writeError retryWrite skipWrite",
			"beforeWrite [1], write [1], writeError [1] busy, retryWrite [1] busy",
			"beforeWrite [1], write [1], writeError [1] bad, skipWrite 1 bad", "beforeWrite [2], write [2], afterWrite [2]")
	})
}

func TestR66TheEndAndAFilteredItemAreToldAsNil(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("process 1", filter)
		f.run(step(chunk(2, `item-count="2"`)), job.Completed)
		f.want("afterRead afterProcess", "afterRead 1, afterRead 2, afterProcess 1 <nil>, afterProcess 2 2, afterRead <nil>")
	})
}

func TestR67ChunkCallsComeBeforeTheCommitOrRollback(t *testing.T) {
	test(t, func(f *fixture) {
		for call, want := range map[string]string{
			"write 1":        "beforeChunk, chunkError busy, rollback",
			"afterWrite [1]": "beforeChunk, chunkError busy, rollback",
			"afterChunk":     "beforeChunk, afterChunk, chunkError busy, rollback",
			"commit":         "beforeChunk, afterChunk, commit, chunkError busy",
		} {
			f.on(call, fail(busy))
			s := f.run(step(transactional(chunk(1, ""))), job.Failed)
			f.want("beforeChunk afterChunk chunkError commit rollback", want)
			equal(f, "written after an error in "+call, s.Metrics().Write, 0)
		}
	})
}
