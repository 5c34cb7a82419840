//go:build unix

package host_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/host"
)

// wantReplaced checks that err ended the process pid, and that another takes its place.
func wantReplaced(t *testing.T, s site, old artifact.Processor, pid int, err error, reason ...string) {
	t.Helper()
	if wantError(t, err, reason...); !fault.Interrupted.Has(err) {
		t.Errorf("the class is %v", fault.ClassOf(err))
	}
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the process is still there: %v", err)
	}
	if pidOf(t, s.processor(t, "obey")) == pid {
		t.Error("the next instance has the same process")
	}
	if _, err := order(t.Context(), old, "a"); !fault.Interrupted.Has(err) {
		t.Errorf("the old instance gave %v", err)
	}
	check(t, artifact.Close(old))
}

func TestCrashInterruptsAndTellsItsCause(t *testing.T) {
	s := served(t, host.Config{})
	p := s.processor(t, "obey")
	pid := pidOf(t, p)
	_, err := order(t.Context(), p, "crash")
	wantReplaced(t, s, p, pid, err, "exit status 2", "panic: out of reach")
}

func TestKillInTheMiddleOfACall(t *testing.T) {
	s := served(t, host.Config{})
	p := s.processor(t, "obey")
	pid, done := pidOf(t, p), begin(t.Context(), p, "wait")
	s.awaitLog(t, "waiting")
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	wantReplaced(t, s, p, pid, <-done, "signal: killed")
}

// The idle call is the older one, so it outlasts the time that a frozen plugin gets.
func TestFrozenPluginIsKilledAndASlowOneIsNot(t *testing.T) {
	t.Parallel()
	slowSite, frozenSite := served(t, host.Config{}), served(t, host.Config{})
	slow := slowSite.processor(t, "obey")
	done := begin(t.Context(), slow, "wait")
	slowSite.awaitLog(t, "waiting")

	frozen := frozenSite.processor(t, "obey")
	pid := pidOf(t, frozen)
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, err := order(ctx, frozen, "wait")
	wantReplaced(t, frozenSite, frozen, pid, err, "was frozen")

	must(order(t.Context(), slow, "release"))
	check(t, <-done)
}

func TestCallTimeout(t *testing.T) {
	t.Parallel()
	s := served(t, host.Config{CallTimeout: 2 * time.Second})
	p := s.processor(t, "obey")
	pid := pidOf(t, p)
	_, err := order(t.Context(), p, "wait")
	wantReplaced(t, s, p, pid, err, `did not answer ProcessorProcess of processor "obey" within 2s`)
}

func TestCancellationReachesTheArtifactAndSparesTheProcess(t *testing.T) {
	s := served(t, host.Config{})
	p := s.processor(t, "obey")
	ctx, cancel := context.WithCancel(t.Context())
	pid, done := pidOf(t, p), begin(ctx, p, "wait")
	s.awaitLog(t, "waiting")
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || !fault.Interrupted.Has(err) {
		t.Errorf("got %v", err)
	}
	if line := s.awaitLog(t, "cancelled"); !strings.Contains(line, "level=WARN msg=cancelled plugin=fixtures job=job processor=obey step=step") {
		t.Errorf("logged %s", line)
	}
	if pidOf(t, p) != pid {
		t.Error("the process was replaced")
	}
}

func TestReaderDoesNotGoOnAfterALostCut(t *testing.T) {
	s := served(t, host.Config{})
	r := must(create[artifact.Reader](t, s, plugins.RoleReader, plugins.Use("words", wordsConfig{Words: []string{"wait", "a"}})))
	check(t, r.Open(t.Context(), artifact.Start{Schema: schema()}))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := r.Next(ctx, artifact.Limit{Records: 1, Bytes: 1})
		done <- err
	}()
	s.awaitLog(t, "waiting")
	cancel()
	wantError(t, <-done, "canceled")
	if cut, err := r.Next(t.Context(), artifact.Limit{Records: 1, Bytes: 1}); !fault.Interrupted.Has(err) {
		t.Errorf("got %v, %v", texts(cut.Batch), err)
	}
}

func TestCommitWithoutAnAnswerIsInDoubt(t *testing.T) {
	w := must(create[artifact.TxWriter](t, served(t, host.Config{}), plugins.RoleWriter, plugins.Ref{Name: "store"}))
	tx := must(w.Begin(t.Context(), artifact.TxOptions{}))
	if err := tx.Commit(t.Context(), artifact.Commit{Checkpoint: []byte("crash")}); !fault.Interrupted.Has(err) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheHostEndsAPlugin(t *testing.T) {
	s := served(t, host.Config{})
	p := s.processor(t, "obey")
	pid := pidOf(t, p)
	check(t, errors.Join(syscall.Kill(pid, syscall.SIGTERM), syscall.Kill(pid, syscall.SIGINT)))
	must(order(t.Context(), p, "print hello"))
	s.awaitLog(t, "msg=hello plugin=fixtures")

	check(t, s.folder.Close())
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the process outlived Close: %v", err)
	}
	_, err := create[artifact.Processor](t, s, plugins.RoleProcessor, plugins.Ref{Name: "obey"})
	wantError(t, err, "the host has closed its plugins")
}

func TestEnvironmentIsGrantedByName(t *testing.T) {
	t.Setenv("DB_PASSWORD", "hunter2")
	t.Setenv("GRANTED", "yes")
	p := served(t, host.Config{Env: []string{"GRANTED"}}).processor(t, "obey")
	for name, want := range map[string]string{"DB_PASSWORD": "", "GRANTED": "yes", "PATH": os.Getenv("PATH")} {
		if got := must(order(t.Context(), p, "env "+name)); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

// The plugin holds a named pipe open, whose end tells the test that it is gone.
func TestNoPluginOutlivesAKilledHost(t *testing.T) {
	const variable = "HOST_TEST_PIPE"
	if pipe := os.Getenv(variable); pipe != "" {
		p := served(t, host.Config{Dir: filepath.Dir(pipe)}).processor(t, "obey")
		_, err := p.Process(t.Context(), batchOf("hold "+pipe, "wait"))
		t.Fatal("the host was not killed:", err)
	}
	signals := []syscall.Signal{syscall.SIGCONT}
	if runtime.GOOS == "linux" {
		signals = append(signals, syscall.SIGSTOP)
	}
	for _, signal := range signals {
		path := filepath.Join(folderOf(t, "fixtures"), "pipe")
		check(t, syscall.Mkfifo(path, 0o600))
		cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+path)
		check(t, cmd.Start())

		pipe := must(os.Open(path))
		_ = pipe.SetReadDeadline(time.Now().Add(patience)) // not every system can
		lines := bufio.NewReader(pipe)
		var pid int
		must(fmt.Fscanln(lines, &pid))
		check(t, errors.Join(syscall.Kill(pid, signal), cmd.Process.Kill()))
		wantError(t, cmd.Wait(), "killed")
		if _, err := lines.ReadByte(); !errors.Is(err, io.EOF) {
			t.Errorf("after %v, the plugin lives on: %v", signal, errors.Join(err, syscall.Kill(pid, syscall.SIGKILL)))
		}
		check(t, pipe.Close())
	}
}
