// Package telemetry is how the engine tells an [Observer] of its work. Without
// one in the context, that costs a look-up. Package export has the observer
// behind Prometheus metrics and OpenTelemetry traces.
package telemetry

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Kind is a level of work.
type Kind string

// The kinds, from the outermost.
const (
	Execution Kind = "execution"
	Step      Kind = "step"
	// Task is a chunk or a partition in a slave's hands.
	Task Kind = "task"
	// Lane is a partition, or all the chunks of a plain step.
	Lane Kind = "lane"
	// Chunk lasts from when it has been read until it is committed or given up.
	Chunk      Kind = "chunk"
	PluginCall Kind = "plugin_call"
)

// Work describes something that begins. It holds no data of the job's records.
type Work struct {
	Kind Kind
	// Job and Step, left out, are those of the work around it.
	Job, Step string
	// Name tells it from its like: a partition's name, a plugin's method.
	Name string
	// Number is an execution's ID, or a chunk's first record.
	Number int64
	// Records, set for a step, says how far it has come. Any goroutine may call it.
	Records func() Records
}

// Records counts a step's records over all executions of its instance.
type Records struct{ Read, Written, Filtered, Skipped, Parked int64 }

// Observer is told of work. It is safe for concurrent use.
type Observer interface {
	// Begin returns the context for the work, and what to call at its end.
	Begin(ctx context.Context, work Work) (context.Context, func(error))
}

type key struct{}

type scope struct {
	observer  Observer
	job, step string
}

// With returns a context whose work is told to observer.
func With(ctx context.Context, observer Observer) context.Context {
	return context.WithValue(ctx, key{}, &scope{observer: observer})
}

// Begin is [Observer.Begin] of the context's observer, if there is one.
func Begin(ctx context.Context, work Work) (_ context.Context, end func(error)) {
	s, ok := ctx.Value(key{}).(*scope)
	if !ok {
		return ctx, func(error) {}
	}
	if work.Job, work.Step = cmp.Or(work.Job, s.job), cmp.Or(work.Step, s.step); work.Job != s.job || work.Step != s.step {
		ctx = context.WithValue(ctx, key{}, &scope{s.observer, work.Job, work.Step})
	}
	return s.observer.Begin(ctx, work)
}

// Header is the W3C name under which a [Parent] travels.
const Header = "traceparent"

// Parent returns the context's span for another process, or "" if there is none.
func Parent(ctx context.Context) string {
	if ctx.Value(key{}) == nil {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Header]
}

// Follow returns a context whose spans are children of a [Parent].
func Follow(ctx context.Context, parent string) context.Context {
	if parent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{Header: parent})
}

// Carry returns to with the span of from, if that has one.
func Carry(from, to context.Context) context.Context {
	if span := trace.SpanContextFromContext(from); span.IsValid() {
		return trace.ContextWithSpanContext(to, span)
	}
	return to
}
