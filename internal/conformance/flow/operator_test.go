package flow_test

import (
	"testing"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/operator"
)

const unknownID = 1 << 40

func errorOf[T any](_ T, err error) error { return err }

func TestR85StartAlwaysMakesAnInstanceAndDoesNotWait(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="b"><work/></step>`+steps("b"))
	s.script("a", s.awaits("released"), s.awaits("released"))
	ids := []int64{s.Start("p=1"), s.Start("p=1")}
	s.trace.Add("released")
	instances, stepIDs := map[int64]bool{}, map[int64]bool{}
	for _, id := range append(ids, s.Start("p=1")) {
		e := s.Wait(id).Want(job.Completed)
		instances[e.Instance], stepIDs[e.Step("a").ID()], stepIDs[e.Step("b").ID()] = true, true, true
	}
	equal(t, "distinct instances and step executions", []int{len(instances), len(stepIDs)}, []int{3, 6})
}

func TestR86RestartErrors(t *testing.T) {
	t.Parallel()
	s := jsr(t, oneStep).script("a", fails, nil, hangs)
	refused(t, errorOf(s.Operator.Restart(s.Ctx, unknownID, nil)), operator.ErrNoSuchExecution, "")
	first := s.run().is(job.Failed, "a")
	first.restart().is(job.Completed, "a").refusesRestart(operator.ErrAlreadyComplete, "")
	first.refusesRestart(operator.ErrNotMostRecent, "")

	id := s.Start()
	refused(t, errorOf(s.Operator.Restart(s.Ctx, id, nil)), operator.ErrRestart, "is running")
	stopped := s.stop(id, "a")
	equal(t, "abandon", s.Operator.Abandon(s.Ctx, id), nil)
	stopped.refusesRestart(operator.ErrRestart, "abandoned")
}

func TestR87AbandonIsForEndedExecutionsAndStopForRunningOnes(t *testing.T) {
	t.Parallel()
	s := jsr(t, oneStep).script("a", nil, fails, fails, hangs)
	completed, failed := s.run().is(job.Completed, "a"), s.run().is(job.Failed, "a")
	id := must(s.Operator.Restart(s.Ctx, s.run().is(job.Failed, "a").ID, nil))
	refused(t, s.Operator.Abandon(s.Ctx, id), operator.ErrRunning, "")

	for _, o := range []outcome{completed, failed, s.stop(id, "a")} {
		refused(t, s.Operator.Stop(s.Ctx, o.ID), operator.ErrNotRunning, "")
		equal(t, "abandon", s.Operator.Abandon(s.Ctx, o.ID), nil)
		equal(t, "exit status", s.Wait(o.ID).Want(job.Abandoned).ExitStatus, o.ExitStatus)
		o.refusesRestart(operator.ErrRestart, "abandoned")
	}
}

func TestR88QueriesKnowWhatDoesNotExist(t *testing.T) {
	t.Parallel()
	s := jsr(t, oneStep).script("a", fails, nil, nil, hangs)
	o, ctx := s.Operator, s.Ctx
	first := s.run()
	again, second := first.restart(), s.run().is(job.Completed, "a", "a", "a")
	equal(t, "running", must(o.RunningExecutions(ctx, "job")), nil)
	running := s.Start()
	equal(t, "running", must(o.RunningExecutions(ctx, "job")), []int64{running})
	equal(t, "count", must(o.InstanceCount(ctx, "job")), 3)
	equal(t, "newest", must(o.Instances(ctx, "job", 0, 1)), []job.Instance{must(o.Instance(ctx, running))})
	equal(t, "older", must(o.Instances(ctx, "job", 1, 9)), []job.Instance{{ID: second.Instance, Job: "job"}, {ID: first.Instance, Job: "job"}})
	equal(t, "beyond", must(o.Instances(ctx, "job", 3, 9)), nil)
	all := must(o.Executions(ctx, first.Instance))
	equal(t, "executions", []int64{int64(len(all)), all[0].ID, all[1].ID}, []int64{2, again.ID, first.ID})

	for kind, errs := range map[error][]error{
		operator.ErrNoSuchJob:      {errorOf(o.InstanceCount(ctx, "x")), errorOf(o.Instances(ctx, "x", 0, 1)), errorOf(o.RunningExecutions(ctx, "x"))},
		operator.ErrNoSuchInstance: {errorOf(o.Executions(ctx, unknownID)), errorOf(o.Executions(ctx, 0))},
		operator.ErrNoSuchExecution: {
			errorOf(o.Execution(ctx, unknownID)), errorOf(o.Instance(ctx, unknownID)), errorOf(o.Parameters(ctx, unknownID)),
			errorOf(o.StepExecutions(ctx, unknownID)), errorOf(o.Wait(ctx, unknownID)), o.Stop(ctx, unknownID), o.Abandon(ctx, unknownID),
		},
	} {
		for _, err := range errs {
			refused(t, err, kind, "")
		}
	}
}

func TestR89AnExecutionHasItsOwnParametersAndSteps(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<flow id="f" next="s">`+oneStep+`</flow>
		<split id="s" next="d"><flow id="g">`+steps("b")+`</flow><flow id="h">`+steps("c")+`</flow></split>`+steps("d"))
	first := s.script("c", fails).run("p=1", "empty=")
	second := first.restart("q=2")
	equal(t, "parameters", must(s.Operator.Parameters(s.Ctx, first.ID)), map[string]string{"p": "1", "empty": ""})
	equal(t, "parameters", must(s.Operator.Parameters(s.Ctx, second.ID)), map[string]string{"q": "2"})
	for id, want := range map[int64]map[string]job.Status{
		first.ID:  {"a": job.Completed, "b": job.Completed, "c": job.Failed},
		second.ID: {"c": job.Completed, "d": job.Completed},
	} {
		got := map[string]job.Status{}
		for _, step := range must(s.Operator.StepExecutions(s.Ctx, id)) {
			got[step.Name] += step.Status
		}
		equal(t, "steps", got, want)
	}
}

func TestCloseStopsTheOperatorsJobsAndStartsNoMore(t *testing.T) {
	t.Parallel()
	s := jsr(t, oneStep).script("a", hangs)
	id := s.Start()
	s.trace.Await(t, "a")
	s.Operator.Close()
	equal(t, "status", must(s.Operator.Execution(s.Ctx, id)).Status, job.Stopped)
	s.refuses(jsrText(oneStep), "closed")
}

func TestAnotherOperatorStopsAJobAndWaitsForIt(t *testing.T) {
	t.Parallel()
	s := jsr(t, oneStep).script("a", hangs)
	other, id := operator.New(s.Repository, s.Library), s.Start()
	defer other.Close()
	equal(t, "stop", other.Stop(s.Ctx, id), nil)
	equal(t, "status", must(other.Wait(s.Ctx, id)).Status, job.Stopped)
}
