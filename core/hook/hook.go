// Package hook makes batchlets, deciders, listeners and the other kinds of
// [artifact.Hook] from typed Go functions.
//
// Each kind is a struct of functions, which are optional unless they say
// otherwise, and [New] adapts it. A function that is left out costs nothing.
// Each is given a context with [artifact.JobOf] and [artifact.StepOf].
package hook

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace/millrace/core/artifact"
)

// Definition is one of this package's structs of functions.
type Definition interface {
	define(h *dispatcher)
}

// New adapts a definition. It fails if a required function is missing, or if an
// item type cannot be mapped to records.
func New(definition Definition) (artifact.Hook, error) {
	h := &dispatcher{handlers: map[artifact.Moment]handler{}}
	if definition.define(h); h.flaw != nil {
		return nil, h.flaw
	}
	return h, nil
}

type handler func(ctx context.Context, event artifact.Event) (artifact.Reply, error)

// dispatcher is a hook with one handler for each of its moments.
type dispatcher struct {
	handlers map[artifact.Moment]handler
	close    func() error
	// flaw is why the definition is of no use.
	flaw error
}

func (h *dispatcher) Moments() []artifact.Moment { return slices.Sorted(maps.Keys(h.handlers)) }

func (h *dispatcher) Handle(ctx context.Context, event artifact.Event) (artifact.Reply, error) {
	if handle, ok := h.handlers[event.Moment]; ok {
		return handle(ctx, event)
	}
	return artifact.Reply{}, nil
}

func (h *dispatcher) Close() error {
	if h.close == nil {
		return nil
	}
	return h.close()
}

func (h *dispatcher) require(given bool, function string) {
	if !given {
		h.flaw = fmt.Errorf("hook.%s is required", function)
	}
}

// on handles a moment that has no reply, if it is wanted.
func (h *dispatcher) on(moment artifact.Moment, wanted bool, listen func(context.Context, artifact.Event) error) {
	if wanted {
		h.handlers[moment] = func(ctx context.Context, event artifact.Event) (artifact.Reply, error) {
			return artifact.Reply{}, listen(ctx, event)
		}
	}
}

// at handles a moment that has neither facts nor a reply, unless call is nil.
func (h *dispatcher) at(moment artifact.Moment, call func(context.Context) error) {
	h.on(moment, call != nil, func(ctx context.Context, _ artifact.Event) error { return call(ctx) })
}
