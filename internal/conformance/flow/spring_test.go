package flow_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/conformance"
)

// spring stages a Spring Batch job's content and what stands beside that job.
// <work/> is short for that tasklet.
func spring(t *testing.T, inner string, beside ...string) *stage {
	return document(t, springText(inner, beside...))
}

func springText(inner string, beside ...string) string {
	return strings.ReplaceAll(`<b:beans xmlns="http://www.springframework.org/schema/batch" xmlns:b="http://www.springframework.org/schema/beans">
		<job id="job">`+inner+`</job>`+strings.Join(beside, "")+`</b:beans>`, "<work/>", `<tasklet ref="work"/>`)
}

func TestSpringAnInstanceIsItsParameters(t *testing.T) {
	t.Parallel()
	s := spring(t, `<step id="a" next="b"><work/></step>`+steps("b")).script("b", fails)
	launch := func(parameter string) (job.Execution, error) {
		return (&job.Operator{Repository: s.Repository}).Run(s.Ctx, must(s.Library.Load(s.Ctx, "job", conformance.Parameters(parameter))))
	}
	monday, tuesday, again := must(launch("day=1")), must(launch("day=2")), must(launch("day=1"))
	s.trace.Want(t, "a", "b", "a", "b", "b")
	equal(t, "is Monday's instance", []bool{tuesday.Instance == monday.Instance, again.Instance == monday.Instance}, []bool{false, true})
	_, isRefusal := errors.AsType[*job.RefusedError](errorOf(launch("day=1")))
	equal(t, "a complete instance is refused", isRefusal, true)
}

func TestSpringExitStatusesMergeBySeverity(t *testing.T) {
	t.Parallel()
	s := spring(t, `<step id="a"><work/><end on="E" exit-code="EARLY"/><fail on="F" exit-code="COMPLETED BADLY"/><end on="*"/></step>`)
	for _, c := range []struct {
		act       act
		status    job.Status
		exit      string
		jobStatus job.Status
		jobExit   string
	}{
		{exits("NOOP"), job.Completed, "NOOP", job.Completed, "COMPLETED"},
		{exits("EXECUTING"), job.Completed, "COMPLETED", job.Completed, "COMPLETED"},
		{exits("COMPLETED WITH SKIPS"), job.Completed, "COMPLETED WITH SKIPS", job.Completed, "COMPLETED"},
		{sets(artifact.StepOf, "NOOP").then(fails), job.Failed, "FAILED", job.Completed, "COMPLETED"},
		{sets(artifact.StepOf, "E").then(fails), job.Failed, "E", job.Completed, "EARLY"},
		{exits("F"), job.Completed, "F", job.Failed, "FAILED"},
	} {
		s.script("a", c.act).run().is(c.jobStatus, "a").exit(c.jobExit).step("a", c.status, c.exit)
	}
}

func TestSpringADeciderDoesNotSetTheJobsExitStatus(t *testing.T) {
	t.Parallel()
	s := spring(t, `<decision id="d" decider="judge"><next on="GO" to="a"/></decision>`+oneStep)
	s.script("judge", exits("GO")).run().is(job.Completed, "judge()", "a").exit("COMPLETED")
}

func TestSpringTheMostSpecificPatternWins(t *testing.T) {
	t.Parallel()
	var transitions string
	for _, on := range []string{"*", "*O*", "FO*", "???", "FO?", "FOO"} {
		transitions += `<end on="` + on + `" exit-code="by ` + on + `"/>`
	}
	s := spring(t, `<step id="a"><work/>`+transitions+`</step>`)
	for exit, on := range map[string]string{"FOO": "FOO", "FOX": "FO?", "BOX": "???", "FOUR": "FO*", "HOUR": "*O*", "X": "*"} {
		s.script("a", exits(exit)).run().exit("by " + on)
	}
}

func TestSpringAnUnmatchedExitStatusFailsTheJob(t *testing.T) {
	t.Parallel()
	s := spring(t, `<flow id="f" parent="inner"><end on="*"/></flow>`, `<flow id="inner"><step id="a"><work/><end on="A"/></step></flow>`)
	s.script("a", exits("B"), fails)
	s.run().is(job.Failed, "a").because("none of its transitions").step("a", job.Completed, "B")
	s.run().is(job.Failed, "a").because(errScripted.Error())
	s.refuses(springText(`<step id="a" next="b"><work/><end on="A"/></step>`+steps("b")), "cannot be combined")
}

func TestSpringTheExitStatusFailedFailsAJobWithoutTransitions(t *testing.T) {
	t.Parallel()
	s := spring(t, `<step id="a" next="b"><work/></step>`+steps("b")).script("a", exits("FAILED"), exits("ODD"))
	s.run().is(job.Failed, "a").step("a", job.Completed, "FAILED")
	s.run().is(job.Completed, "a", "b")
}

func TestSpringAFailedStepThatTheFlowPassesIsAbandoned(t *testing.T) {
	t.Parallel()
	const recovers = `<next on="FAILED" to="mend"/><end on="*"/>`
	for _, s := range []*stage{
		spring(t, `<step id="a"><work/>`+recovers+`</step>`+steps("mend")),
		spring(t, `<flow id="f" parent="inner">`+recovers+`</flow>`+steps("mend"), `<flow id="inner"><step id="a" next="b"><work/></step>`+steps("b")+`</flow>`),
	} {
		s.script("a", fails).script("mend", fails)
		s.run().is(job.Failed, "a", "mend").step("a", job.Abandoned, "FAILED").restart().is(job.Completed, "mend")
	}
}

func TestSpringEndAndFailEndOnlyTheirFlow(t *testing.T) {
	t.Parallel()
	s := spring(t, `<flow id="f" parent="inner"><next on="COMPLETED" to="c"/><next on="FAILED" to="mend"/></flow>`+steps("c", "mend"),
		`<flow id="inner"><step id="a"><work/><end on="E" exit-code="EARLY"/><fail on="F"/><stop on="S" restart="c"/><next on="*" to="b"/></step>`+steps("b")+`</flow>`)
	s.script("a", exits("E"), exits("F"), exits("S")).script("b", exits("ODD"))
	s.run().is(job.Completed, "a", "c").exit("EARLY")
	s.run().is(job.Completed, "a", "mend").step("a", job.Completed, "F")
	s.run().is(job.Stopped, "a").restart().is(job.Completed, "c")
	s.run().is(job.Completed, "a", "b", "c").exit("COMPLETED")
}

func TestSpringASplitEndsAsItsGravestFlow(t *testing.T) {
	t.Parallel()
	s := spring(t, `<split id="s">
			<flow><step id="a"><work/><end on="E" exit-code="EARLY"/><fail on="F"/><end on="*"/></step></flow>
			<flow>`+steps("b")+`</flow>
			<next on="COMPLETED" to="c"/><next on="FAILED" to="mend"/>
		</split>`+steps("c", "mend"))
	s.script("a", exits("E"), exits("F"), exits("E")).script("b", nil, nil, fails)
	s.run().isInAnyOrder(job.Completed, "a", "b", "c").exit("EARLY")
	s.run().isInAnyOrder(job.Completed, "a", "b", "mend")
	s.run().isInAnyOrder(job.Completed, "a", "b", "mend")
}

// loop runs a, b and c for as long as the decider says MORE, and then y and z.
const loop = `<step id="a" next="b"><work/></step><step id="b" next="c"><work/></step><step id="c" next="d"><work/></step>
	<decision id="d" decider="judge"><next on="MORE" to="a"/><next on="*" to="y"/></decision>
	<step id="y" next="z"><work/></step><step id="z"><work/></step>`

const judged = "judge(c:COMPLETED)"

func TestSpringARestartInMidLoopFinishesTheLap(t *testing.T) {
	t.Parallel()
	lap := []string{"a", "b", "c", judged, "y", "z"}
	for at, step := range lap[:3] {
		s := spring(t, loop)
		for _, mishap := range []act{fails, s.crashes} {
			o := s.script("judge", exits("MORE")).script(step, nil, mishap).run()
			o.is(job.Failed, append(lap[:4:4], lap[:at+1]...)...).restart().is(job.Completed, lap[at:]...)
		}
	}
}

func TestSpringALoopThatTurnsAgainLeavesLaterStepsComplete(t *testing.T) {
	t.Parallel()
	s := spring(t, loop).script("judge", nil, exits("MORE")).script("z", fails)
	s.run().is(job.Failed, "a", "b", "c", judged, "y", "z").restart().is(job.Completed, judged, "a", "b", "c", judged, "z")
}

func TestSpringALoopRetriesAStepUpToItsStartLimit(t *testing.T) {
	t.Parallel()
	s := spring(t, `<step id="a"><tasklet ref="work" start-limit="3"/><next on="FAILED" to="a"/><end on="*"/></step>`)
	s.script("a", fails, fails).run().is(job.Completed, "a", "a", "a")
	s.script("a", fails, fails, fails).run().is(job.Failed, "a", "a", "a").because("start-limit")
}

func TestSpringAChunkStepInALoopKeepsItsCountsAndRejects(t *testing.T) {
	t.Parallel()
	s := spring(t, `<step id="pick"><work/><next on="*" to="copy"/><end on="NONE"/></step>
		<step id="copy" next="pick"><tasklet><chunk reader="in" processor="note" writer="out" commit-interval="1" skip-limit="9">
			<skippable-exception-classes><include class="parse"/></skippable-exception-classes>
		</chunk></tasklet></step>`,
		`<b:bean id="in" class="csv"><b:property name="path" value="#{jobExecutionContext['file']}.csv"/></b:bean>`,
		`<b:bean id="out" class="csv"><b:property name="path" value="#{jobExecutionContext['file']}.out"/></b:bean>`)
	s.Write("x.csv", "n\n1\nbad,x\n")
	s.Write("y.csv", "n\n2\nbad,y\n3\n4\n")
	s.Write("z.csv", "n\n5\n")
	s.script("pick", stores("file", "x"), stores("file", "y"), stores("file", "z"), exits("NONE")).script("#3", fails).script("#4", s.crashes)
	o := s.run().is(job.Failed, "pick", "#1", "pick", "#2", "#3").
		restart().is(job.Failed, "#3", "#4").
		restart()
	o.Want(job.Completed)

	equal(t, "output", s.read("x.out")+s.read("y.out")+s.read("z.out"), "n\n1\nn\n2\n3\n4\nn\n5\n")
	counts := o.Counts()
	equal(t, "read, written and skipped", []int64{counts.Read, counts.Written, counts.Skipped()}, []int64{7, 5, 2})
	equal(t, "written in the last lap", o.Step("copy").Metrics().Write, 1)
	var rejects []string
	for reject, err := range must((&job.Operator{Repository: s.Repository}).Backlog(s.Ctx, o.Instance, "copy")).Rejects(s.Ctx) {
		rejects = append(rejects, strings.TrimSpace(string(must(reject, err).Origin.Raw)))
	}
	equal(t, "rejects", rejects, []string{"bad,x", "bad,y"})
}

func TestSpringAStopEndsALoopOfDecisions(t *testing.T) {
	t.Parallel()
	s := spring(t, `<decision id="d" decider="judge"><next on="*" to="d"/></decision>`)
	s.script("judge", nil, does(func(context.Context) { s.trace.Add("looped") }))
	s.stop(s.Start(), "looped").Want(job.Stopped)
}
