package job

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/millrace/millrace/core/artifact"
)

// Flow is items of which the first runs first. Each says what follows it.
type Flow []Item

// Item is a step, a flow, a split or a decision: the one whose field is set.
type Item struct {
	// Name is unique in the job.
	Name string

	Step Step
	// StartLimit, unless 0, bounds the step's starts in one instance.
	StartLimit int
	// StartIfComplete has a restart run the step afresh although it has completed.
	StartIfComplete bool
	// Timeout, unless 0, is how long one start of the step may run.
	Timeout    time.Duration
	Properties Properties

	Flow Flow
	// Split holds flows, which run side by side and have no transitions.
	Split   []Item
	Decider HookSource

	Transitions []Transition
	// Next is where to go if no transition matches. Empty, it ends the flow.
	Next string
}

// HookSource makes hooks, which its caller closes.
type HookSource func(context.Context) (artifact.Hooks, error)

// Properties is those of a job's or a step's context.
type Properties struct {
	Public map[string]string
	// Secret stays in the master.
	Secret map[string]string
}

// Transition is taken if On matches the exit status.
type Transition struct {
	// On may hold * for any run of characters, and ? for one.
	On string `msgpack:"on"`
	// Next names an item of the same flow. If it is empty, the flow ends.
	Next string `msgpack:"next,omitempty"`
	// End, unless empty, is the status with which the job ends.
	End Status `msgpack:"end,omitempty"`
	// ExitStatus, unless empty, is the job's when it so ends.
	ExitStatus string `msgpack:"exitStatus,omitempty"`
	// Restart, unless empty, is the item at which the next restart begins.
	Restart string `msgpack:"restart,omitempty"`
}

// Sequence returns the flow that runs steps one after the other.
func Sequence(steps ...Step) Flow {
	flow := make(Flow, len(steps))
	for i, step := range steps {
		if flow[i] = (Item{Name: step.Name(), Step: step}); i > 0 {
			flow[i-1].Next = step.Name()
		}
	}
	return flow
}

// Steps yields the items that are steps, at any depth, in order.
func (f Flow) Steps() iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for _, item := range f {
			if item.Step != nil && !yield(item) {
				return
			}
			for inner := range slices.Concat(item.Flow, item.Split).Steps() {
				if !yield(inner) {
					return
				}
			}
		}
	}
}

func (f Flow) first() string {
	if len(f) == 0 {
		return ""
	}
	return f[0].Name
}

func (f Flow) find(name string) (Item, bool) {
	at := slices.IndexFunc(f, func(item Item) bool { return item.Name == name })
	if at < 0 {
		return Item{}, false
	}
	return f[at], true
}

// beyond returns the names of the items to which transitions can lead from one.
func (f Flow) beyond(name string) map[string]bool {
	reached := map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		item, _ := f.find(queue[0])
		for _, t := range slices.Concat(item.Transitions, []Transition{{Next: item.Next}}) {
			if t.Next != "" && !reached[t.Next] {
				reached[t.Next], queue = true, append(queue, t.Next)
			}
		}
	}
	return reached
}

func (f Flow) loops(name string) bool { return f.beyond(name)[name] }
