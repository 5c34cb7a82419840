package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/controller"
)

func (p *program) slavesCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "slaves",
		Short: "List the slaves of a queue, with their load and plugins",
		Args:  cobra.NoArgs,
	}
	f.slaves.addQueue(cmd)
	return p.operate(cmd, &f, func(ctx context.Context, s api.Service, _ []string) error {
		roster, remote := s.(controller.Slaves)
		if !remote {
			if roster = &f.slaves; !f.slaves.reachable() {
				return mistakef("name the slaves' Redis with --redis URL, or a controller with --server URL")
			}
		}
		slaves, err := roster.Slaves(ctx)
		if err != nil {
			return err
		}
		return printTable(p, slaves, func(s api.Slave) []string {
			load := fmt.Sprintf("%d of %d", s.Busy, s.Concurrency)
			if s.Draining {
				load += ", leaving"
			}
			return []string{s.Name, load, clock(s.Started), s.Version, strings.Join(s.Plugins, ", ")}
		}, "SLAVE", "BUSY", "STARTED", "VERSION", "PLUGINS")
	})
}

// Slaves implements [controller.Slaves]. The fleet has been prepared and, if its
// Redis is the embedded one, dialled.
func (f *slaveFleet) Slaves(ctx context.Context) ([]api.Slave, error) {
	slaves := []api.Slave{}
	if f.bus == nil {
		return slaves, nil
	}
	cards, err := f.bus.Slaves(ctx)
	if err != nil {
		return nil, fmt.Errorf("ask Redis for the slaves: %w", err)
	}
	for _, card := range cards {
		card.Plugins, card.Started, card.Seen = append([]string{}, card.Plugins...), card.Started.UTC(), card.Seen.UTC()
		slaves = append(slaves, api.Slave(card))
	}
	return slaves, nil
}
