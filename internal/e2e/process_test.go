//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait, so that a hang is a failure with the logs.
const patience = 100 * time.Second

// eventually waits for what another process brings about.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// process is a master or a slave. It ends with its test.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func start(t *testing.T, dir string, env []string, program string, args ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: exec.Command(program, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = dir, &p.stdout, &p.stderr
	p.cmd.Env = append(append(os.Environ(), "GORACE=atexit_sleep_ms=0"), env...)
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // the exit code is read from the state
	}()
	t.Cleanup(func() {
		p.kill()
		if log := p.stderr.String(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "\npanic: ") {
			t.Error("a process raced or panicked")
		}
		if t.Failed() {
			t.Logf("%s %s (process %d, %s):\n%s%s", filepath.Base(program), strings.Join(args, " "), p.cmd.Process.Pid, p.cmd.ProcessState, &p.stderr, &p.stdout)
		}
	})
	return p
}

// signal does nothing to a process that has ended.
func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) awaitLog(text string) *process {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%q in the log", text), func() bool { return strings.Contains(p.stderr.String(), text) || p.hasEnded() })
	if !strings.Contains(p.stderr.String(), text) {
		p.t.Fatalf("the process ended without logging %q", text)
	}
	return p
}

// children returns the plugins, or local slaves, that the process has started.
func (p *process) children() (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.cmd.Process.Pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		for field := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(field)
			pids = append(pids, pid)
		}
	}
	return pids
}

// state returns the letter that ps would show, or X for a process that is gone.
func state(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if _, rest, ok := strings.Cut(string(stat), ") "); ok && rest[0] != 'Z' {
		return rest[:1]
	}
	return "X"
}

// wait returns the exit code, which is -1 after a signal.
func (p *process) wait() int {
	p.t.Helper()
	eventually(p.t, "a process to end", p.hasEnded)
	return p.cmd.ProcessState.ExitCode()
}

// expect waits for an exit code, and for each text in what the process printed.
func (p *process) expect(code int, texts ...string) *process {
	p.t.Helper()
	if got := p.wait(); got != code {
		p.t.Fatalf("%v: exit code %d, want %d", p.cmd.Args[1:], got, code)
	}
	for _, text := range texts {
		if !strings.Contains(p.stderr.String()+p.stdout.String(), text) {
			p.t.Fatalf("%v did not print %q", p.cmd.Args[1:], text)
		}
	}
	return p
}

type counts struct{ Read, Written, Filtered, Skipped, Parked int64 }

type summary struct {
	counts
	Execution          int64
	Status, ReasonCode string
	Runs               []struct{ Partition, Slave, Status string }
}

func decode[T any](p *process) (value T) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.stdout.String()), &value); err != nil {
		p.t.Fatalf("stdout is not the JSON expected: %v", err)
	}
	return value
}

// summary also checks that every record is accounted for.
func (p *process) summary() summary {
	p.t.Helper()
	s := decode[summary](p)
	if s.Read != s.Written+s.Filtered+s.Skipped+s.Parked {
		p.t.Fatalf("the counts do not add up: %+v", s.counts)
	}
	return s
}
