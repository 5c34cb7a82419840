package flow_test

import (
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/operator"
)

// steps returns steps that lead nowhere.
func steps(names ...string) (xml string) {
	for _, name := range names {
		xml += `<step id="` + name + `"><work/></step>`
	}
	return xml
}

func TestR07TheFirstElementRunsAndNothingFallsThrough(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="c"><work/></step>`+steps("b", "c", "d"))
	s.run().is(job.Completed, "a", "c")
	s.refuses(jsrText(`<decision id="d" ref="judge"><next on="*" to="a"/></decision>`+oneStep), "cannot start with a decision")
}

func TestR08TheFirstMatchInDocumentOrderWins(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a"><work/><stop on="XY"/><next on="X*" to="b"/><fail on="XZ"/><end on="*"/><next on="Q" to="b"/></step>`+steps("b"))
	s.script("a", exits("XY"), exits("XZ"), exits("Q"))
	s.run().is(job.Stopped, "a")
	s.run().is(job.Completed, "a", "b")
	s.run().is(job.Completed, "a")
}

func TestR09APatternMatchesTheWholeExitStatus(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a"><work/><stop on="#{jobParameters['on']}"/></step>`)
	for _, c := range []struct {
		on, exit string
		matches  bool
	}{
		{"A", "AB", false}, {"B", "AB", false}, {"a", "A", false},
		{"A*", "A", true}, {"A*B", "A/x/B", true},
		{"A?", "A", false}, {"A?", "Aé", true}, {"A?", "ABC", false},
		{"[AB]", "A", false}, {"[AB]", "[AB]", true}, {`\*`, `\x`, true}, {"A.", "AB", false},
	} {
		s.script("a", exits(c.exit))
		equal(t, c.on+" matches "+c.exit, s.run("on="+c.on).Status == job.Stopped, c.matches)
	}
}

func TestR10WithoutAMatchAnErrorFailsAndElseNextIsFollowed(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="f"><work/><end on="DONE"/></step>
		<flow id="f" next="c"><step id="b"><work/><fail on="BAD"/></step></flow>
		<step id="c"><work/><fail on="BAD"/></step>`)
	s.script("a", fails, exits("DONE"))
	s.run().is(job.Failed, "a").because(errScripted.Error())
	s.run().is(job.Completed, "a")
	s.run().is(job.Completed, "a", "b", "c")
}

func TestR11ATransitionElementAbsorbsAFailure(t *testing.T) {
	t.Parallel()
	for transition, calls := range map[string][]string{
		`<next on="FAILED" to="b"/>`: {"a", "b"},
		`<next on="*" to="b"/>`:      {"a", "b"},
		`<end on="*"/>`:              {"a"},
	} {
		s := jsr(t, `<step id="a"><work/>`+transition+`</step>`+steps("b")).script("a", fails)
		s.run().is(job.Completed, calls...).step("a", job.Failed, "FAILED")
	}
	jsr(t, `<step id="a" next="b"><work/></step>`+steps("b")).script("a", fails).run().is(job.Failed, "a")
}

func TestR12EndFailAndStopEndTheJobAndLeaveTheStep(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="b"><work/><end on="E" exit-status="X"/><fail on="F" exit-status="X"/><stop on="S" exit-status="X"/></step>`+steps("b"))
	for exit, status := range map[string]job.Status{"E": job.Completed, "F": job.Failed, "S": job.Stopped} {
		s.script("a", exits(exit)).run().is(status, "a").step("a", job.Completed, exit)
	}
}

func TestR13ExitStatusReplacesTheJobsIfItIsThere(t *testing.T) {
	t.Parallel()
	for element, status := range map[string]job.Status{"end": job.Completed, "fail": job.Failed, "stop": job.Stopped} {
		s := jsr(t, `<step id="a"><work/><`+element+` on="WITH" exit-status="NEW"/><`+element+` on="*"/></step>`)
		s.script("a", sets(artifact.JobOf, "OLD").then(exits("WITH")), sets(artifact.JobOf, "OLD"))
		for _, exit := range []string{"NEW", "OLD", string(status)} {
			s.run().is(status, "a").exit(exit)
		}
	}
}

func TestR14NoElementIsReachedTwice(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a"><work/><stop on="PAUSE" restart="b"/></step>
		<step id="b" next="c"><work/></step>
		<step id="c"><work/><next on="*" to="b"/></step>`)
	// No loop can be reached from the first element, so only the restart meets one.
	s.script("a", exits("PAUSE")).run().is(job.Stopped, "a").restart().is(job.Failed, "b", "c").because("b a second time")

	s = jsr(t, `<step id="a" next="b"><work/></step><step id="b" next="#{jobParameters['then']}"><work/></step>`)
	s.script("b", fails).run().is(job.Failed, "a", "b").refusesRestart(operator.ErrRestart, "a -> b -> a", "then=a")
}

func TestR15ATargetIsASibling(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<flow id="f" next="c"><step id="a" next="b"><work/></step>`+steps("b")+`</flow>`+steps("c"))
	s.run().is(job.Completed, "a", "b", "c")
	s.refuses(jsrText(`<flow id="f"><step id="a" next="b"><work/></step></flow>`+steps("b")), `no item "b"`)
	s.refuses(jsrText(`<step id="a"><work/><next on="*" to="b"/></step><flow id="f">`+steps("b")+`</flow>`), `no item "b"`)
}

func TestR16AnEndOrAnErrorAtAnyDepthEndsTheJob(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<flow id="outer">
			<flow id="inner" next="b"><step id="a"><work/><end on="E" exit-status="X"/><fail on="F"/><stop on="S"/></step></flow>`+steps("b")+`
			<next on="*" to="c"/>
		</flow>`+steps("c"))
	s.script("a", exits("E"), exits("F"), exits("S"), fails)
	s.run().is(job.Completed, "a").exit("X")
	for _, status := range []job.Status{job.Failed, job.Stopped, job.Failed} {
		s.run().is(status, "a")
	}
	s.run().is(job.Completed, "a", "b", "c")
}

func TestR17AFlowsTransitionsMatchItsLastChild(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<flow id="f"><step id="a" next="b"><work/></step>`+steps("b")+`<fail on="A"/><next on="B" to="c"/></flow>`+steps("c"))
	s.script("a", exits("A")).script("b", exits("B")).run().is(job.Completed, "a", "b", "c")
}

func TestR18ASplitRunsItsFlowsSideBySideAndWaitsForAll(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<split id="s" next="z">
			<flow id="f">`+steps("a")+`</flow>
			<flow id="g"><split id="t"><flow id="h">`+steps("b")+`</flow><flow id="i">`+steps("c")+`</flow></split></flow>
		</split>`+steps("z"))
	s.script("a", s.awaits("b")).script("b", s.awaits("c")).script("c", s.awaits("a"))
	o := s.run().isInAnyOrder(job.Completed, "a", "b", "c", "z")
	for _, name := range []string{"a", "b", "c"} {
		equal(t, "z began before the end of "+name, o.Step("z").Started.Before(o.Step(name).Ended), false)
	}
	s.refuses(jsrText(`<split id="s">`+oneStep+`</split>`), `"step" in <split>`)
	s.refuses(jsrText(`<split id="s"><flow id="f">`+oneStep+`</flow><end on="*"/></split>`), `"end" in <split>`)
	s.refuses(jsrText(`<split id="s"><flow id="f" next="g">`+oneStep+`</flow><flow id="g">`+steps("b")+`</flow></split>`), "has no next")
}

func TestR19EveryBranchRunsToItsEndAndTheGravestEndsTheJob(t *testing.T) {
	t.Parallel()
	const ends = `<work/><end on="E" exit-status="E"/><fail on="F" exit-status="F"/><stop on="S" exit-status="S"/>`
	s := jsr(t, `<split id="s" next="z">
			<flow id="f"><step id="a">`+ends+`</step></flow>
			<flow id="g"><step id="b">`+ends+`</step></flow>
			<flow id="h"><step id="c" next="d"><work/></step>`+steps("d")+`</flow>
		</split>`+steps("z"))
	for _, c := range []struct {
		a, b   act
		status job.Status
		exit   string
	}{
		{fails, nil, job.Failed, "FAILED"},
		{nil, exits("E"), job.Completed, "E"},
		{exits("E"), exits("S"), job.Stopped, "S"},
		{exits("F"), exits("S"), job.Failed, "F"},
		{exits("S"), fails, job.Failed, "FAILED"},
	} {
		s.script("a", c.a).script("b", c.b).script("c", s.awaits("a").then(s.awaits("b")))
		s.run().isInAnyOrder(c.status, "a", "b", "c", "d").exit(c.exit).step("d", job.Completed, "COMPLETED")
	}
}

func TestR20ADecidersResultIsMatchedAndIsTheJobsExitStatus(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="d"><work/></step><decision id="d" ref="judge"><fail on="COMPLETED"/><next on="GO" to="b"/></decision>`+steps("b"))
	o := s.script("judge", exits("GO")).run().is(job.Completed, "a", "judge(a:COMPLETED)", "b").exit("GO")
	equal(t, "step executions", len(o.Ran), 2)
	s.refuses(jsrText(`<step id="a" next="d"><work/></step><decision id="d" ref="judge" next="b"/>`+steps("b")), "next")
}

func TestR21ADeciderIsGivenWhatPrecedesIt(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="d1"><work/></step>
		<decision id="d1" ref="judge"><next on="*" to="f"/></decision>
		<flow id="f" next="d2"><step id="b" next="c"><work/></step>`+steps("c")+`</flow>
		<decision id="d2" ref="judge"><next on="*" to="s"/></decision>
		<split id="s" next="d3"><flow id="g">`+steps("x")+`</flow><flow id="h">`+steps("y")+`</flow></split>
		<decision id="d3" ref="judge"><next on="*" to="d4"/></decision>
		<decision id="d4" ref="judge"/>`)
	s.script("a", exits("A")).script("c", exits("C")).script("x", exits("X")).script("y", exits("Y"))
	// The standard leaves open what follows another decision: here, the same again.
	s.run().isInAnyOrder(job.Completed, "a", "judge(a:A)", "b", "c", "judge(c:C)", "x", "y", "judge(x:X y:Y)", "judge(x:X y:Y)")
}

func TestR22AnErrorOfADeciderOrAJobListenerFailsTheJob(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<listeners><listener ref="hear"/></listeners>
		<step id="a" next="d"><work/></step><decision id="d" ref="judge"><end on="*"/></decision>`)
	s.script("beforeJob", fails).run().is(job.Failed, "beforeJob", "afterJob")
	for _, part := range []string{"judge", "afterJob"} {
		s.script(part, fails).run().is(job.Failed, "beforeJob", "a", "judge(a:COMPLETED)", "afterJob").because(errScripted.Error())
	}
}
