package sdk

import (
	"context"
	"reflect"

	"google.golang.org/grpc"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/internal/protocol"
)

func (s *server) hookMethods() []grpc.MethodDesc {
	return []grpc.MethodDesc{
		answer(s, protocol.HookHandle, concurrent, func(h artifact.Hook, ctx context.Context, call protocol.HookCall) (protocol.HookResult, error) {
			return handle(ctx, h, call)
		}),
	}
}

// handle gives each call contexts of its own, which tells its changes from those
// of the calls beside it.
func handle(life context.Context, h artifact.Hook, call protocol.HookCall) (result protocol.HookResult, err error) {
	ctx := call.Attach(life)
	job, step := artifact.JobOf(ctx), artifact.StepOf(ctx)
	defer lendTransient(artifact.JobOf(life), job)()
	defer lendTransient(artifact.StepOf(life), step)()
	defer func() { result.Job, result.Step = protocol.ChangeOf(job, call.Job), protocol.ChangeOf(step, call.Step) }()
	defer fault.Recover(&err)
	result.Reply, err = h.Handle(ctx, call.Event())
	return result, err
}

// lendTransient carries an instance's transient value through one of its calls.
func lendTransient(instance, call *artifact.Context) (giveBack func()) {
	lent := instance.Transient()
	call.SetTransient(lent)
	return func() {
		now := call.Transient()
		if now != nil && !reflect.ValueOf(now).Comparable() || now != lent {
			instance.SetTransient(now)
		}
	}
}
