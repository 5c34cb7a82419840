package cli

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/builtin"
	"github.com/millrace/millrace/plugins/host"
)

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
	offered      bool // by the command
}

func (f *queueFlags) addQueue(cmd *cobra.Command) {
	f.offered, f.concurrency = true, runtime.GOMAXPROCS(0)
	cmd.Flags().StringVar(&f.redis, "redis", "", "the `URL` of Redis: redis:// or rediss://")
	cmd.Flags().StringVar(&f.queue, "queue", "default", "the `name` of the queue that masters and slaves share")
}

func (f *queueFlags) add(cmd *cobra.Command) {
	f.addQueue(cmd)
	cmd.Flags().IntVar(&f.concurrency, "concurrency", f.concurrency, "the `number` of chunks or partitions that a slave works on at once")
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
