// Package protocol is what a host and a plugin say to each other: the
// handshake, the methods and their messages. docs/plugin-protocol.md describes
// it for other languages.
package protocol

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/millrace/millrace/core/record"
)

const (
	// Version changes when an old peer could misread a message. New methods
	// and new keys do not change it.
	Version = 1
	// Service is the gRPC service of this version.
	Service = "millrace.plugin.v1.Plugin"
	// MaxMessageBytes leaves a batch of the largest size room for its framing
	// and its keys.
	MaxMessageBytes = 2 * record.MaxBatchBytes

	// LogLevelVariable holds the lowest slog level that the host logs.
	LogLevelVariable = "MILLRACE_PLUGIN_LOG_LEVEL"
)

// A window of several chunks lets one cross without waiting for a window
// update. Being static, it also stops gRPC from probing for bandwidth.
const (
	windowBytes = 16 << 20
	bufferBytes = 256 << 10
)

// Handshake tells a program that a host started it. It is no secret.
func Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: "MILLRACE_PLUGIN", MagicCookieValue: "artifacts"}
}

// Plugins returns the set that go-plugin wants at both ends. The service
// itself is registered on the server and called on the connection directly.
func Plugins() plugin.PluginSet { return plugin.PluginSet{"artifacts": overGRPC{}} }

type overGRPC struct{ plugin.NetRPCUnsupportedPlugin }

func (overGRPC) GRPCServer(*plugin.GRPCBroker, *grpc.Server) error { return nil }

func (overGRPC) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}

// DialOptions returns the host's settings for a connection.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithReadBufferSize(bufferBytes), grpc.WithWriteBufferSize(bufferBytes),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessageBytes)),
		grpc.WithIdleTimeout(0), // a connection is never made again
	}
}

// ServerOptions returns a plugin's settings.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(windowBytes),
		grpc.ReadBufferSize(bufferBytes), grpc.WriteBufferSize(bufferBytes),
		grpc.MaxRecvMsgSize(MaxMessageBytes),
		grpc.ForceServerCodecV2(codec{}),
	}
}
