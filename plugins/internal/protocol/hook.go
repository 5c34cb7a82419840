package protocol

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// States is the job's and the step's context on their way to a plugin.
type States struct {
	Job  artifact.State `msgpack:"job"`
	Step artifact.State `msgpack:"step"`
}

// StatesOf returns the contexts in ctx as they are now.
func StatesOf(ctx context.Context) States {
	return States{artifact.JobOf(ctx).State(), artifact.StepOf(ctx).State()}
}

// Attach gives ctx new contexts that start from s.
func (s States) Attach(ctx context.Context) context.Context {
	return artifact.WithStep(artifact.WithJob(ctx, artifact.NewContext(s.Job, nil)), artifact.NewContext(s.Step, nil))
}

// Change is what one call did to a context. Calls overlap, so a whole state
// would undo the work of others.
type Change struct {
	ExitStatus *string                  `msgpack:"exitStatus"`
	Data       executioncontext.Context `msgpack:"data"`
}

// ChangeOf returns what has become of a context that started from before.
func ChangeOf(c *artifact.Context, before artifact.State) Change {
	now := c.State()
	change := Change{Data: now.Data.Since(before.Data)}
	if now.ExitStatus != before.ExitStatus {
		change.ExitStatus = &now.ExitStatus
	}
	return change
}

// Apply makes the change in state.
func (c Change) Apply(state *artifact.State) {
	if c.ExitStatus != nil {
		state.ExitStatus = *c.ExitStatus
	}
	if !c.Data.Empty() {
		state.Data = state.Data.Merge(c.Data)
	}
}

// HookCall is an artifact.Event in a message, with the contexts at its moment.
type HookCall struct {
	States `msgpack:",inline"`
	// Bare is the event less its error and its output's records.
	Bare  artifact.Event  `msgpack:"event"`
	Error *fault.Portable `msgpack:"error,omitempty"`
	// Kept is nil only if all were kept, as in [Output].
	Kept   []int32      `msgpack:"-"`
	Output record.Batch `msgpack:"-"`
}

func (c *HookCall) parts() []any { return []any{&c.Bare.Batch, &c.Kept, &c.Output} }

// HookCallOf returns the message for an event.
func HookCallOf(ctx context.Context, event artifact.Event) HookCall {
	call := HookCall{States: StatesOf(ctx), Bare: event, Error: fault.Export(event.Err)}
	if out := event.Output; out != nil {
		call.Bare.Output, call.Kept, call.Output = &artifact.Output{Failures: out.Failures}, keptOf(*out), out.Batch
	}
	return call
}

// Event undoes [HookCallOf].
func (c HookCall) Event() artifact.Event {
	event := c.Bare
	if event.Err = c.Error.Err(); event.Output != nil {
		event.Output = &artifact.Output{Batch: c.Output, Kept: c.Kept, Failures: event.Output.Failures}
	}
	return event
}

// HookResult is a hook's reply, and what it did to the contexts.
type HookResult struct {
	artifact.Reply `msgpack:",inline"`
	Job            Change `msgpack:"job"`
	Step           Change `msgpack:"step"`
}

func (HookResult) survivesError() {}
