package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/transport"
	"github.com/millrace/millrace/internal/transport/redisbus"
	"github.com/millrace/millrace/jobspec"
)

const (
	maxLocalSlaves = 256
	// slaveExitTime is how long a local slave may take to end with its master.
	slaveExitTime = 3 * time.Second
)

var errNoSlaves = errors.New("it is remote, so it needs --slaves N, or --redis URL with slaves of your own")

// slaveFleet is a master's way to its slaves. It starts the local ones, and the
// embedded Redis, once a step needs them.
type slaveFleet struct {
	queueFlags
	count    int
	commands bool
	// standing means that they serve one job after another.
	standing bool

	dialing  sync.Mutex // the branches of a split may dial at once
	program  *program
	plugins  *pluginFlags
	bus      *redisbus.Bus
	embedded *redisbus.Embedded
	dismiss  context.CancelFunc // nil until the slaves are started
	running  sync.WaitGroup
}

func (f *slaveFleet) add(cmd *cobra.Command) {
	f.queueFlags.add(cmd)
	cmd.Flags().IntVar(&f.count, "slaves", 0, "also start this `number` of local slaves, on an embedded Redis without --redis")
	cmd.Flags().BoolVar(&f.commands, "allow-commands", false, "let local slaves run commands although others can reach them through --redis")
}

func (f *slaveFleet) reachable() bool { return f.redis != "" || f.count > 0 }

// vet refuses a remote job that could reach no slaves. A rerun needs none.
func (f *slaveFleet) vet(ctx context.Context, verb api.Verb, built *jobspec.Built) error {
	switch step, remote := built.RemoteStep(); {
	case remote && verb != api.Rerun && !f.reachable():
		return mistakef("step %s: %w", step, errNoSlaves)
	case !remote && f.count > 0 && !f.standing:
		artifact.Logger(ctx).Info("no slaves are started, as no step has `remote: true`")
	}
	return nil
}

// prepare checks the flags, if the command has them.
func (f *slaveFleet) prepare(p *program, plugins *pluginFlags) (err error) {
	if f.program, f.plugins = p, plugins; !f.offered {
		return nil
	}
	if f.count < 0 || f.count > maxLocalSlaves {
		return mistakef("--slaves must be from 0 to %d", maxLocalSlaves)
	}
	if f.redis == "" {
		return f.check()
	}
	f.bus, err = f.open()
	return err
}

// dial is a [transport.Dialer].
func (f *slaveFleet) dial(ctx context.Context) (transport.MasterBus, error) {
	if !f.reachable() {
		return nil, errNoSlaves
	}
	f.dialing.Lock()
	defer f.dialing.Unlock()
	var err error
	if f.bus == nil {
		if f.embedded, err = redisbus.Embed(); err != nil {
			return nil, err
		}
		f.redis = f.embedded.URL
		if f.bus, err = f.open(); err != nil {
			return nil, err
		}
	}
	// Redis may be just restarting, or failing over.
	err = chunk.Persist(ctx, func() error {
		err := f.bus.Check(ctx)
		if redisbus.Passing(err) {
			artifact.Logger(ctx).Warn("waiting for Redis", "cause", err)
			return fault.Interrupted.Wrap(err)
		}
		return err
	})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if f.dismiss == nil {
		ctx, f.dismiss = context.WithCancel(context.WithoutCancel(ctx))
		for range f.count {
			f.running.Go(func() { f.supervise(ctx) })
		}
	}
	return f.bus, nil
}

// supervise keeps one local slave running.
func (f *slaveFleet) supervise(ctx context.Context) {
	for repeats := 0; ; repeats++ {
		started := time.Now()
		err := f.runSlave(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(started) > time.Second {
			repeats = 0
		}
		artifact.Logger(ctx).Warn("a local slave has ended; starting another", "cause", cmp.Or(err, chunk.ErrStopped))
		if (fault.Retry{}).Pause(ctx, repeats) != nil {
			return
		}
	}
}

// runSlave runs this binary as a slave, so that it has the same artifacts. The
// URL goes by the environment, where other users cannot read its password.
func (f *slaveFleet) runSlave(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	level := f.program.logLevel
	if level == "info" {
		level = "warn" // the master tells of the progress
	}
	cmd := exec.CommandContext(ctx, self, "slave", "--"+attachedFlag, "--allow-commands="+strconv.FormatBool(f.embedded != nil || f.commands),
		"--queue", f.queue, "--concurrency", strconv.Itoa(f.concurrency),
		"--plugins", f.plugins.dir, "--plugin-env", strings.Join(f.plugins.env, ","), "--plugin-timeout", f.plugins.timeout.String(),
		"--log-level", level, "--log-format", f.program.logFormat)
	cmd.Env = append(os.Environ(), variableOf("redis")+"="+f.redis, variableOf("metrics")+"=", variableOf("traces")+"="+f.program.monitor.collector)
	cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = f.program.console, ownProcessGroup(), slaveExitTime
	tether, err := cmd.StdinPipe()
	if err != nil {
		return fmt.Errorf("start a slave: %w", err)
	}
	cmd.Cancel = tether.Close
	return cmd.Run()
}

func (f *slaveFleet) close() {
	if f.dismiss != nil {
		f.dismiss()
		f.running.Wait()
	}
	if f.bus != nil {
		_ = f.bus.Close() // nothing is left to send
	}
	if f.embedded != nil {
		f.embedded.Close()
	}
}
