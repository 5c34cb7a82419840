package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// stopTimeout is how long a process has between SIGTERM and SIGKILL.
const stopTimeout = 10 * time.Second

// process is a program whose output is kept for an error message.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// newProcess prepares a program that is sent SIGTERM when ctx ends. It does not
// inherit the MILLRACE_ variables, which would change what is measured.
func newProcess(ctx context.Context, env []string, program string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(ctx, program, args...)}
	p.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MILLRACE_") }), env...)
	p.Stdout, p.Stderr, p.WaitDelay = &p.stdout, &p.stderr, stopTimeout
	p.Cancel = func() error { return p.Process.Signal(syscall.SIGTERM) }
	return p
}

// timed runs the program, and returns the wall time from its start to its exit.
func (p *process) timed() (time.Duration, error) {
	start := time.Now()
	err := p.Run()
	return time.Since(start), p.explain(err)
}

func (p *process) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w\n%s%s", filepath.Base(p.Path), err, &p.stdout, &p.stderr)
}
