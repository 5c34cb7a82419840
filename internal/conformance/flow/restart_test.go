package flow_test

import (
	"context"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/operator"
)

func TestR36OnlyTheLatestFailedOrStoppedExecutionRestarts(t *testing.T) {
	t.Parallel()
	s := jsr(t, oneStep).script("a", hangs, fails)
	first := s.stop(s.Start(), "a").is(job.Stopped, "a")
	second := first.restart().is(job.Failed, "a")
	first.refusesRestart(operator.ErrNotMostRecent, "")
	third := second.restart().is(job.Completed, "a")
	third.refusesRestart(operator.ErrAlreadyComplete, "")
	equal(t, "instances", []int64{second.Instance, third.Instance}, []int64{first.Instance, first.Instance})

	s.Write("job", strings.Replace(jsrText(oneStep), "<job ", `<job restartable="false" `, 1))
	s.script("a", fails).run().is(job.Failed, "a").refusesRestart(operator.ErrRestart, "not restartable")
}

func TestR37ARestartHasOnlyItsOwnParameters(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="#{jobParameters['to']}"><work/><stop on="#{jobParameters['on']}"/></step>
		<step id="b" start-limit="#{jobParameters['limit']}">`+says("#{jobParameters['word']}")+`</step>`+steps("c"))
	s.script("b", fails).run("on=*", "to=c", "word=old").is(job.Stopped, "a").
		restart("to=b", "word=new", "limit=1").is(job.Failed, "b=new").
		restart("to=b", "limit=2").is(job.Completed, "b")

	// Unlike the standard, Millrace does not apply a checkpoint to another input or output.
	s = jsr(t, `<step id="a">`+copies(`item-count="#{jobParameters['size']}"`)+`</step>`)
	s.Write("in.csv", "n\n1\n2\n")
	half := s.script("#2", fails).run("size=1").is(job.Failed, "#1", "#2")
	half.refusesRestart(operator.ErrRestart, "its reader has changed", "input=other.csv")
	half.refusesRestart(operator.ErrRestart, "its writer has changed", "output=other.csv")
	half.restart("size=5").is(job.Completed, "#2")
}

func TestR38ARestartWalksFromTheFirstElementAndResumesSteps(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a"><work/><next on="*" to="b"/></step><step id="b">`+copies(`item-count="1"`)+`</step>`)
	s.Write("in.csv", "n\n1\n2\n3\n")
	s.script("a", fails).script("#2", fails)
	s.run().is(job.Failed, "a", "#1", "#2").restart().is(job.Completed, "a", "#2", "#3")
	equal(t, "output", s.read("out.csv"), "n\n1\n2\n3\n")

	// A batchlet's return is its checkpoint, so a later failure does not repeat its work.
	s = jsr(t, `<step id="a">`+heard+`<work/></step>`).script("a", exits("A")).script("afterStep", fails)
	s.run().is(job.Failed, "beforeStep", "a", "afterStep").restart().is(job.Completed, "beforeStep", "afterStep").step("a", job.Completed, "A")
}

func TestR39StopNamesWhereOneRestartBegins(t *testing.T) {
	t.Parallel()
	for _, x := range []string{
		`<step id="x" next="c">` + says("b") + `</step>`,
		`<flow id="x" next="c">` + steps("b") + `</flow>`,
		`<split id="x" next="c"><flow id="f">` + steps("b") + `</flow></split>`,
	} {
		s := jsr(t, `<step id="a" allow-start-if-complete="true"><work/><stop on="*" restart="x"/></step>`+x+steps("c")).script("c", fails)
		inner := "b"
		if strings.HasPrefix(x, "<step") {
			inner = "x=b"
		}
		s.run().is(job.Stopped, "a").
			restart().is(job.Failed, inner, "c").
			restart().is(job.Stopped, "a").
			restart().is(job.Completed, "c")
	}
	jsr(t, oneStep).refuses(jsrText(`<flow id="f"><step id="a"><work/><stop on="*" restart="a"/></step></flow>`), `no item "a"`)
}

func TestR40ACompletedStepIsPassedOverWithItsExitStatus(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a"><work/><fail on="#{jobParameters['fail']}"/><stop on="#{jobParameters['stop']}"/><next on="A" to="b"/></step>`+steps("b"))
	o := s.script("a", exits("A")).run("fail=A").is(job.Failed, "a").restart("fail=A").is(job.Failed)
	equal(t, "step executions", len(o.Ran), 0)
	o.restart("stop=A").is(job.Stopped).restart("stop=A").is(job.Stopped).restart().is(job.Completed, "b")
}

func TestR41AllowStartIfCompleteRunsAStepAfresh(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="b" allow-start-if-complete="true">`+copies(`item-count="1"`)+`</step>
		<step id="b" allow-start-if-complete="true"><work/><stop on="OLD"/></step>`)
	s.Write("in.csv", "n\n1\n2\n")
	o := s.script("b", exits("OLD")).run().is(job.Stopped, "#1", "#2", "b").restart().is(job.Completed, "#1", "#2", "b")
	equal(t, "written", o.Step("a").Metrics().Write, 2)
	equal(t, "output", s.read("out.csv"), "n\n1\n2\n")
}

func TestR42StartLimitCountsRealStartsInTheInstance(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="b" start-limit="1"><work/></step>
		<step id="b" next="c" start-limit="0" allow-start-if-complete="true"><work/></step>
		<step id="c" start-limit="2"><work/><end on="COMPLETED"/></step>`)
	o := s.script("c", fails, s.crashes).run().is(job.Failed, "a", "b", "c").
		restart().is(job.Failed, "b", "c").
		restart().is(job.Failed, "b").because("start-limit")
	equal(t, "step executions", len(o.Ran), 1)
	s.run().is(job.Completed, "a", "b", "c")
}

func TestR43DecidersRunAgainOnEachStepsLatestExecution(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<split id="s" next="d">
			<flow id="f">`+steps("a")+`</flow>
			<flow id="g"><step id="b" next="c"><work/></step><step id="c" allow-start-if-complete="true"><work/></step></flow>
		</split><decision id="d" ref="judge"><stop on="WAIT"/></decision>`)
	s.script("a", exits("OLD")).script("c", exits("OLD"), exits("NEW")).script("judge", exits("WAIT"))
	s.run().isInAnyOrder(job.Stopped, "a", "b", "c", "judge(a:OLD c:OLD)").restart().is(job.Completed, "c", "judge(a:OLD c:NEW)")
}

func TestR44AnInstanceRunsOnceAtATimeAndSurvivesACrash(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="b"><work/></step>`+steps("b"))
	s.script("b", act(func(ctx context.Context) (string, error) {
		_, err := s.Operator.Restart(ctx, artifact.JobOf(ctx).State().ID, nil)
		refused(t, err, operator.ErrRestart, "is running")
		return s.crashes(ctx)
	}), fails)
	crashed := s.run().is(job.Failed, "a", "b").because("died").exit("FAILED").step("b", job.Failed, "FAILED")

	// The winner fails at once, which must not give a loser its turn.
	started := make(chan int64)
	for range 4 {
		go func() {
			id, err := s.Operator.Restart(s.Ctx, crashed.ID, nil)
			if err != nil {
				refused(t, err, operator.ErrNotMostRecent, "")
			}
			started <- id
		}()
	}
	winner := max(<-started, <-started, <-started, <-started)
	outcome{s.Wait(winner), s}.is(job.Failed, "b").restart().is(job.Completed, "b")
}
