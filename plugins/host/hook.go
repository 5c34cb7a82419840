package host

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/protocol"
)

// hookRoles has the roles of hooks, each with the moment that it cannot do
// without, if any.
var hookRoles = map[plugins.Role]artifact.Moment{
	plugins.RoleBatchlet:            artifact.Run,
	plugins.RoleDecider:             artifact.Decide,
	plugins.RoleCheckpointAlgorithm: artifact.AskCheckpoint,
	plugins.RoleCollector:           artifact.Collect,
	plugins.RoleListener:            "",
	plugins.RoleAnalyzer:            "",
	plugins.RoleReducer:             "",
}

// hook is an artifact.Hook in a plugin. Unlike a reader or a writer, it is not
// made anew when a lane starts over, so it replaces an instance whose process
// has ended.
type hook struct {
	program *program
	order   protocol.Order
	moments []artifact.Moment

	mu      sync.Mutex
	current instance
	closed  bool
}

func (g *program) hookFor(i instance, order protocol.Order, moments []artifact.Moment) (*hook, error) {
	if needed := hookRoles[order.Role]; needed != "" && !slices.Contains(moments, needed) {
		return nil, fmt.Errorf("a %s must list the moment %q", order.Role, needed)
	}
	return &hook{program: g, order: order, moments: slices.Compact(slices.Sorted(slices.Values(moments))), current: i}, nil
}

func (h *hook) Moments() []artifact.Moment { return h.moments }

func (h *hook) Handle(ctx context.Context, event artifact.Event) (artifact.Reply, error) {
	target, err := h.living(ctx)
	if err != nil {
		return artifact.Reply{}, err
	}
	target.untimed = event.Moment == artifact.Run
	result, err := call(ctx, target.remote, protocol.HookHandle, protocol.HookCallOf(ctx, event), checkHookResult)
	artifact.JobOf(ctx).Update(result.Job.Apply)
	artifact.StepOf(ctx).Update(result.Step.Apply)
	return result.Reply, err
}

func (h *hook) living(ctx context.Context) (instance, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return instance{}, fault.Interrupted.Errorf("the %s is closed", h.current.title)
	case h.current.process.life.Err() != nil:
		fresh, _, err := h.program.instantiate(ctx, h.order)
		if err != nil {
			return instance{}, err
		}
		h.current = fresh
	}
	return h.current, nil
}

func (h *hook) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	return h.current.Close()
}
