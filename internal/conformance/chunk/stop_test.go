package chunk_test

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/millrace/millrace/core/job"
)

func TestR68AJobIsStoppingUntilItsArtifactsReturn(t *testing.T) {
	test(t, func(f *fixture) {
		release := make(chan struct{})
		f.on("run", do(func(context.Context) { <-release }))
		id := f.start(`<step id="step" next="later">` + batchlet + `</step><step id="later">` + batchlet + `</step>`)
		f.trace.Await(f.t, "run")
		stopErr := f.Operator.Stop(f.Ctx, id)
		time.Sleep(20 * time.Second) // longer than any grace
		e, err := f.Operator.Execution(f.Ctx, id)
		steps, stepsErr := f.Operator.StepExecutions(f.Ctx, id)
		close(release)
		if err := cmp.Or(stopErr, err, stepsErr); err != nil {
			f.t.Fatal(err)
		}
		equal(f, "the job's status", e.Status, job.Stopping)
		equal(f, "the step's status", steps[0].Status, job.Stopping)
		equal(f, "the step's last status", f.wait(id, job.Stopped).Status, job.Stopped)
		f.want("run", "run")
	})
}

func TestR69ABatchletIsToldToStopAndRunsAgain(t *testing.T) {
	test(t, func(f *fixture) {
		for _, name := range []string{"@a", "@b"} {
			f.on("run"+name, do(func(context.Context) { f.trace.Await(f.t, "stop"+name) }))
		}
		id := f.start(step(batchlet, mapped("abc", "threads", "2")))
		f.trace.Await(f.t, "run@a")
		f.trace.Await(f.t, "run@b")
		equal(f, "stop", f.Operator.Stop(f.Ctx, id), nil)
		stopped := f.wait(id, job.Stopped)
		f.wantSorted("run stop", "run@a, run@b, stop@a, stop@b")
		f.restart(stopped, job.Completed)
		f.wantSorted("run stop", "run@a, run@b, run@c")
	})
}

func TestR70AStoppedStepWritesWhatItHasRead(t *testing.T) {
	test(t, func(f *fixture) {
		for _, size := range []string{chunk(4, `item-count="2"`), chunk(4, `checkpoint-policy="custom"`, algorithm)} {
			f.on("read 3", f.stop)
			f.on("write 3", take(4*time.Second))
			stopped := f.run(step(size), job.Stopped)
			f.want("read afterWrite chunkError", "read 1, read 2, afterWrite [1 2], read 3, afterWrite [3]")
			f.restart(stopped, job.Completed)
			f.want("openReader write", "openReader 3, write [4]")
		}

		// Ours: a chunk that needs more than five seconds is rolled back.
		f.on("read 1", f.stop)
		f.on("write 1", take(6*time.Second))
		stopped := f.run(step(transactional(chunk(2, ""))), job.Stopped)
		f.want("commit rollback", "rollback")
		f.restart(stopped, job.Completed)
		f.want("write", "write [1 2]")
	})
}
