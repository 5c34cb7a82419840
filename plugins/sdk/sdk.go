// Package sdk turns artifacts into a plugin:
//
//	func main() { sdk.Serve(plugins.Func("shout", shout)) }
//
// Build it into the folder that --plugins names. The artifacts are the same
// that a binary can have compiled in, and behave the same.
package sdk

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"text/tabwriter"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/tap"

	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/protocol"
)

// Serve is the whole main function of a plugin, and ends the process when the
// host is done with it or gone. Run by hand, the program lists its artifacts.
//
// The default slog logger, and whatever is printed, go to the host's log.
// Nothing may be printed on standard output before Serve is called.
func Serve(artifacts ...plugins.Artifact) {
	handshake := protocol.Handshake()
	if os.Getenv(handshake.MagicCookieKey) != handshake.MagicCookieValue {
		introduce(os.Stdout, filepath.Base(os.Args[0]), artifacts)
		os.Exit(0)
	}
	stderr := os.Stderr
	logTo(stderr)
	followHost()
	// A plugin keeps little between calls, so Go would collect garbage at nearly
	// every chunk. This raises its goal, and being untouched takes no memory.
	ballast := make([]byte, 12<<20)

	// go-plugin diverts the standard files to a stream just before it serves.
	// That would lose the last lines before a crash, so the first call undoes it.
	undivert := sync.OnceFunc(func() { os.Stdout, os.Stderr = stderr, stderr })
	onCall := grpc.InTapHandle(func(ctx context.Context, _ *tap.Info) (context.Context, error) {
		undivert()
		return ctx, nil
	})
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         protocol.Plugins(),
		Logger:          hclog.New(&hclog.LoggerOptions{Output: stderr, Level: hclog.Error, DisableTime: true}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			server := grpc.NewServer(append(append(options, onCall), protocol.ServerOptions()...)...)
			server.RegisterService(&grpc.ServiceDesc{ServiceName: protocol.Service, Methods: newServer(artifacts).methods()}, nil)
			return server
		},
	})
	runtime.KeepAlive(ballast)
	os.Exit(0)
}

func introduce(w io.Writer, program string, artifacts []plugins.Artifact) {
	fmt.Fprintf(w, "%s is a Millrace plugin (protocol %d). Put it in the folder that --plugins names,\nand jobs can refer to:\n\n", program, protocol.Version)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, a := range artifacts {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", a.Role, a.Name, a.Doc)
	}
	_ = table.Flush() // there is nowhere else to say it
}

func logTo(w io.Writer) {
	var level slog.Level
	_ = level.UnmarshalText([]byte(os.Getenv(protocol.LogLevelVariable))) // Info unless the host says otherwise
	slog.SetDefault(slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level})))
}

// followHost leaves it to the host to say when the process ends, which it does
// by closing standard input or by dying. A service manager may signal every
// process at once, and the host still needs its plugins to stop in order.
func followHost() {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
	lifeline := os.Stdin
	os.Stdin, _ = os.Open(os.DevNull) // without it, reads fail
	go func() {
		_, _ = io.Copy(io.Discard, lifeline) // an error ends it as well
		os.Exit(0)
	}()
}
