package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/internal/protocol"
	"github.com/millrace/millrace/plugins/internal/subprocess"
)

// grace is how long a process may take to end by itself.
const grace = 2 * time.Second

// Reasons for the end of a process.
var (
	errExited   = errors.New("ended")
	errLost     = errors.New("dropped its connection")
	errUnusable = errors.New("is of no use")
)

// process is one run of a plugin.
type process struct {
	path   string
	config Config
	log    *slog.Logger
	child  *child
	lastID atomic.Uint64

	// life is cancelled, with the reason, as soon as the process is to end.
	life context.Context
	end  context.CancelCauseFunc

	ready chan struct{} // closed once conn is set
	conn  *grpc.ClientConn

	gone     chan struct{} // closed once the process is dead and obituary is set
	obituary error
}

func newProcess(ctx context.Context, config Config, path string) *process {
	p := &process{path: path, config: config, ready: make(chan struct{}), gone: make(chan struct{})}
	p.log = config.Log.With("plugin", filepath.Base(path))
	p.life, p.end = context.WithCancelCause(ctx)
	p.child = newChild(p.life, path, p.environment(), p.log)
	return p
}

func (p *process) nextID() protocol.ID { return protocol.ID(p.lastID.Add(1)) }

func (p *process) environment() []string {
	level := slog.LevelDebug
	for level < slog.LevelError && !p.log.Enabled(p.life, level) {
		level += slog.LevelInfo - slog.LevelDebug
	}
	return append(subprocess.Environment(p.config.Env...), protocol.LogLevelVariable+"="+level.String())
}

// keep takes the process from its start to its end.
func (p *process) keep() {
	client := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  protocol.Handshake(),
		Plugins:          protocol.Plugins(),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		RunnerFunc:       p.child.prepare,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: socketRoot()},
		SkipHostEnv:      true,
		GRPCDialOptions:  protocol.DialOptions(),
		Logger:           hclog.NewNullLogger(),
	})
	go p.watch()
	err := p.connect(client)
	// The one connection is made or never will be. With the socket removed now,
	// nobody else can connect, and no kill -9 leaves it behind.
	_ = os.RemoveAll(p.child.socketDir)
	if err == nil {
		close(p.ready)
		select {
		case <-p.child.exited:
			p.end(errExited)
		case <-p.life.Done():
		}
	} else {
		p.end(p.child.explain(err))
	}

	reason := context.Cause(p.life)
	p.child.finish(errors.Is(reason, errClosed) || errors.Is(reason, errLost))
	p.obituary = fault.Interrupted.Errorf("plugin %s %s", p.path, p.child.account(reason))
	if err == nil && !errors.Is(reason, errClosed) && !errors.Is(reason, errUnusable) {
		p.log.Warn("the plugin is gone, and will be started again when needed", "error", p.obituary)
	}
	close(p.gone)
	client.Kill() // only frees the connection: it could hang on a live process
}

func (p *process) connect(client *plugin.Client) error {
	started, err := client.Client()
	if err != nil {
		return err
	}
	p.conn = started.(*plugin.GRPCClient).Conn
	return p.ping(p.life)
}

// within ends the process unless stop is called in time. It counts ticks, which
// are dropped while the host itself is frozen.
func (p *process) within(limit time.Duration, offence string) (stop func()) {
	const ticks = 10
	ctx, stop := context.WithCancel(p.life)
	go func() {
		for range ticks {
			select {
			case <-time.After(limit / ticks):
			case <-ctx.Done():
				return
			}
		}
		p.end(fmt.Errorf("%s within %s, and was killed", offence, limit))
	}()
	return stop
}
