package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/builtin"
	"github.com/millrace/millrace/plugins/host"
	"github.com/millrace/millrace/repository"
)

// repoFlags says where the repository is.
type repoFlags struct{ location string }

func (f *repoFlags) add(cmd *cobra.Command, p *program) {
	cmd.Flags().StringVar(&f.location, "repo", ".millrace/repo.db", "the job repository: a SQLite `file` or a postgres:// URL")
	cmd.Flags().BoolVar(&p.json, "json", false, "print the result as JSON")
}

// errNoRepository spares the commands that only look from making one.
var errNoRepository = errors.New("no job has run with it; name another with --repo")

// with calls use with an operator on the repository.
func (f *repoFlags) with(ctx context.Context, create bool, use func(*job.Operator) error) error {
	if _, err := os.Stat(f.location); !create && !repository.IsURL(f.location) && errors.Is(err, fs.ErrNotExist) {
		return mistakef("repository %s: %w", f.location, errNoRepository)
	}
	store, err := repository.Open(ctx, f.location)
	if err != nil {
		return fmt.Errorf("open the repository: %w", err)
	}
	defer store.Close()
	return use(&job.Operator{Repository: store})
}

// withExecution is with for a command whose first argument is an ID.
func (f *repoFlags) withExecution(ctx context.Context, id string, use func(*job.Operator, job.Execution) error) error {
	number, err := strconv.ParseInt(id, 10, 64)
	if err != nil {
		return mistakef("expected the number of an execution, as `master list` shows it, and not %q", id)
	}
	return f.with(ctx, false, func(operator *job.Operator) error {
		e, err := operator.Repository.Execution(ctx, number)
		if err != nil {
			return err
		}
		return use(operator, e)
	})
}

// withNewest is withExecution for a command about the ID's instance: use is
// given the last execution of that.
func (f *repoFlags) withNewest(ctx context.Context, id string, use func(*job.Operator, job.Execution) error) error {
	return f.withExecution(ctx, id, func(operator *job.Operator, e job.Execution) (err error) {
		if e.Newest != e.ID {
			if e, err = operator.Repository.Execution(ctx, e.Newest); err != nil {
				return err
			}
		}
		return use(operator, e)
	})
}

// pluginFlags says where plugins are.
type pluginFlags struct {
	dir     string
	env     []string
	timeout time.Duration
	// noCommands is set on a slave whose operator has not allowed them.
	noCommands bool
}

func (f *pluginFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dir, "plugins", "", "the `folder` of plugin executables")
	cmd.Flags().StringSliceVar(&f.env, "plugin-env", nil, "the `names` of environment variables that plugins get")
	cmd.Flags().DurationVar(&f.timeout, "plugin-timeout", 0, "end a plugin that takes longer over one call (default no limit)")
}

// registry returns the artifacts, and a function that ends the plugins.
func (f *pluginFlags) registry(ctx context.Context, app App) (plugins.Registry, func(), error) {
	registry := plugins.Registry{Compiled: slices.Concat(builtin.Artifacts(builtin.Options{Commands: !f.noCommands}), app.Artifacts)}
	if f.dir == "" {
		return registry, func() {}, nil
	}
	folder, err := host.Open(host.Config{Dir: f.dir, Env: f.env, CallTimeout: f.timeout, Log: artifact.Logger(ctx)})
	if err != nil {
		return registry, nil, mistakef("--plugins: %w", err)
	}
	registry.Plugins = folder
	return registry, func() { _ = folder.Close() }, nil // it ends them by force if need be
}

// queueFlags says where masters and slaves meet.
type queueFlags struct {
	redis, queue string
	concurrency  int
}

func (f *queueFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.redis, "redis", "", "the `URL` of Redis: redis:// or rediss://")
	cmd.Flags().StringVar(&f.queue, "queue", "default", "the `name` of the queue that masters and slaves share")
	cmd.Flags().IntVar(&f.concurrency, "concurrency", runtime.GOMAXPROCS(0), "the `number` of chunks or partitions that a slave works on at once")
}

func (f *queueFlags) check() error {
	if f.concurrency < 1 || f.concurrency > chunk.MaxWindow {
		return mistakef("--concurrency must be from 1 to %d", chunk.MaxWindow)
	}
	return nil
}

// parseParameters reads name=value arguments.
func parseParameters(args []string) (map[string]string, error) {
	parameters := map[string]string{}
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if !ok || name == "" {
			return nil, mistakef("expected a parameter as name=value, and not %q; put quotes around a value with spaces or *", arg)
		}
		if _, twice := parameters[name]; twice {
			return nil, mistakef("the parameter %q is given twice", name)
		}
		parameters[name] = value
	}
	return parameters, nil
}

// needs accepts one argument, and parameters after it if the command takes them.
func needs(what string, parameters bool) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > 1 && !parameters {
			return fmt.Errorf("expected %s", what)
		}
		return nil
	}
}

const anID = "the number of one execution"
