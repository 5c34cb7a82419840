package flow_test

import (
	"context"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/plugins"
)

const oneStep = `<step id="a"><work/></step>`

// props returns a <properties> element of "name=value" texts.
func props(pairs ...string) string {
	var list strings.Builder
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		list.WriteString(`<property name="` + name + `" value="` + value + `"/>`)
	}
	return "<properties>" + list.String() + "</properties>"
}

// says returns a batchlet that traces a value.
func says(value string) string { return `<batchlet ref="work">` + props("say="+value) + `</batchlet>` }

func TestR01AFaultyDocumentIsAStartError(t *testing.T) {
	t.Parallel()
	s := jsr(t, oneStep)
	for inner, why := range map[string]string{
		`<step id="a"><work/>`:                       "refused:1",
		`<step id="a" nxet="b"><work/></step>`:       "nxet",
		`<step id="a"><work/><tasklet/></step>`:      "tasklet",
		`<step><work/></step>`:                       "id",
		``:                                           "nothing to run",
		`<step id="a" next="b"><work/></step>`:       `no item "b"`,
		`<step id="a" next="a"><work/></step>`:       "must not loop",
		`<step id="a"><batchlet ref="worx"/></step>`: `did you mean "work"`,
	} {
		s.refuses(jsrText(inner), why)
	}
	equal(t, "jobs", must(s.Operator.JobNames(s.Ctx)), nil)
}

func TestR02EachNamespaceHasItsVersion(t *testing.T) {
	t.Parallel()
	jakarta := strings.Replace(jsrText(oneStep), "http://xmlns.jcp.org/xml/ns/javaee", "https://jakarta.ee/xml/ns/jakartaee", 1)
	s := document(t, strings.Replace(jakarta, "1.0", "2.0", 1))
	s.run().is(job.Completed, "a")
	s.refuses(jakarta, `version="2.0"`)
	s.refuses(strings.Replace(jsrText(oneStep), "1.0", "2.0", 1), `version="1.0"`)
	s.refuses(strings.Replace(jsrText(oneStep), "javaee", "other", 1), "namespace")
}

func TestR03ChildOrderIsFixed(t *testing.T) {
	t.Parallel()
	const (
		ends   = `<reader ref="csv"/><writer ref="csv"/>`
		skips  = `<skippable-exception-classes/>`
		retry  = `<retryable-exception-classes/>`
		plan   = `<partition><plan/>`
		parent = `<step id="a">`
	)
	s := jsr(t, oneStep)
	// The misplaced element is the one on the second line.
	for _, content := range []string{
		"<listeners/>\n<properties/><work/>",
		"<work/>\n<listeners/>",
		"<work/><end on='*'/>\n" + plan + "</partition>",
		"<chunk>" + ends + "\n<processor ref='note'/></chunk>",
		"<chunk>" + ends + skips + "\n<checkpoint-algorithm ref='x'/></chunk>",
		"<chunk>" + ends + retry + "\n" + skips + "</chunk>",
		"<chunk>" + ends + "<no-rollback-exception-classes/>\n" + retry + "</chunk>",
		"<chunk>" + ends + "<skippable-exception-classes><exclude class='a'/>\n<include class='b'/></skippable-exception-classes></chunk>",
		"<work/>" + plan + "<analyzer ref='x'/>\n<collector ref='x'/></partition>",
		"<work/>" + plan + "<reducer ref='x'/>\n<analyzer ref='x'/></partition>",
	} {
		s.refuses(jsrText(parent+content+"</step>"), "refused:2:")
	}
}

func TestR04IDsAreUniqueAndPlainAndNumbersAreReadLate(t *testing.T) {
	t.Parallel()
	s := jsr(t, `<step id="a" start-limit="#{jobParameters['n']}"><work/></step>`)
	s.run("n=1").is(job.Completed, "a")
	s.refuses(s.read("job"), "start-limit", "n=one")
	s.refuses(jsrText(oneStep+`<flow id="f">`+oneStep+`</flow>`), "its own")
	s.refuses(jsrText(`<step id="job"><work/></step>`), "its own")
	s.refuses(jsrText(`<step id="#{jobParameters['n']}"><work/></step>`), "id", "n=a")
}

func TestR05AJobIsNamedByItsIDAndStartedByItsDocument(t *testing.T) {
	t.Parallel()
	s := jsr(t, oneStep)
	s.Write("other.xml", jsrText(`<step id="b"><work/></step>`))
	s.script("b", fails, func(ctx context.Context) (string, error) { return artifact.JobOf(ctx).State().Name, nil })
	s.run().is(job.Completed, "a")
	other := outcome{s.Wait(must(s.Operator.Start(s.Ctx, "other", nil))), s}.is(job.Failed, "b")
	other.restart().is(job.Completed, "b").step("b", job.Completed, "job")
	equal(t, "jobs", must(s.Operator.JobNames(s.Ctx)), []string{"job"})
	equal(t, "instances", must(s.Operator.InstanceCount(s.Ctx, "job")), 2)
}

func TestR06EachRefIsAnObjectForTheLifeOfItsScope(t *testing.T) {
	t.Parallel()
	var s *stage
	counter := plugins.Listener("counter", func(_ context.Context, l line) (artifact.Hook, error) {
		calls := 0
		count := func(context.Context) error {
			calls++
			s.trace.Add("%s%d", l.Say, calls)
			return nil
		}
		return hook.New(hook.Lifecycle{BeforeJob: count, AfterJob: count, BeforeStep: count, AfterStep: count})
	})
	listener := func(name string) string { return `<listener ref="counter">` + props("say="+name) + `</listener>` }
	s = jsr(t, `<listeners>`+listener("j")+`</listeners>
		<step id="a" next="b"><listeners>`+listener("x")+listener("y")+`</listeners><work/></step>
		<step id="b"><listeners>`+listener("x")+`</listeners><work/></step>`, counter)
	for range 2 {
		s.run().isInAnyOrder(job.Completed, "j1", "x1", "y1", "a", "x2", "y2", "x1", "b", "x2", "j2")
	}
}
