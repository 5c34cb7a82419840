package spring

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
)

// Spring's defaults.
const (
	defaultThreads    = "4"
	defaultInlineGrid = "6"
	defaultBeanGrid   = "1"
)

// modeOptions are our own properties of executor and handler beans, with their keys.
var modeOptions = map[string]string{"onFailure": "on-failure", "maxRuns": "max-runs", "independent": "independent", "lotSize": "lot-size"}

// poolTuning are the properties of a thread pool that have no bearing on goroutines.
var poolTuning = []string{
	"threadNamePrefix", "daemon", "keepAliveSeconds", "allowCoreThreadTimeOut",
	"waitForTasksToCompleteOnShutdown", "awaitTerminationSeconds",
}

// options returns the properties of a bean that we interpret ourselves.
func (f *file) options(b bean, known ...string) settings {
	options := settings{}
	for _, p := range b.properties {
		at := slices.IndexFunc(known, func(name string) bool { return tree.SameName(name, p.name) })
		if at < 0 {
			f.Failf(p.value, "the property %q of a %s cannot be honoured; remove it, or see its spelling: %s", p.name, b.className(), suggest.Hint(p.name, known))
			break
		}
		f.set(options, known[at], p.value)
	}
	return options
}

// option reads one of [file.options] that is a single value.
func (f *file) option(n *element.Node) tree.Text {
	if n != nil && n.Name != "value" {
		f.Failf(n, "expected a single value, not a <%s>", n.Name)
	}
	return f.read(n)
}

// scalingOptions is [file.options] for an executor or a handler, whose own modes it adds to modes.
func (f *file) scalingOptions(b bean, modes tree.Modes, known ...string) settings {
	ours := slices.Sorted(maps.Keys(modeOptions))
	options := f.options(b, slices.Concat(known, ours)...)
	for _, name := range ours {
		if options[name] != nil {
			modes.Default(modeOptions[name], f.option(options[name]))
		}
	}
	return options
}

// pool is what a task executor says of threads.
type pool struct {
	parallel, remote bool
	// size is empty if the executor sets no bound.
	size tree.Text
}

// executor interprets a <bean> or a <ref>, which may be nil. One that the file
// does not define is taken to be parallel.
func (f *file) executor(ref *element.Node, modes tree.Modes) pool {
	if ref == nil {
		return pool{}
	}
	target := f.resolve(ref)
	if target.Name == "executor" {
		var size *element.Node
		if written := target.Attr("pool-size"); written != nil {
			size = asValue(written)
			if core, _, isRange := strings.Cut(size.Text, "-"); isRange && !strings.Contains(size.Text, "{") {
				size.Text = core // with the default queue, a pool never grows
			}
		}
		return pool{parallel: true, size: f.Bound(f.read(size))}
	}
	b := f.bean(target)
	switch class := b.className(); {
	case target.Attr(undefined) != nil:
		return pool{parallel: true}
	case class == "SyncTaskExecutor":
		f.scalingOptions(b, modes)
		return pool{}
	case class == "RemoteTaskExecutor":
		modes.Default("remote", tree.Plain(b.class, "true"))
		return pool{parallel: true, remote: true, size: f.option(f.scalingOptions(b, modes, "concurrencyLimit")["concurrencyLimit"])}
	case class == "SimpleAsyncTaskExecutor" || class == "VirtualThreadTaskExecutor":
		size := f.option(f.scalingOptions(b, modes, append([]string{"concurrencyLimit"}, poolTuning...)...)["concurrencyLimit"])
		if n, known := size.Number(); known && n < 0 {
			size = tree.Text{}
		}
		return pool{parallel: true, size: size}
	case class == "ThreadPoolTaskExecutor":
		options := f.scalingOptions(b, modes, append([]string{"corePoolSize", "maxPoolSize", "queueCapacity"}, poolTuning...)...)
		core, most := f.Bound(f.option(options["corePoolSize"])), f.Bound(f.option(options["maxPoolSize"]))
		if options["queueCapacity"] != nil { // a pool grows only once its queue is full
			return pool{parallel: true, size: most.Or(core)}
		}
		return pool{parallel: true, size: core.Or(most)}
	}
	f.Failf(target, "expected a task executor of the class SimpleAsyncTaskExecutor, ThreadPoolTaskExecutor, SyncTaskExecutor or RemoteTaskExecutor")
	return pool{}
}

// threads adds the modes of a step without partitions.
func (f *file) threads(s settings, modes tree.Modes) {
	ref, limit := s["task-executor"], f.Count(f.read(s["throttle-limit"]))
	switch p := f.executor(ref, modes); {
	case ref == nil && !limit.Empty():
		f.Failf(limit.At, "throttle-limit needs a task-executor; add one, or remove the limit")
	case p.remote:
		modes["throttle-limit"] = lesser(limit, p.size)
	case p.parallel && s["batchlet"] != nil:
		f.Failf(ref, "a tasklet bean is called once, so it cannot use threads; partition the step, or remove task-executor")
	case p.parallel:
		modes["throttle-limit"] = lesser(limit.Or(tree.Plain(ref, defaultThreads)), p.size)
	}
}

// lesser returns the limit, unless it is absent or the pool is known to be smaller.
func lesser(limit, size tree.Text) tree.Text {
	most, limitKnown := limit.Number()
	if threads, known := size.Number(); known && limitKnown && threads < most {
		return size
	}
	return limit.Or(size)
}

// partition returns that of a manager step and adds its modes. The settings
// that it returns are the worker's, with the manager's laid over them.
func (f *file) partition(manager settings, modes tree.Modes) (*tree.Map, settings) {
	n := manager["partition"]
	if key, other := manager.first("batchlet", "chunk", "task-executor", "throttle-limit", "transaction-attributes", "no-rollback-exception-classes"); other != nil {
		f.Failf(other, "a step with a <partition> cannot have a %s; move that to the step that it runs", key)
	}
	if manager["partitioner"] == nil {
		f.Failf(n, `<partition> needs a partitioner: a bean, or "auto" to let the reader split itself`)
	}
	named, handled := f.worker(manager["step"]), f.worker(f.handler(n, manager["handler"], modes))
	if named == nil && handled == nil || named != nil && handled != nil && named != handled {
		f.Failf(n, "<partition> needs exactly one step to run, as its attribute, as its child or in its handler")
	}
	modes.Default("on-failure", tree.Plain(n, "continue"))

	s := f.stepSettings(cmp.Or(named, handled))
	if key, other := s.first("partition", "flow", "task-executor", "throttle-limit"); other != nil {
		f.Failf(other, "the step that a partition runs cannot have a %s; remove it, and raise the grid-size", key)
	}
	s["listeners"] = f.joined(manager["listeners"], s["listeners"])
	for _, key := range []string{"start-limit", "allow-start-if-complete"} {
		s[key] = cmp.Or(manager[key], s[key])
	}
	return f.artifact(manager["partitioner"]), s
}

// worker returns the <step> that n is or names, and nil for nil.
func (f *file) worker(n *element.Node) *element.Node {
	switch {
	case n == nil || n.Space == batchSpace:
		return n
	case n.Name == "ref":
		return f.find("step", cmp.Or(n.Attr("bean"), n.Attr("local")))
	}
	return f.find("step", n)
}

// handler adds the modes of a <handler>, of a <ref> to a handler bean or of
// none. It returns what names the bean's step, if anything does.
func (f *file) handler(partition, n *element.Node, modes tree.Modes) (step *element.Node) {
	grid, executor := f.read(n.Attr("grid-size")).Or(tree.Plain(partition, defaultInlineGrid)), asRef(n.Attr("task-executor"))
	if n != nil && n.Name == "ref" {
		var options settings
		switch b := f.bean(f.find("bean", n.Attr("bean"))); b.className() {
		case "TaskExecutorPartitionHandler":
			options = f.scalingOptions(b, modes, "gridSize", "step", "taskExecutor")
		case "MessageChannelPartitionHandler":
			options = f.scalingOptions(b, modes, "gridSize", "stepName")
			modes.Default("remote", tree.Plain(b.class, "true"))
		default:
			f.Failf(cmp.Or(b.class, n), "expected a handler of the class TaskExecutorPartitionHandler or MessageChannelPartitionHandler")
		}
		grid, executor = f.option(options["gridSize"]).Or(tree.Plain(n, defaultBeanGrid)), options["taskExecutor"]
		step = cmp.Or(options["step"], options["stepName"])
	}
	modes["grid-size"] = grid
	switch p := f.executor(executor, modes); {
	case !modes["remote"].Empty():
		modes["throttle-limit"] = p.size
	case p.parallel:
		modes["throttle-limit"] = p.size.Or(tree.Plain(executor, defaultThreads))
	default:
		modes["throttle-limit"] = tree.Plain(partition, "1")
	}
	return step
}
