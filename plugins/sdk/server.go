package sdk

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"

	"google.golang.org/grpc"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/protocol"
)

// server makes and ends the objects that the host's calls are about.
type server struct {
	artifacts []plugins.Artifact
	objects   objects
}

type none = protocol.None

func newServer(artifacts []plugins.Artifact) *server {
	return &server{artifacts: artifacts, objects: objects{byID: map[protocol.ID]*object{}}}
}

func (s *server) methods() []grpc.MethodDesc {
	return slices.Concat(
		[]grpc.MethodDesc{
			protocol.Describe.Handle(s.describe),
			protocol.New.Handle(s.create),
			protocol.Close.Handle(s.release),
			protocol.StoreBegin.Handle(s.begin),
			protocol.TxCommit.Handle(s.commit),
			protocol.TxRollback.Handle(s.release),
		},
		s.readerMethods(), s.processorMethods(), s.writerMethods(), s.partitionerMethods(), s.hookMethods(),
	)
}

func (s *server) describe(context.Context, protocol.ID, none) ([]plugins.Info, error) {
	infos := make([]plugins.Info, len(s.artifacts))
	for i, a := range s.artifacts {
		infos[i] = a.Info
	}
	return infos, nil
}

func (s *server) create(call context.Context, id protocol.ID, order protocol.Order) (protocol.Made, error) {
	registry := plugins.Registry{Compiled: s.artifacts}
	found, err := registry.Find(call, order.Role, order.Name)
	if err != nil {
		return protocol.Made{}, fault.Fatal.Wrap(err)
	}
	log := slog.With("job", order.Scope.Job, "step", order.Scope.Step, string(order.Role), order.Name)
	life, end := context.WithCancel(artifact.WithLogger(artifact.WithScope(order.Attach(context.Background()), order.Scope), log))
	o := &object{life: life}
	o.release = func(context.Context) error {
		defer end()
		return artifact.Close(o.value)
	}
	err = during(call, life, func(ctx context.Context) (err error) {
		o.value, err = found.New(plugins.WithRegistry(ctx, registry), order.Properties)
		return err
	})
	if err != nil {
		end()
		return protocol.Made{}, err
	}
	made := protocol.Made{Writer: writerKind(o.value)}
	if taker, ok := o.value.(item.Taker); ok {
		made.Takes = taker.Takes()
	}
	if hook, ok := o.value.(artifact.Hook); ok {
		made.Moments = hook.Moments()
	}
	return made, s.objects.add(call, id, o)
}

func writerKind(value any) protocol.WriterKind {
	switch value.(type) {
	case artifact.TxWriter:
		return protocol.TxWriter
	case artifact.FileWriter:
		return protocol.FileWriter
	case artifact.PlainWriter:
		return protocol.PlainWriter
	}
	return ""
}

func (s *server) release(call context.Context, id protocol.ID, _ none) (none, error) {
	_, err := s.objects.end(call, id, func(ctx context.Context, o *object) error { return o.release(ctx) })
	return none{}, err
}

func (s *server) begin(call context.Context, id protocol.ID, args protocol.Begin) (none, error) {
	return none{}, with(call, s, id, concurrent, func(w artifact.TxWriter, ctx context.Context) error {
		tx, err := w.Begin(ctx, args.TxOptions)
		if err != nil {
			return err
		}
		return s.objects.add(call, args.Tx, &object{value: tx, life: context.WithoutCancel(ctx), release: tx.Rollback})
	})
}

func (s *server) commit(call context.Context, id protocol.ID, commit artifact.Commit) (none, error) {
	found, err := s.objects.end(call, id, func(ctx context.Context, o *object) error {
		return o.value.(artifact.Tx).Commit(ctx, commit)
	})
	if !found {
		err = errGone
	}
	return none{}, err
}

// with runs a call on an object that has the interface A.
func with[A any](call context.Context, s *server, id protocol.ID, how manner, run func(A, context.Context) error) error {
	o, ok := s.objects.get(id)
	if !ok {
		return errGone
	}
	value, ok := o.value.(A)
	if !ok {
		return fault.Fatal.Errorf("%T is no %s: %w", o.value, reflect.TypeFor[A](), errors.ErrUnsupported)
	}
	return o.use(call, how, func(ctx context.Context) error { return run(value, ctx) })
}

// answer serves m with a method of the interface A, or a function of that form.
func answer[A, Args, Result any](s *server, m protocol.Method[Args, Result], how manner, method func(A, context.Context, Args) (Result, error)) grpc.MethodDesc {
	return m.Handle(func(call context.Context, id protocol.ID, args Args) (result Result, err error) {
		err = with(call, s, id, how, func(value A, ctx context.Context) (err error) {
			result, err = method(value, ctx, args)
			return err
		})
		return result, err
	})
}

// tell is answer for a method without a result.
func tell[A, Args any](s *server, m protocol.Method[Args, none], how manner, method func(A, context.Context, Args) error) grpc.MethodDesc {
	return answer(s, m, how, func(value A, ctx context.Context, args Args) (none, error) { return none{}, method(value, ctx, args) })
}

// ask is answer for a method without arguments.
func ask[A, Result any](s *server, m protocol.Method[none, Result], how manner, method func(A, context.Context) (Result, error)) grpc.MethodDesc {
	return answer(s, m, how, func(value A, ctx context.Context, _ none) (Result, error) { return method(value, ctx) })
}

// trigger is answer for a method with neither.
func trigger[A any](s *server, m protocol.Method[none, none], how manner, method func(A, context.Context) error) grpc.MethodDesc {
	return tell(s, m, how, func(value A, ctx context.Context, _ none) error { return method(value, ctx) })
}
