package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin/runner"

	"github.com/millrace/millrace/plugins/internal/protocol"
	"github.com/millrace/millrace/plugins/internal/subprocess"
)

const notPlugin = "if it is no plugin, move it out of the folder or take away its execute permission"

// child is a plugin as the operating system sees it. It replaces go-plugin's
// own runner, which shares the host's standard input and process group, and
// tells nobody how a process ended.
type child struct {
	life      context.Context
	cmd       *exec.Cmd
	socketDir string
	output    *output
	// lifeline is the plugin's standard input. It closes however the host ends.
	lifeline io.Closer
	id       atomic.Int64
	exited   chan struct{}
}

func newChild(life context.Context, path string, env []string, log *slog.Logger) *child {
	cmd := exec.Command(path)
	cmd.Env = env
	cmd.WaitDelay = grace / 4 // the plugin's own children may hold its output open
	return &child{life: life, cmd: cmd, output: newOutput(log), exited: make(chan struct{})}
}

// prepare takes the handshake's variables from go-plugin.
func (c *child) prepare(_ hclog.Logger, template *exec.Cmd, socketDir string) (runner.Runner, error) {
	c.cmd.Env, c.socketDir = append(c.cmd.Env, template.Env...), socketDir
	return c, nil
}

func (c *child) Start(context.Context) (err error) {
	c.cmd.Stdout, c.cmd.Stderr = &c.output.stdout, &c.output.stderr
	if c.lifeline, err = c.cmd.StdinPipe(); err != nil {
		return err
	}
	ended, err := subprocess.Start(c.cmd)
	if err != nil {
		return err
	}
	c.id.Store(int64(c.cmd.Process.Pid))
	stop := context.AfterFunc(c.life, c.output.endHandshake)
	go func() {
		<-ended //nolint:errcheck // account reads the outcome
		stop()
		c.output.close()
		close(c.exited)
	}()
	return nil
}

func (c *child) pid() int { return int(c.id.Load()) }

// finish returns once the process is dead. If patient, it may end by itself.
func (c *child) finish(patient bool) {
	if c.pid() == 0 {
		return
	}
	if patient {
		_ = c.lifeline.Close() // it is closed already if the process has ended
		select {
		case <-c.exited:
		case <-time.After(grace):
		}
	}
	_ = c.Kill(c.life)
	<-c.exited
}

// explain words go-plugin's failure to start or reach the process.
func (c *child) explain(err error) error {
	line := c.output.firstLine()
	switch {
	case c.pid() == 0:
		return fmt.Errorf("cannot be run (%w); check that it is built for this machine, or that its #! line names an interpreter", err)
	case line == "":
		return errors.New("sent no handshake; " + notPlugin)
	case strings.Count(line, "|") < 3:
		return fmt.Errorf("printed %.100q in place of the handshake; a plugin must print nothing on standard output before it serves; %s", line, notPlugin)
	}
	if version := strings.Split(line, "|")[1]; version != strconv.Itoa(protocol.Version) {
		return fmt.Errorf("speaks version %.20q of the plugin protocol, and this Millrace speaks version %d; "+
			"use a build of the plugin that is made for this release", version, protocol.Version)
	}
	return fmt.Errorf("cannot be reached by its handshake %.200q: %w", line, err)
}

// account says why and how a finished process ended.
func (c *child) account(reason error) string {
	switch {
	case errors.Is(reason, errClosed):
		return "is not running: " + reason.Error()
	case c.pid() == 0:
		return reason.Error()
	case errors.Is(reason, errLost):
		reason = errExited
	}
	return fmt.Sprintf("%v (%v)%s", reason, c.cmd.ProcessState, c.output.lastWords())
}

func (c *child) Kill(context.Context) error {
	if c.pid() == 0 {
		return nil
	}
	select {
	case <-c.exited:
	default:
		subprocess.Kill(c.cmd.Process)
	}
	return nil
}

func (c *child) Wait(context.Context) error {
	<-c.exited
	return nil
}

// PluginToHost refuses an address on another machine: calls are not encrypted.
func (c *child) PluginToHost(network, address string) (string, string, error) {
	if network == "tcp" {
		if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
			return "", "", errors.New("a plugin must listen on a Unix socket or a loopback address")
		}
	}
	return network, address, nil
}

func (c *child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

func (c *child) Stdout() io.ReadCloser           { return c.output.handshake }
func (c *child) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (c *child) Name() string                    { return c.cmd.Path }
func (c *child) ID() string                      { return strconv.Itoa(c.pid()) }
func (c *child) Diagnose(context.Context) string { return "" }
