package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/handler"
	"github.com/millrace/millrace/internal/transport"
	"github.com/millrace/millrace/internal/transport/redisbus"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/remotechunk"
)

// attachedFlag makes a slave end with its standard input, which its master holds.
const attachedFlag = "attached"

func (p *program) slaveCommand() *cobra.Command {
	var queue queueFlags
	var plugins pluginFlags
	var attached, commands bool
	cmd := &cobra.Command{
		Use:   "slave --redis URL",
		Short: "Work on the chunks and partitions of any master",
		Long: `Work on the chunks and partitions of any master on the same Redis and queue.

SIGINT or SIGTERM finishes or hands back the work in hand, and a second signal
ends the slave at once. Every flag has a variable: MILLRACE_REDIS for --redis, and so on.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plugins.noCommands = !commands
			return p.slave(cmd.Context(), &queue, &plugins, attached)
		},
	}
	queue.add(cmd)
	plugins.add(cmd)
	p.monitor.addMetrics(cmd)
	p.monitor.addTraces(cmd)
	cmd.Flags().BoolVar(&commands, "allow-commands", false, "let jobs run any program here, with the batchlet command")
	cmd.Flags().BoolVar(&attached, attachedFlag, false, "")
	cmd.Flags().Lookup(attachedFlag).Hidden = true
	return cmd
}

func (p *program) slave(draining context.Context, queue *queueFlags, plugins *pluginFlags, attached bool) error {
	if queue.redis == "" {
		return mistakef("name the Redis that the masters use: --redis redis://host:6379")
	}
	p.monitor.unready.Store(true)
	bus, err := queue.open()
	if err != nil {
		return err
	}
	defer bus.Close()

	// The random part tells this process from a later one with the same number.
	host, _ := os.Hostname() // only for people
	name := fmt.Sprintf("%s-%d-%s", host, os.Getpid(), strings.ToLower(rand.Text()[:6]))
	log := artifact.Logger(draining)
	if attached {
		log = log.With("slave", name)
	}
	ctx, end := context.WithCancel(artifact.WithLogger(context.WithoutCancel(draining), log))
	defer end()
	if attached {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // however it ends, the master has
			end()
			time.AfterFunc(slaveExitTime, func() { os.Exit(ExitStopped) })
		}()
	}

	registry, endPlugins, err := plugins.registry(ctx, p.App)
	if err != nil {
		return err
	}
	defer endPlugins()
	// Plugins start before work is taken, so that none waits for them.
	all, err := registry.All(ctx)
	if err != nil {
		log.Warn("a plugin is of no use", "cause", err)
	}
	if err := bus.Check(ctx); err != nil && !redisbus.Passing(err) && ctx.Err() == nil {
		return err
	}
	log.Info("ready", "name", name, "queue", queue.queue, "concurrency", queue.concurrency)
	defer context.AfterFunc(draining, func() { log.Info("finishing the work in hand; a second signal ends this slave at once") })()
	slave := &transport.Slave{
		Bus: bus, Name: name, Slots: queue.concurrency, Factory: jobspec.Factory{Registry: registry},
		Services: []transport.Service{remotechunk.Service(), handler.Service()},
	}
	var served []string
	for _, a := range all[len(registry.Compiled):] {
		served = append(served, string(a.Role)+" "+a.Name)
	}
	defer p.showSlave(ctx, draining, slave, bus, served)()
	slave.Run(ctx, draining)
	return nil
}

// showSlave puts a slave in its metrics, and on the roster until leave is called.
func (p *program) showSlave(ctx, draining context.Context, slave *transport.Slave, bus *redisbus.Bus, served []string) (leave func()) {
	if metrics := p.monitor.metrics; metrics != nil {
		metrics.Gauge("millrace_slave_slots", "The tasks that this slave can work on at once.", func() int { return slave.Slots })
		metrics.Gauge("millrace_slave_busy", "The tasks that it works on now.", slave.Busy)
	}
	card := redisbus.Card{Name: slave.Name, Version: version(), Concurrency: slave.Slots, Plugins: served, Started: time.Now()}
	ctx, cancel := context.WithCancel(ctx)
	var enlisted sync.WaitGroup
	enlisted.Go(func() {
		bus.Enlist(ctx, func() redisbus.Card {
			card.Busy, card.Draining = slave.Busy(), draining.Err() != nil
			return card
		}, p.monitor.setReady)
	})
	return func() {
		cancel()
		enlisted.Wait()
	}
}

func (f *queueFlags) open() (*redisbus.Bus, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	bus, err := redisbus.Open(f.redis, f.queue)
	if err != nil {
		return nil, mistakef("--redis: %w", err)
	}
	return bus, nil
}
