package cli

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/controller"
)

func (p *program) signalCommands() []*cobra.Command {
	return []*cobra.Command{
		p.signalCommand(api.Stop, job.Stopping, "Stop a running execution, and wait until it has ended"),
		p.signalCommand(api.Suspend, job.Suspending, "Pause a running execution at its checkpoints, and wait until it rests"),
		p.signalCommand(api.Resume, job.Suspended, "Let a suspended execution go on"),
	}
}

// signalCommand sends a signal, and waits while the execution has the status pending.
func (p *program) signalCommand(signal api.Signal, pending job.Status, short string) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{Use: string(signal) + " ID", Short: short, Args: needs(anID, false)}
	f.addPatience(cmd)
	return p.operate(cmd, &f, onID(anExecution, func(ctx context.Context, s api.Service, id int64, _ api.Parameters) error {
		summary, err := s.Signal(ctx, id, signal)
		if err != nil {
			return err
		}
		return p.show(api.Follow(ctx, patient(s), summary, func(s api.Summary) bool { return s.Status != pending }))
	}))
}

// patient returns a history that rides out the restart of its controller, if it has one.
func patient(s api.Service) api.History {
	if client, ok := s.(*controller.Client); ok {
		return client.Patient()
	}
	return s
}

func (p *program) abandonCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "abandon ID [name=value ...]",
		Short: "Give up an unfinished instance for good, and delete its work files",
		Args:  needs(anID, true),
	}
	f.plugins.add(cmd)
	return p.operate(cmd, &f, onID(anExecution, func(ctx context.Context, s api.Service, id int64, given api.Parameters) error {
		return p.show(s.Abandon(ctx, id, given))
	}))
}

func (p *program) purgeCommand() *cobra.Command {
	var purge api.Purge
	cmd := &cobra.Command{
		Use:   "purge",
		Short: "Delete the history of old instances that cannot be restarted",
		Long: `Delete the history of old instances that were abandoned, or have completed
and left nothing to rerun. A purged instance still cannot run twice.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&purge.OlderThan, "older-than", "90d", "the `age` from which an instance is purged, such as 90d or 12h")
	cmd.Flags().StringVar(&purge.Job, "job", "", "purge only the job of this `name`")
	cmd.Flags().BoolVar(&purge.DryRun, "dry-run", false, "only count")
	return p.operate(cmd, &runFlags{}, func(ctx context.Context, s api.Service, _ []string) error {
		purged, err := s.Purge(ctx, purge)
		if err != nil {
			return err
		}
		if p.json {
			return p.printJSON(purged)
		}
		verb := "Purged"
		if purge.DryRun {
			verb = "To purge"
		}
		_, err = fmt.Fprintf(p.stdout, "%s: %s instances, with %s executions.\n", verb, humanize.Comma(purged.Instances), humanize.Comma(purged.Executions))
		return err
	})
}
