package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// stopTimeout is how long a process has between SIGTERM and SIGKILL.
const stopTimeout = 10 * time.Second

// process is a program whose output is kept for an error message.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	wall           time.Duration // from its start to its exit
}

// newProcess prepares a program that is sent SIGTERM when ctx ends. It does not
// inherit the MILLRACE_ variables, which would change what is measured.
func newProcess(ctx context.Context, program string, args ...string) *process {
	forgetPeak()
	p := &process{Cmd: exec.CommandContext(ctx, program, args...)}
	p.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MILLRACE_") }), "PGCLIENTENCODING=UTF8")
	p.Stdout, p.Stderr, p.WaitDelay = &p.stdout, &p.stderr, stopTimeout
	p.Cancel = func() error { return p.Process.Signal(syscall.SIGTERM) }
	return p
}

func (p *process) run() error {
	start := time.Now()
	err := p.Run()
	p.wall = time.Since(start)
	return p.explain(err)
}

// usage is what a run took.
type usage struct {
	wall, cpu time.Duration
	peak      int64 // resident bytes
}

// usage covers the children that the process has waited for, such as its plugins.
func (p *process) usage() usage {
	return usage{p.wall, p.ProcessState.UserTime() + p.ProcessState.SystemTime(), peakMemory(p.ProcessState)}
}

func (p *process) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w\n%s%s", filepath.Base(p.Path), err, &p.stdout, &p.stderr)
}

// crew is the processes that last for all runs of a case: slaves, or a controller.
type crew struct {
	members []*process
	running sync.WaitGroup
	// alive ends when the crew is stopped, or with the error of a member that
	// exited before that. A run that ignored it would wait for ever.
	alive context.Context
	end   context.CancelCauseFunc
}

func newCrew(ctx context.Context) *crew {
	c := &crew{}
	c.alive, c.end = context.WithCancelCause(ctx)
	return c
}

// start adds a process that was prepared with the context alive.
func (c *crew) start(p *process) error {
	if err := p.Start(); err != nil {
		return err
	}
	c.members = append(c.members, p)
	c.running.Go(func() { c.end(p.explain(errors.Join(errors.New("exited early"), p.Wait()))) })
	return nil
}

// stop ends the crew, and returns its whole CPU time and the peak of its largest member.
func (c *crew) stop() (all usage) {
	c.end(nil)
	c.running.Wait()
	for _, p := range c.members {
		all.cpu, all.peak = all.cpu+p.usage().cpu, max(all.peak, p.usage().peak)
	}
	return all
}
