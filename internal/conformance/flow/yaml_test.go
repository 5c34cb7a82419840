package flow_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/operator"
)

// yaml stages a job file without its name, in which WORK is short for that batchlet.
func yaml(t *testing.T, text string) *stage { return document(t, yamlText(text)) }

func yamlText(text string) string {
	return "job: job\n" + strings.ReplaceAll(text, "WORK", "batchlet: {ref: work}")
}

func TestYAMLItemsRunInOrderUntilNextSaysOtherwise(t *testing.T) {
	t.Parallel()
	s := yaml(t, `steps:
- {step: a, WORK, transitions: [{on: JUMP, next: z}]}
- flow: f
  steps:
  - {step: b, WORK, transitions: [{on: LEAVE, next: end}]}
  - {step: c, WORK, next: end}
  - {step: never, WORK}
- {decision: d, decider: {ref: judge}}
- {step: y, WORK, next: end}
- {step: z, WORK}`)
	s.run().is(job.Completed, "a", "b", "c", "judge(c:COMPLETED)", "y")
	s.script("b", exits("LEAVE")).run().is(job.Completed, "a", "b", "judge(b:LEAVE)", "y").exit("LEAVE")
	s.script("a", exits("JUMP")).run().is(job.Completed, "a", "z").exit("COMPLETED")
}

func TestYAMLALoneStarDoesNotMatchAFailure(t *testing.T) {
	t.Parallel()
	s := yaml(t, `steps:
- {step: a, WORK, transitions: [{on: "*", next: b}, {on: "SOFT*", next: mend}]}
- {step: b, WORK, next: end}
- {step: mend, WORK}`)
	s.script("a", exits("FAILED"), fails, sets(artifact.StepOf, "SOFT").then(fails))
	s.run().is(job.Completed, "a", "b")
	s.run().is(job.Failed, "a")
	s.run().is(job.Completed, "a", "mend").step("a", job.Failed, "SOFT")
}

func TestYAMLAFlowOrASplitHandlesAFailureWithinButNoFailAction(t *testing.T) {
	t.Parallel()
	const steps = `[{step: a, WORK, transitions: [{on: F, action: fail}]}, {step: b, WORK}]`
	for _, item := range []string{"flow: f, steps: " + steps, "split: s, flows: [{flow: f, steps: " + steps + "}]"} {
		s := yaml(t, "steps: [{"+item+", next: end, transitions: [{on: FAILED, next: mend}]}, {step: mend, WORK}]").script("a", fails, exits("F"))
		s.run().is(job.Completed, "a", "mend")
		s.run().is(job.Failed, "a")
		s.run().is(job.Completed, "a", "b")
	}
}

func TestYAMLRestartAtAnItemHoldsUntilTheJobIsThrough(t *testing.T) {
	t.Parallel()
	const head = `steps:
- {step: a, WORK, transitions: [{on: "*", action: stop, restart: pay, exit-status: HELD}]}
`
	s := yaml(t, head+`- {step: pay, batchlet: {ref: work, say: "${context.sum}"}}`)
	s.script("a", stores("sum", "7")).script("pay", fails, s.crashes)
	o := s.run().is(job.Stopped, "a").exit("HELD").restart().is(job.Failed, "pay=7").restart().is(job.Failed, "pay=7")

	text := s.read("job")
	s.Write("job", strings.ReplaceAll(text, "pay", "settle"))
	o.refusesRestart(operator.ErrRestart, "is to restart at pay")
	s.Write("job", text)
	o.restart().is(job.Completed, "pay=7")
}

func TestYAMLEachRestartAtADecisionSeesOnlyWhatPrecedesIt(t *testing.T) {
	t.Parallel()
	s := yaml(t, `steps:
- {step: a, WORK, transitions: [{on: "*", action: stop, restart: d}]}
- {decision: d, decider: {ref: judge}}
- {flow: f, steps: [{step: b, batchlet: {ref: work, say: "${context.x}"}}]}`)
	s.script("a", stores("x", "a")).script("b", stores("x", "b").then(fails))
	s.run().is(job.Stopped, "a").
		restart().is(job.Failed, "judge(a:COMPLETED)", "b=a").
		restart().is(job.Completed, "judge(a:COMPLETED)", "b=a")
}

func TestYAMLAFailedBranchRestartsAloneAndValuesLeaveTheSplit(t *testing.T) {
	t.Parallel()
	s := yaml(t, `steps:
- {step: a, WORK}
- split: s
  flows:
  - {flow: f, steps: [{step: b, WORK}]}
  - {flow: g, steps: [{step: c, WORK}, {step: d, batchlet: {ref: work, say: "${context.x}${context.y}"}}]}
- {step: z, batchlet: {ref: work, say: "${context.x}${context.y}${context.none:-.}"}}`)
	// A branch sees neither the other's values nor, by handing on the old ones, undoes them.
	for _, mishap := range []act{fails, s.awaits("b").then(s.crashes)} {
		s.script("a", stores("x", "a")).script("b", stores("x", "b"), stores("x", "b")).script("c", stores("y", "c")).script("d", mishap)
		o := s.run().isInAnyOrder(job.Failed, "a", "b", "c", "d=ac")
		rest := []string{"d=ac", "z=bc."}
		// A crash may have come before b's work was recorded.
		if _, lanes, _ := s.Repository.Step(s.Ctx, o.Instance, "b"); !lanes[0].Done() {
			rest = append(rest, "b")
		}
		o.restart().isInAnyOrder(job.Completed, rest...)
	}
}

func TestYAMLAMissingValueFailsTheStepThatNeedsIt(t *testing.T) {
	t.Parallel()
	s := yaml(t, `steps: [{step: a, WORK}, {step: b, batchlet: {ref: work, say: "${context.totla}"}}]`)
	s.script("a", stores("total", "1")).run().is(job.Failed, "a").because(`did you mean "total"`)
}

func TestYAMLSecretPropertiesAreReadableAndNeverStored(t *testing.T) {
	t.Setenv("MILLRACE_TEST_KEY", "hush1")
	s := yaml(t, `parameters: {token: {secret: true}}
properties: {key: "${env.MILLRACE_TEST_KEY}", plain: open}
steps: [{step: a, WORK, properties: {token: "t-${token}", url: "postgres://me:hush3@db.invalid/x"}}]`)
	s.script("a", does(func(ctx context.Context) {
		ofJob, ofStep := artifact.JobOf(ctx), artifact.StepOf(ctx)
		equal(t, "secrets", []string{ofJob.Property("key"), ofStep.Property("token"), ofStep.Property("url")},
			[]string{"hush1", "t-hush2", "postgres://me:hush3@db.invalid/x"})
		equal(t, "what may travel", []map[string]string{ofJob.State().Properties, ofStep.State().Properties}, []map[string]string{{"plain": "open"}, {}})
	}))
	s.run("token=hush2").is(job.Completed, "a")
	files := must(filepath.Glob(filepath.Join(s.Dir, "repository.db*")))
	equal(t, "there is a repository", len(files) > 0, true)
	for _, path := range files {
		equal(t, "a secret is in "+path, strings.Contains(s.read(filepath.Base(path)), "hush"), false)
	}
}

func TestYAMLAJobThatCompletesWithoutAFailedStepLeavesNoWorkFiles(t *testing.T) {
	t.Parallel()
	s := yaml(t, `steps:
- {step: a, chunk: 1, reader: {ref: csv, path: in.csv}, processor: {ref: note}, writer: {ref: csv, path: out.csv}, transitions: [{on: FAILED, action: end}]}`)
	s.Write("in.csv", "n\n1\n2\n")
	s.script("#2", fails).run().is(job.Completed, "#1", "#2")
	equal(t, "left behind", must(filepath.Glob(filepath.Join(s.Dir, "*out.csv*"))), nil)
}
