package flow_test

import (
	"context"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
)

const heard = `<listeners><listener ref="hear"/></listeners>`

func TestR23AnExitStatusIsUnsetUntilTheEndNamesTheStatus(t *testing.T) {
	t.Parallel()
	s := jsr(t, oneStep)
	s.script("a", does(func(ctx context.Context) {
		ofJob, ofStep := artifact.JobOf(ctx).State(), artifact.StepOf(ctx).State()
		stored := must(s.Operator.Execution(ctx, ofJob.ID))
		equal(t, "statuses", []string{ofJob.Status, ofStep.Status, string(stored.Status)}, []string{"STARTED", "STARTED", "STARTED"})
		equal(t, "exit statuses", ofJob.ExitStatus+ofStep.ExitStatus+stored.ExitStatus, "")
	}), fails, exits("any text, ü"), hangs)
	s.run().is(job.Completed, "a").exit("COMPLETED").step("a", job.Completed, "COMPLETED")
	s.run().is(job.Failed, "a").exit("FAILED").step("a", job.Failed, "FAILED")
	s.run().is(job.Completed, "a").step("a", job.Completed, "any text, ü")
	s.stop(s.Start(), "a").is(job.Stopped, "a").exit("STOPPED").step("a", job.Stopped, "STOPPED")
}

// stop stops an execution once it has made a call.
func (s *stage) stop(id int64, call string) outcome {
	s.t.Helper()
	s.trace.Await(s.t, call)
	equal(s.t, "stop", s.Operator.Stop(s.Ctx, id), nil)
	return outcome{s.Wait(id), s}
}

func TestR24TheJobsExitStatusIsItsLastWriteAndNoSteps(t *testing.T) {
	t.Parallel()
	s := jsr(t, heard+`<step id="a"><work/><next on="ASK" to="d"/></step>
		<decision id="d" ref="judge"><end on="END" exit-status="ATTRIBUTE"/></decision>`)
	set := sets(artifact.JobOf, "CONTEXT")
	s.script("a", exits("STEP"), set, set.then(exits("ASK")), exits("ASK"), exits("ASK"))
	s.script("judge", exits("DECIDER"), exits("END"), exits("END"))
	for _, exit := range []string{"COMPLETED", "CONTEXT", "DECIDER", "ATTRIBUTE"} {
		s.run().exit(exit)
	}
	s.script("afterJob", sets(artifact.JobOf, "LISTENER")).run().exit("LISTENER")
}

func TestR25ABatchletsResultIsTheExitStatusUnlessTheContextHasOne(t *testing.T) {
	t.Parallel()
	s := jsr(t, oneStep).script("a", exits("FAILED"), nil, sets(artifact.StepOf, "SET").then(exits("RETURNED")), sets(artifact.JobOf, "FAILED"))
	for _, exit := range []string{"FAILED", "COMPLETED", "SET", "COMPLETED"} {
		s.run().is(job.Completed, "a").step("a", job.Completed, exit)
	}
}

func TestR26AnErrorFailsTheStepAndLeavesItsExitStatus(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a">`+heard+`<work/><end on="FAILED"/></step>`)
	for _, part := range []string{"beforeStep", "a", "afterStep"} {
		s.script(part, fails).run().step("a", job.Failed, "FAILED").Want(job.Completed)
		s.script(part, sets(artifact.StepOf, "MINE").then(fails)).run().step("a", job.Failed, "MINE").Want(job.Failed)
	}
}

func TestR27BranchesAndPartitionsHaveContextsOfTheirOwn(t *testing.T) {
	t.Parallel()
	meddles := does(func(ctx context.Context) {
		equal(t, "properties", artifact.JobOf(ctx).Property("j")+artifact.StepOf(ctx).Property("s"), "JS")
		artifact.JobOf(ctx).SetExitStatus("MINE")
		artifact.StepOf(ctx).SetExitStatus("MINE")
	})
	step := `<step id="a">` + props("s=S") + `<work/>`
	for _, c := range []struct{ items, jobExit, stepExit string }{
		{`<flow id="f">` + step + `</step></flow>`, "MINE", "MINE"},
		{`<split id="s"><flow id="f">` + step + `</step></flow></split>`, "COMPLETED", "MINE"},
		{step + `<partition><plan/></partition></step>`, "COMPLETED", "COMPLETED"},
	} {
		jsr(t, props("j=J")+c.items).script("a", meddles).run().is(job.Completed, "a").exit(c.jobExit).step("a", job.Completed, c.stepExit)
	}
}
