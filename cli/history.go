package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/console"
	"github.com/millrace/millrace/internal/schedule"
)

func addPage(cmd *cobra.Command, page *api.Page) {
	cmd.Flags().IntVar(&page.Limit, "limit", 100, "list up to this `number`")
	cmd.Flags().Int64Var(&page.Before, "before", 0, "list only those below this `ID`")
}

func checkPage(page api.Page) error {
	if page.Limit < 1 || page.Before < 0 {
		return mistakef("--limit and --before must be 1 or more")
	}
	return nil
}

// printTable prints a list as JSON, or as a table with a row for each entry.
func printTable[T any](p *program, all []T, row func(T) []string, headings ...string) error {
	if p.json {
		return p.printJSON(all)
	}
	table := console.NewTable(p.stdout, headings...)
	for _, one := range all {
		table.Row(row(one)...)
	}
	return table.Flush()
}

func clock(t time.Time) string { return t.Local().Format(time.DateTime) }

// number leaves out a 0, which stands for none.
func number(n int64) string { return strings.TrimPrefix(fmt.Sprint(n), "0") }

func spell(parameters api.Parameters) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		words = append(words, name+"="+parameters[name])
	}
	return strings.Join(words, " ")
}

// timeFlag is a date or time by this host's clock, or a time with its offset.
type timeFlag struct{ *time.Time }

func (f timeFlag) Type() string   { return "time" }
func (f timeFlag) String() string { return "" }

func (f timeFlag) Set(text string) (err error) {
	if *f.Time, err = time.Parse(time.RFC3339, text); err != nil {
		*f.Time, err = time.ParseInLocation(time.DateOnly, text, time.Local)
	}
	if err != nil {
		*f.Time, err = schedule.ParseClock(text, time.Local)
	}
	return err
}

func (p *program) listCommand() *cobra.Command {
	var query api.Query
	cmd := &cobra.Command{Use: "list", Short: "List executions, newest first", Args: cobra.NoArgs}
	addPage(cmd, &query.Page)
	status := cmd.Flags().String("status", "", "list only those of this `status`")
	cmd.Flags().StringVar(&query.Job, "job", "", "list only the job of this `name`")
	cmd.Flags().BoolVar(&query.Running, "running", false, "list only those that have not ended")
	cmd.Flags().Var(timeFlag{&query.Since}, "since", "list only those that started on or after this date or time")
	cmd.Flags().Var(timeFlag{&query.Until}, "until", "list only those that started before this date or time")
	return p.operate(cmd, &runFlags{}, func(ctx context.Context, s api.Service, _ []string) error {
		if err := checkPage(query.Page); err != nil {
			return err
		}
		query.Status = job.Status(strings.ToUpper(*status))
		summaries, err := s.Executions(ctx, query)
		if err != nil {
			return err
		}
		return printTable(p, summaries, func(s api.Summary) []string {
			return []string{
				fmt.Sprint(s.Execution), s.Job, string(s.Status), clock(s.Started), took(s),
				humanize.Comma(s.Read), humanize.Comma(s.Written), humanize.Comma(s.Skipped), humanize.Comma(s.Parked), spell(s.Parameters),
			}
		}, "ID", "JOB", "STATUS", "STARTED", "TOOK", "READ", "WRITTEN", "SKIPPED", "PARKED", "PARAMETERS")
	})
}

func (p *program) statusCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{Use: "status ID", Short: "Print an execution's summary", Args: needs(anID, false)}
	withRuns := cmd.Flags().Bool("runs", false, "add every run of each partition: its slave, times and outcome")
	watch := cmd.Flags().Bool("watch", false, "show its progress until it has ended, and exit with its code")
	cmd.MarkFlagsMutuallyExclusive("runs", "watch")
	f.addPatience(cmd)
	return p.operate(cmd, &f, onID(anExecution, func(ctx context.Context, s api.Service, id int64, _ api.Parameters) error {
		summary, err := s.Execution(ctx, id)
		switch {
		case err == nil && *watch:
			meter := &remoteMeter{program: p, log: artifact.Logger(ctx)}
			defer meter.clear()
			return p.conclude(api.Follow(ctx, patient(s), summary, func(s api.Summary) bool {
				meter.show(s)
				return false
			}))
		case err != nil || !*withRuns:
			return p.show(summary, err)
		}
		var runs []api.Run
		for _, step := range summary.Steps {
			more, err := s.Runs(ctx, id, api.RunQuery{Step: step.Name})
			if err != nil {
				return err
			}
			runs = append(runs, more...)
		}
		return p.showRuns(summary, runs)
	}))
}

func (p *program) auditCommand() *cobra.Command {
	var page api.Page
	cmd := &cobra.Command{Use: "audit", Short: "List what operators and controllers have done, newest first", Args: cobra.NoArgs}
	addPage(cmd, &page)
	return p.operate(cmd, &runFlags{}, func(ctx context.Context, s api.Service, _ []string) error {
		if err := checkPage(page); err != nil {
			return err
		}
		actions, err := s.Actions(ctx, page)
		if err != nil {
			return err
		}
		return printTable(p, actions, func(a api.Action) []string {
			return []string{fmt.Sprint(a.ID), clock(a.At), a.Actor, a.Source, a.Action, a.Job, number(a.Execution), a.Outcome, a.Detail, a.ReasonText}
		}, "ID", "AT", "WHO", "FROM", "ACTION", "JOB", "EXECUTION", "OUTCOME", "DETAIL", "REASON")
	})
}
