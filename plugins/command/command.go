// Package command has the batchlet command, which runs a program without a shell.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/secret"
	"github.com/millrace/millrace/plugins/internal/subprocess"
	"github.com/millrace/millrace/plugins/property"
)

const name = "command"

// Config holds the batchlet's properties.
type Config struct {
	Args  []string             `prop:"args,required" doc:"The program and its arguments. No shell reads them."`
	Dir   property.Path        `doc:"The folder to run it in. Left out, the master's working folder."`
	Env   property.Map[string] `doc:"Its variables, beside PATH, HOME and the like. It gets no others."`
	Grace time.Duration        `default:"10s" doc:"The time from SIGTERM to SIGKILL at a stop."`
}

// Artifacts returns the batchlet. Unless allowed, making it fails.
func Artifacts(allowed bool) []plugins.Artifact {
	create := newCommand
	if !allowed {
		create = refuse
	}
	return []plugins.Artifact{secret.Track(plugins.Batchlet(name, create)).WithDoc("Runs a program, and fails unless it exits with 0.")}
}

// Run refers to the batchlet from a job that is defined in Go.
func Run(config Config) plugins.Ref { return plugins.Use(name, config) }

func refuse(context.Context, Config) (artifact.Hook, error) {
	return nil, fault.Fatal.Errorf("the batchlet command may not run here; a slave runs programs only if it was started with --allow-commands")
}

type command struct {
	Config
	secrets secret.Set
}

func newCommand(ctx context.Context, config Config) (artifact.Hook, error) {
	switch {
	case len(config.Args) == 0 || config.Args[0] == "":
		return nil, property.Errorf("args", "name a program, as in [gzip, -t, in.gz]")
	case config.Grace <= 0:
		return nil, property.Errorf("grace", "must be more than 0")
	}
	for _, variable := range config.Env {
		if variable.Key == "" || strings.Contains(variable.Key, "=") {
			return nil, property.At(errors.New("is not the name of a variable"), "env", variable.Key)
		}
	}
	config.Dir = cmp.Or(config.Dir, property.Path(artifact.ScopeOf(ctx).Dir))
	c := command{config, secret.Of(ctx)}
	return hook.New(hook.Batchlet{Run: func(ctx context.Context) (string, error) { return "", c.secrets.Hide(c.run(ctx)) }})
}

func (c command) run(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env = string(c.Dir), subprocess.Environment()
	for _, variable := range c.Env {
		cmd.Env = append(cmd.Env, variable.Key+"="+variable.Value)
	}
	stdout, stderr := newOutput(ctx, "stdout", c.secrets), newOutput(ctx, "stderr", c.secrets)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, c.Grace
	cmd.Cancel = func() error {
		subprocess.Terminate(cmd.Process)
		return nil
	}
	ended, err := subprocess.Start(cmd)
	if errors.Is(err, exec.ErrNotFound) && strings.Contains(c.Args[0], " ") {
		return fault.Fatal.Errorf("%w; no shell splits `args`, so list each argument by itself", err)
	} else if err != nil {
		return cmp.Or(ctx.Err(), fault.Fatal.Errorf("start %s: %w", c.Args[0], err))
	}
	err = <-ended
	stdout.flush()
	stderr.flush()
	switch last := cmp.Or(stderr.last, stdout.last); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // only what it left behind held its output open
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case last != "":
		return fmt.Errorf("%s: %w: %.500s", c.Args[0], err, last)
	}
	return fmt.Errorf("%s: %w", c.Args[0], err)
}
