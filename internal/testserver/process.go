// Package testserver starts real servers on loopback for tests and benchmarks.
package testserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// NoSkipsVariable names the environment variable that turns the skip of a test
// whose server is missing into a failure.
const NoSkipsVariable = "MILLRACE_TEST_NO_SKIPS"

// NotInstalledError says which package a server is in.
type NotInstalledError struct{ Program, Package string }

func (e *NotInstalledError) Error() string {
	return fmt.Sprintf("%s is not installed (Debian: apt-get install %s)", e.Program, e.Package)
}

// Require ends the test if err is not nil: by a skip if a server is merely
// not installed and skips are allowed, and else by a failure.
func Require(t testing.TB, err error) {
	t.Helper()
	if _, missing := errors.AsType[*NotInstalledError](err); missing && os.Getenv(NoSkipsVariable) == "" {
		t.Skip("skipped: ", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// FreePort returns a loopback port that nothing listens on now.
func FreePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.Port, listener.Close()
}

// process is a server that can be killed and started again.
type process struct {
	dir     string
	command func() *exec.Cmd
	ready   func(ctx context.Context) error
	cmd     *exec.Cmd
	exited  chan struct{}
}

// reserve gives the server a folder of its own, and returns a port for it.
func (p *process) reserve(name string) (port int, err error) {
	if port, err = FreePort(); err == nil {
		p.dir, err = os.MkdirTemp("", "millrace-"+name+"-")
	}
	return port, err
}

const startTimeout = time.Minute

// Start starts the server on its port and data, and waits until it answers.
func (p *process) Start() error {
	logPath := filepath.Join(p.dir, "server.log")
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := p.command(), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // a server's exit code tells nothing that its log does not
		close(exited)
	}()
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for err = p.ready(ctx); err != nil; err = p.ready(ctx) {
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-exited:
		case <-ctx.Done():
			p.stop(syscall.SIGKILL)
		}
		text, _ := os.ReadFile(logPath)
		return fmt.Errorf("%s did not start: %w\n%s", cmd.Path, err, text)
	}
	return nil
}

func (p *process) stop(signal syscall.Signal) {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(signal) // it may have exited
		<-p.exited
	}
}

// PID returns the id of the server's main process.
func (p *process) PID() int { return p.cmd.Process.Pid }
