//go:build unix

package builtin_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/builtin"
	"github.com/millrace/millrace/plugins/command"
	"github.com/millrace/millrace/plugins/property"
)

func script(text string, args ...string) command.Config {
	return command.Config{Args: append([]string{"sh", "-c", text, "sh"}, args...)}
}

// output runs a command, and returns the lines that it logged.
func (s *site) output(config command.Config) (string, error) {
	var log strings.Builder
	s.ctx = artifact.WithLogger(s.ctx, slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == "line" {
			fmt.Fprint(&log, a.Value, "|")
		}
		return a
	}})))
	err := s.run(command.Run(config))
	return log.String(), err
}

func TestCommandGetsOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("UNNAMED", "leaked")
	s := siteWith(t, "here", "sub/there")
	config := script(`echo "$1"; ls; printf %s "$UNNAMED$NAMED"`, "$HOME; *")
	got, err := s.output(config)
	s.must(err)
	s.equal(got, "$HOME; *|here|sub|")

	config.Dir, config.Env = "sub", property.Map[string]{{Key: "NAMED", Value: "given"}}
	got, err = s.output(config)
	s.must(err)
	s.equal(got, "$HOME; *|there|given|")
}

func TestCommandShowsNoSecret(t *testing.T) {
	s := siteWith(t)
	s.variables = map[string]string{"env.KEY": "hunter2\nsecond line"}
	got, err := s.output(script(`exec >&2; printf '%16380s' ''; echo "$1"; echo "bad $1"; exit 3`, "${env.KEY}"))
	s.equal(strings.TrimSpace(got), "...|${env.KEY}|bad ${env.KEY}|${env.KEY}|")
	s.equal(fmt.Sprint(err), "sh: exit status 3: ${env.KEY}")
}

func TestCommandsThatAreRefused(t *testing.T) {
	s := siteWith(t)
	s.refused(s.run(command.Run(command.Config{Args: []string{"ls -l"}})), "list each argument by itself")
	s.mistaken(plugins.RoleBatchlet, command.Run(command.Config{Args: []string{""}}), "args")
	s.mistaken(plugins.RoleBatchlet, command.Run(command.Config{Args: []string{"ls"}, Env: property.Map[string]{{Key: "A=B"}}}), "env.A=B")

	found, err := plugins.Registry{Compiled: builtin.Artifacts(builtin.Options{})}.Find(s.ctx, plugins.RoleBatchlet, "command")
	s.must(err)
	_, err = found.New(s.ctx, command.Run(script("true")).Properties)
	if s.refused(err, "--allow-commands"); !fault.Fatal.Has(err) {
		t.Errorf("got the class %v", fault.ClassOf(err))
	}
}

// lifeline returns what a command writes to the pipe "life", once it has written
// a first byte. It ends when all that hold the pipe have.
func (s *site) lifeline(start func()) io.Reader {
	s.must(syscall.Mkfifo(s.path("life"), 0o600))
	start()
	pipe, err := os.Open(s.path("life"))
	s.must(err)
	s.Cleanup(func() { s.must(pipe.Close()) })
	_, err = pipe.Read(make([]byte, 1))
	s.must(err)
	return pipe
}

func (s *site) rest(lifeline io.Reader) string {
	defer time.AfterFunc(20*time.Second, func() { panic("the command lives on") }).Stop()
	rest, err := io.ReadAll(lifeline)
	s.must(err)
	return string(rest)
}

func TestStopEndsTheCommandsGroup(t *testing.T) {
	for want, test := range map[string]struct {
		trap  string
		grace time.Duration
	}{"asked\n": {"echo asked >&3; exit", time.Minute}, "": {"", 50 * time.Millisecond}} {
		s, config := siteWith(t), script(`exec 3>life; (trap "$1" TERM; echo >&3; while :; do sleep 0.05; done) & wait`, test.trap)
		config.Grace = test.grace
		h, ended := s.batchlet(command.Run(config)), make(chan error)
		lifeline := s.lifeline(func() { go func() { ended <- s.at(h, artifact.Run) }() })
		s.must(s.at(h, artifact.Stop))
		s.equal(s.rest(lifeline), want)
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestCommandEndsWithItsHost(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux promises it")
	}
	s := siteWith(t)
	if pipe := os.Getenv("LIFELINE"); pipe != "" {
		s.must(s.run(command.Run(script(`exec 3>"$1"; echo >&3; exec sleep 60`, pipe))))
		return
	}
	host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), "LIFELINE="+s.path("life"), "TMPDIR="+s.dir)
	lifeline := s.lifeline(func() { s.must(host.Start()) })
	s.must(host.Process.Kill())
	s.refused(host.Wait(), "killed")
	s.equal(s.rest(lifeline), "")
}
