package chunk_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/conformance"
)

// mapped returns a partition for each letter of names, with all three hooks.
// more is the names and values of the mapper's other properties.
func mapped(names string, more ...string) string {
	list := fmt.Sprintf(`<property name="names" value=%q/>`, names)
	for i := 0; i < len(more); i += 2 {
		list = fmt.Sprintf(`%s<property name=%q value=%q/>`, list, more[i], more[i+1])
	}
	return `<partition><mapper ref="mapper"><properties>` + list + `</properties></mapper>` +
		`<collector ref="collector"/><analyzer ref="analyzer"/><reducer ref="reducer"/></partition>`
}

// inTurn is mapped with one thread.
func inTurn(names string, more ...string) string {
	return mapped(names, append(more, "threads", "1")...)
}

const completion = "beforeCompletion rollbackPartitions afterCompletion"

func TestR71APlanOrAMapperSetsPartitionsAndThreads(t *testing.T) {
	test(t, func(f *fixture) {
		f.refuses(step(batchlet, `<partition><mapper ref="mapper"/><plan/></partition>`), "keep one")
		f.run(step(batchlet, `<partition><plan/></partition>`), job.Completed)
		f.want("run", "run")
		f.run(step(batchlet, `<partition><plan partitions="2" threads="1">`,
			`<properties partition="1"><property name="name" value="b"/></properties>`,
			`<properties partition="0"><property name="name" value="a"/></properties></plan></partition>`), job.Completed)
		f.want("run", "run@a, run@b")

		for partition, rounds := range map[string]time.Duration{
			`<partition><plan partitions="6"/></partition>`:             1,
			`<partition><plan partitions="6" threads="2"/></partition>`: 3,
			mapped("aaaaaa"):                 1,
			mapped("aaaaaa", "threads", "3"): 2,
		} {
			f.always("run", take(time.Second))
			f.always("run@a", take(time.Second))
			s := f.run(step(batchlet, partition), job.Completed)
			equal(f, "the time of "+partition, s.Ended.Sub(s.Started), rounds*time.Second)
		}
	})
}

func TestR72APartitionHasItsOwnArtifactsCheckpointAndData(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("read 1@a", note("of a"))
		f.on("read 1@b", note("of b"))
		f.on("process 1@a", fail(busy))
		f.on("process 2@b", fail(busy))
		failed := f.run(step(chunk(2, `item-count="1"`), inTurn("ab")), job.Failed)
		f.want("beforeStep map beginPartitions afterStep", "beforeStep, beginPartitions, map, afterStep")
		equal(f, "step executions", len(failed.job.Ran), 1)

		f.on("openReader 0@a", f.seeNote())
		f.on("openReader 1@b", f.seeNote())
		f.restart(failed, job.Completed)
		f.want("openReader saw", "openReader 0@a, saw of a, openReader 1@b, saw of b")

		// So it is where no partition has committed anything.
		f.on("run@a", func(ctx context.Context) error { _ = note("of a")(ctx); return fail(busy)(ctx) })
		failed = f.run(step(batchlet, mapped("a")), job.Failed)
		f.on("run@a", f.seeNote())
		f.restart(failed, job.Completed)
		f.want("saw", "saw of a")
	})
}

func TestR73TheReducerEnclosesTheMapperAndThePartitions(t *testing.T) {
	test(t, func(f *fixture) {
		const all = "beforeStep beginPartitions map run afterStep " + completion
		f.run(step(batchlet, mapped("a")), job.Completed)
		f.want(all, "beforeStep, beginPartitions, map, run@a, beforeCompletion, afterCompletion true, afterStep")
		f.on("run@a", fail(busy))
		f.run(step(batchlet, mapped("a")), job.Failed)
		f.want(all, "beforeStep, beginPartitions, map, run@a, rollbackPartitions, afterCompletion false, afterStep")
	})
}

func TestR74AnyFailureOrAStopRollsBackOnceAllHaveEnded(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("run@a", fail(busy))
		f.on("run@b", take(time.Second))
		f.run(step(batchlet, mapped("abc", "threads", "2")), job.Failed)
		f.want("status stop "+completion, "status FAILED FAILED, status COMPLETED COMPLETED, status COMPLETED COMPLETED, rollbackPartitions, afterCompletion false")

		for _, call := range []string{"beginPartitions", "map", "collect@a", "data a1", "status COMPLETED COMPLETED", "beforeCompletion"} {
			f.on(call, fail(busy))
			f.run(step(batchlet, mapped("a")), job.Failed)
			f.want("rollbackPartitions afterCompletion", "rollbackPartitions, afterCompletion false")
		}

		f.on("run@a", f.stop)
		f.run(step(batchlet, mapped("a")), job.Stopped)
		f.want("status "+completion, "status STOPPED STOPPED, rollbackPartitions, afterCompletion false")
		f.on("run@a", f.stop)
		f.on("rollbackPartitions", fail(busy))
		f.run(step(batchlet, mapped("a")), job.Failed)
	})
}

func TestR75TheCollectorFollowsEachCommitOrTheBatchlet(t *testing.T) {
	test(t, func(f *fixture) {
		f.run(step(chunk(30, ""), mapped("a")), job.Completed)
		f.want("afterChunk collect", strings.Repeat("afterChunk@a, collect@a, ", 3)+"afterChunk@a, collect@a")
		f.on("write 15@a", fail(busy))
		f.run(step(chunk(30, ""), mapped("a")), job.Failed)
		f.want("collect", "collect@a")
		f.on("run@b", fail(busy))
		f.run(step(batchlet, inTurn("ab")), job.Failed)
		f.want("run collect", "run@a, collect@a, run@b, collect@b")
	})
}

func TestR76TheAnalyzerHearsDataAndThenEachStatus(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("read 1@a", setExit("mine"))
		f.on("write 2@b", fail(busy))
		s := f.run(step(chunk(2, `item-count="1"`), inTurn("ab")), job.Failed)
		f.want("data status", "data a1, data a2, data a3, status COMPLETED mine, data b1, status FAILED FAILED")
		equal(f, "exit status", s.ExitStatus, "FAILED")

		var calls int // the race detector sees any that overlap
		f.always("data a1", do(func(context.Context) { calls++ }))
		f.always("status COMPLETED COMPLETED", do(func(ctx context.Context) {
			calls++
			artifact.StepOf(ctx).SetExitStatus(fmt.Sprint(calls, " calls"))
		}))
		equal(f, "exit status", f.run(step(batchlet, mapped("aaaaaa")), job.Completed).ExitStatus, "12 calls")
	})
}

// failHalfway runs the partitions a, which completes, and b, which commits one of two items.
func (f *fixture) failHalfway() ran {
	f.t.Helper()
	f.on("write 2@b", fail(busy))
	return f.run(step(chunk(2, `item-count="1"`), inTurn("ab")), job.Failed)
}

// remap restarts such a job with another partition element.
func (f *fixture) remap(failed ran, work, partition string) ran {
	f.t.Helper()
	f.Write(conformance.Name, conformance.JSR(step(work, partition)))
	return f.restart(failed, job.Completed)
}

func TestR77ARestartMapsAgainAndRunsWhatIsUnfinished(t *testing.T) {
	test(t, func(f *fixture) {
		f.remap(f.failHalfway(), chunk(2, `item-count="1"`), inTurn("xy"))
		f.want("map openReader write status", "map, openReader 1@y, write [2]@y, status COMPLETED COMPLETED")
	})
}

func TestR78WithoutOverrideTheCountStands(t *testing.T) {
	test(t, func(f *fixture) {
		for names, want := range map[string]string{"xyz": "openReader 1@y", "x": "openReader 1@b"} {
			f.remap(f.failHalfway(), chunk(2, `item-count="1"`), inTurn(names))
			f.want("openReader", want)
		}

		f.on("run@a", fail(busy))
		f.remap(f.run(step(batchlet, inTurn("a")), job.Failed), batchlet, inTurn("xy"))
		f.want("run", "run@x")
	})
}

func TestR79AnOverrideStartsOverAfterARollback(t *testing.T) {
	test(t, func(f *fixture) {
		s := f.remap(f.failHalfway(), chunk(2, `item-count="1"`), inTurn("xyz", "override", "true"))
		f.want("map openReader "+completion, "map, rollbackPartitions, openReader 0@x, openReader 0@y, openReader 0@z, beforeCompletion, afterCompletion true")
		equal(f, "written", s.Metrics().Write, 6)
	})
}

func TestR80ACompleteStepThatRunsAgainRunsEveryPartitionAfresh(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("run", fail(busy))
		failed := f.run(`<step id="step" allow-start-if-complete="true" next="later">`+chunk(1, "")+inTurn("ab")+`</step>`+
			`<step id="later">`+batchlet+`</step>`, job.Failed)
		f.restart(failed, job.Completed)
		f.want("openReader write", "openReader 0@a, write [1]@a, openReader 0@b, write [1]@b")
	})
}
