package protocol

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/internal/telemetry"
)

// Call calls m in a plugin. The artifact's own error is in the Reply. The one
// returned is a gRPC status, or says that a message could not be made or read.
func (m Method[Args, Result]) Call(ctx context.Context, conn grpc.ClientConnInterface, target ID, args Args) (reply Reply[Result], err error) {
	ctx, end := telemetry.Begin(ctx, telemetry.Work{Kind: telemetry.PluginCall, Name: string(m)})
	defer func() {
		if err != nil || reply.Error == nil || reply.Error.End {
			end(err)
		} else {
			end(reply.Error.Err())
		}
	}()
	if parent := telemetry.Parent(ctx); parent != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, telemetry.Header, parent)
	}
	header := request[Args]{target, args}
	sent, err := pack(&header, &header.Args)
	if err != nil {
		return reply, err
	}
	var received []byte
	if err := conn.Invoke(ctx, "/"+Service+"/"+string(m), sent, &received, grpc.ForceCodecV2(codec{})); err != nil {
		return reply, err
	}
	if err := decode(received, &reply, &reply.Result); err != nil {
		return Reply[Result]{}, fmt.Errorf("malformed reply: %w", err)
	}
	recap.Raise(ctx, reply.Notes...)
	return reply, nil
}

// Handle returns the gRPC method that answers m with serve. A panic in serve
// becomes its error.
func (m Method[Args, Result]) Handle(serve func(ctx context.Context, target ID, args Args) (Result, error)) grpc.MethodDesc {
	guarded := func(ctx context.Context, header *request[Args]) (_ Result, err error) {
		defer fault.Recover(&err)
		return serve(ctx, header.Target, header.Args)
	}
	handler := func(_ any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		var received []byte
		if err := receive(&received); err != nil {
			return nil, err
		}
		var header request[Args]
		if err := decode(received, &header, &header.Args); err != nil {
			return nil, fmt.Errorf("malformed request: %w", err)
		}
		for _, parent := range metadata.ValueFromIncomingContext(ctx, telemetry.Header) {
			ctx = telemetry.Follow(ctx, parent)
		}
		var sheet recap.Sheet
		result, err := guarded(sheet.Attach(ctx), &header)
		reply := Reply[Result]{Error: export(err), Notes: sheet.Notes()}
		if _, survives := any(result).(interface{ survivesError() }); err == nil || reply.Error.End || survives {
			reply.Result = result
		}
		return pack(&reply, &reply.Result)
	}
	return grpc.MethodDesc{MethodName: string(m), Handler: handler}
}
