package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/console"
	"github.com/millrace/millrace/jobspec"
)

func (p *program) listCommand() *cobra.Command {
	var repo repoFlags
	var query job.Query
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List executions, newest first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if query.Limit < 1 {
				return mistakef("--limit must be 1 or more")
			}
			summaries := []summary{}
			err := repo.with(cmd.Context(), false, func(operator *job.Operator) error {
				executions, err := operator.Repository.List(cmd.Context(), query)
				for _, e := range executions {
					summaries = append(summaries, summarize(e))
				}
				return err
			})
			if err != nil && !errors.Is(err, errNoRepository) {
				return err
			}
			return p.printList(summaries)
		},
	}
	repo.add(cmd, p)
	cmd.Flags().StringVar(&query.Job, "job", "", "list only the job of this `name`")
	cmd.Flags().IntVar(&query.Limit, "limit", 100, "list up to this `number`")
	return cmd
}

func (p *program) printList(summaries []summary) error {
	if p.json {
		return p.printJSON(summaries)
	}
	table := console.NewTable(p.stdout, "ID", "JOB", "STATUS", "STARTED", "TOOK", "READ", "WRITTEN", "SKIPPED", "PARKED", "PARAMETERS")
	for _, s := range summaries {
		var parameters []string
		for _, name := range slices.Sorted(maps.Keys(s.Parameters)) {
			parameters = append(parameters, name+"="+s.Parameters[name])
		}
		table.Row(fmt.Sprint(s.Execution), s.Job, string(s.Status), s.Started.Local().Format(time.DateTime), s.took(),
			humanize.Comma(s.Read), humanize.Comma(s.Written), humanize.Comma(s.Skipped), humanize.Comma(s.Parked), strings.Join(parameters, " "))
	}
	return table.Flush()
}

func (p *program) statusCommand() *cobra.Command {
	var repo repoFlags
	var withRuns bool
	cmd := &cobra.Command{
		Use:   "status ID",
		Short: "Print an execution's summary",
		Args:  needs(anID, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			return repo.withExecution(cmd.Context(), args[0], func(operator *job.Operator, e job.Execution) error {
				s := summarize(e)
				for i := 0; withRuns && i < len(e.Steps); i++ {
					runs, err := operator.Repository.Runs(cmd.Context(), e.Instance, e.Steps[i].Name)
					if err != nil {
						return err
					}
					for _, r := range runs {
						s.Runs = append(s.Runs, runSummary{e.Steps[i].Name, r.Partition, r.Execution, r.Slave,
							r.Status, r.ReasonCode, r.ReasonText, r.Started.UTC(), r.Ended.UTC()})
					}
				}
				return p.print(s)
			})
		},
	}
	repo.add(cmd, p)
	cmd.Flags().BoolVar(&withRuns, "runs", false, "add every run of each partition: its slave, times and outcome")
	return cmd
}

func (p *program) stopCommand() *cobra.Command {
	var repo repoFlags
	cmd := &cobra.Command{
		Use:   "stop ID",
		Short: "Stop a running execution, and wait until it has ended",
		Args:  needs(anID, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			return repo.withExecution(cmd.Context(), args[0], func(operator *job.Operator, e job.Execution) error {
				e, err := operator.Stop(cmd.Context(), e.ID)
				if err != nil {
					return err
				}
				return p.printSummary(e)
			})
		},
	}
	repo.add(cmd, p)
	return cmd
}

func (p *program) abandonCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "abandon ID [name=value ...]",
		Short: "Give up an unfinished instance for good, and delete its work files",
		Args:  needs(anID, true),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			given, err := parseParameters(args[1:])
			if err != nil {
				return err
			}
			return f.repo.withNewest(ctx, args[0], func(operator *job.Operator, e job.Execution) error {
				if e.Status == job.Completed {
					return &job.RefusedError{Execution: e, Reason: fmt.Sprintf("execution %d has completed this instance, so there is nothing to give up", e.ID)}
				}
				e, err := operator.Abandon(ctx, e.ID)
				if err != nil {
					return err
				}
				err = p.withBuilt(ctx, &f, storedCall(e, given), func(built *jobspec.Built) error { return operator.Discard(ctx, e, built.Job) })
				if err != nil {
					artifact.Logger(ctx).Warn("its work files or checkpoints remain; abandon it again to delete them", "cause", err)
				}
				return p.printSummary(e)
			})
		},
	}
	f.repo.add(cmd, p)
	f.plugins.add(cmd)
	return cmd
}
