package flow_test

import (
	"context"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/plugins"
)

// copies returns a chunk that takes in.csv through the processor note to out.csv.
func copies(attributes string) string {
	return `<chunk ` + attributes + `><reader ref="csv">` + props("path=#{jobParameters['input']}?:in.csv;") + `</reader>
		<processor ref="note"/><writer ref="csv">` + props("path=#{jobParameters['output']}?:out.csv;") + `</writer></chunk>`
}

func TestR28AnyAttributeMixesTextAndExpressions(t *testing.T) {
	t.Setenv("MILLRACE_TEST_SYSTEM", "S")
	s := jsr(t, props("j=J", "last=c")+`
		<step id="a" next="#{jobParameters['next']}">`+
		says(`(#{jobParameters['p']}, #{jobProperties['j']}#{systemProperties['millrace.test.system']} #{partitionPlan['n']}) ${p}`)+`
			<partition><plan><properties partition="0"><property name="n" value="N"/></properties></plan></partition>
		</step>
		<step id="b"><batchlet ref="w#{jobParameters['ref']}"/><next on="#{jobParameters['on']}*" to="#{jobProperties['last']}"/></step>
		<step id="c">`+copies(`item-count="#{jobParameters['size']}"`)+`</step>`)
	s.Write("in.csv", "n\n1\n2\n3\n")
	o := s.run("p=#{jobProperties['j']}", "next=b", "ref=ork", "on=COMP", "size=2")
	o.is(job.Completed, "a=(#{jobProperties['j']}, JS N) ${p}", "b", "#1", "#2", "#3")
	equal(t, "commits", o.Step("c").Metrics().Commit, 2)
}

func TestR29AnUnknownNameIsEmpty(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" next="#{jobParameters['target']}">`+
		says(`[#{jobParameters['x']}#{jobProperties['x']}#{systemProperties['millrace.test.unset']}#{partitionPlan['x']}]`)+`</step>`)
	s.run("unasked=1").is(job.Completed, "a=[]")
	// Unlike the standard, Millrace refuses what looks like a slip for a parameter that is missing.
	s.refuses(s.read("job"), `did you mean "target"`, "traget=b")
}

func TestR30AFallbackStandsInForAnEmptyExpression(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a">`+says(`#{jobParameters['p']}#{jobParameters['q']}?:Q;-#{jobParameters['r']}?:(#{jobParameters['p']});;`)+`</step>`)
	s.run().is(job.Completed, "a=Q-();")
	s.run("p=1", "q=", "r=").is(job.Completed, "a=1Q-(1);")
	s.run("q=2", "r=3").is(job.Completed, "a=2-3;")
}

func TestR31JobPropertiesAreThoseOfAllScopesInnermostFirst(t *testing.T) {
	t.Parallel()
	const all = `say=#{jobProperties['x']} #{jobProperties['y']} #{jobProperties['z']}`
	jsr(t, props("x=job", "y=job", "z=job")+`
		<step id="a" next="b">`+props("x=step", "y=step")+`<batchlet ref="work">`+props("x=list", all)+`</batchlet></step>
		<step id="b"><batchlet ref="work">`+props(all)+`</batchlet></step>`).
		run().is(job.Completed, "a=list step job", "b=job job job")
}

func TestR32PropertiesAreResolvedInDocumentOrder(t *testing.T) {
	t.Parallel()
	jsr(t, props("early=[#{jobProperties['late']}]", "late=L", "self=(#{jobProperties['self']})")+`
		<step id="a">`+props("self=s#{jobProperties['self']}")+says(`#{jobProperties['early']} #{jobProperties['self']}`)+`</step>`).
		run().is(job.Completed, "a=[] s()")
}

func TestR33PartitionPlanIsResolvedForEachPartitionOfItsStep(t *testing.T) {
	t.Parallel()
	batchlet := says(`[#{partitionPlan['n']}]`)
	s := jsr(t, props("j=J")+`<step id="a" next="b">`+batchlet+`<partition><plan partitions="2">
			<properties partition="0"><property name="n" value="#{jobParameters['p']}"/></properties>
			<properties partition="1"><property name="n" value="#{jobProperties['j']}"/></properties>
		</plan></partition></step>
		<step id="b">`+batchlet+`</step>`)
	s.script("a", fails, fails).run("p=1").isInAnyOrder(job.Failed, "a=[1]", "a=[J]").
		restart("p=2").isInAnyOrder(job.Completed, "a=[2]", "a=[J]", "b=[]")

	own := jsr(t, `<step id="a">`+props("own=#{partitionPlan['n']}!")+`<work/><partition><plan>
			<properties partition="0"><property name="n" value="7"/></properties></plan></partition></step>`)
	own.script("a", does(func(ctx context.Context) { equal(t, "the step's", artifact.StepOf(ctx).Property("own"), "7!") }))
	own.run().is(job.Completed, "a")

	// Unlike the standard, Millrace gives all of a step's partitions the same settings and refs.
	for _, work := range []string{copies(`item-count="#{partitionPlan['n']}"`), `<batchlet ref="#{partitionPlan['n']}?:work;"/>`} {
		s.refuses(jsrText(`<step id="a">`+work+`<partition><plan/></partition></step>`), "all partitions share this setting")
	}
}

func TestR34PropertiesAreNotInherited(t *testing.T) {
	t.Parallel()
	s := jsr(t, props("say=job", "j=J")+`<step id="a">`+props("say=step", "s=S")+`<work/></step>`)
	s.script("a", does(func(ctx context.Context) {
		equal(t, "the job's", artifact.JobOf(ctx).State().Properties, map[string]string{"say": "job", "j": "J"})
		equal(t, "the step's", artifact.StepOf(ctx).State().Properties, map[string]string{"say": "step", "s": "S"})
	}))
	s.run("say=parameter").is(job.Completed, "a")
	// Unlike the standard, Millrace refuses an artifact's property that nobody asks for.
	s.refuses(jsrText(`<step id="a"><batchlet ref="work">`+props("sya=x")+`</batchlet></step>`), `did you mean "say"`)
}

func TestR35AnEmptyPropertyIsNotSuppliedAndBooleansAreJavas(t *testing.T) {
	t.Parallel()
	type config struct {
		Size int `default:"7"`
		Flag bool
	}
	var s *stage
	shows := plugins.Batchlet("shows", func(_ context.Context, c config) (artifact.Hook, error) {
		return hook.New(hook.Batchlet{Run: does(func(context.Context) { s.trace.Add("%v", c) })})
	})
	s = jsr(t, `<step id="a"><batchlet ref="shows">`+props("size=#{jobParameters['size']}", "flag=#{jobParameters['flag']}")+`</batchlet></step>`, shows)
	s.run().is(job.Completed, "{7 false}")
	s.run("size=1", "flag=tRuE").is(job.Completed, "{1 true}")
	s.run("size=", "flag=yes").is(job.Completed, "{7 false}")
}
