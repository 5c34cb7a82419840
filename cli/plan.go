package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/schedule"
)

const aPlanID = "the number of one plan"

func (p *program) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "plan", Short: "Plan jobs for a controller to start, once or by cron",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(p.planAddCommand(), p.planListCommand(), p.firingsCommand(),
		p.planChangeCommand("remove", "Remove a plan; a job that it has started goes on", api.Service.RemovePlan),
		p.planChangeCommand("pause", "Keep a plan from firing", pausing(true)),
		p.planChangeCommand("resume", "Let a paused plan fire again; the times that have passed count as missed", pausing(false)))
	return cmd
}

func (p *program) planAddCommand() *cobra.Command {
	var f runFlags
	var plan api.NewPlan
	cmd := &cobra.Command{
		Use:   "add JOB [name=value ...]",
		Short: "Plan a job of the controller's folder",
		Long: `Plan a job of the controller's folder.

In a value, {date} and {time} stand for the planned time. They take offsets in
h, d, w, mo and y, and a strftime format: {date-1d}, {date-1mo:%Y%m}.`,
		Example: `  master plan add billing 'day={date-1d}' --cron '30 2 * * *' --zone Europe/Paris
  master plan add billing day=2027-01-30 --at 2027-01-31T22:00 --zone UTC`,
		Args: needs("a job", true),
	}
	cmd.Flags().StringVar(&plan.At, "at", "", "fire once, at this `time`")
	cmd.Flags().StringVar(&plan.Cron, "cron", "", "fire at the times of this `expression`: minute, hour, day, month and weekday")
	cmd.Flags().StringVar(&plan.Zone, "zone", "", "the time `zone`, such as Europe/Paris or UTC")
	cmd.Flags().StringVar((*string)(&plan.Missed), "missed", "", "`which` missed times fire late: all, latest or skip (default all if a value holds the planned time, else latest)")
	cmd.Flags().BoolVar(&plan.New, "new", false, "start a new instance at each firing")
	cmd.Flags().BoolVar(&plan.DryRun, "dry-run", false, "show its next times, and store nothing")
	f.addJobs(cmd)
	return p.operate(cmd, &f, func(ctx context.Context, s api.Service, args []string) (err error) {
		plan.Job = args[0]
		if plan.Parameters, err = parseParameters(args[1:]); err != nil {
			return err
		}
		added, err := s.AddPlan(ctx, plan)
		if err != nil {
			return err
		}
		if err := p.printPlan(added); err != nil || p.json {
			return err
		}
		fmt.Fprintln(p.stdout)
		return printTable(p, added.Upcoming, func(u api.Upcoming) []string { return []string{inZone(u.At, added), spell(u.Parameters)} }, "FIRES", "WITH")
	})
}

func (p *program) planListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the plans, with their next times and last firings", Args: cobra.NoArgs}
	return p.operate(cmd, &runFlags{}, func(ctx context.Context, s api.Service, _ []string) error {
		plans, err := s.Plans(ctx)
		if err != nil {
			return err
		}
		return p.printPlans(plans)
	})
}

type planChange func(api.Service, context.Context, int64) (api.Plan, error)

func pausing(paused bool) planChange {
	return func(s api.Service, ctx context.Context, id int64) (api.Plan, error) {
		return s.PausePlan(ctx, id, paused)
	}
}

func (p *program) planChangeCommand(verb, short string, change planChange) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " PLAN", Short: short, Args: needs(aPlanID, false)}
	return p.operate(cmd, &runFlags{}, onID(aPlan, func(ctx context.Context, s api.Service, id int64, _ api.Parameters) error {
		plan, err := change(s, ctx, id)
		if err != nil {
			return err
		}
		return p.printPlan(plan)
	}))
}

func (p *program) firingsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "firings PLAN", Short: "List what became of a plan's times, newest first", Args: needs(aPlanID, false)}
	limit := cmd.Flags().Int("limit", 100, "list up to this `number`")
	return p.operate(cmd, &runFlags{}, onID(aPlan, func(ctx context.Context, s api.Service, id int64, _ api.Parameters) error {
		if *limit < 1 {
			return mistakef("--limit must be 1 or more")
		}
		firings, err := s.Firings(ctx, id, *limit)
		if err != nil {
			return err
		}
		return printTable(p, firings, func(f api.Firing) []string {
			return []string{clock(f.Planned), clock(f.Fired), f.Outcome, number(f.Execution), string(f.Status), f.ReasonText}
		}, "PLANNED", "FIRED", "OUTCOME", "EXECUTION", "STATUS", "REASON")
	}))
}

func (p *program) printPlan(plan api.Plan) error {
	if p.json {
		return p.printJSON(plan)
	}
	return p.printPlans([]api.Plan{plan})
}

func (p *program) printPlans(plans []api.Plan) error {
	return printTable(p, plans, func(plan api.Plan) []string {
		next, last := "never", ""
		switch {
		case len(plan.Upcoming) == 0:
		case plan.Paused:
			next = "paused"
		case time.Since(plan.Upcoming[0].At) > time.Minute:
			next = inZone(plan.Upcoming[0].At, plan) + ", overdue"
		default:
			next = inZone(plan.Upcoming[0].At, plan)
		}
		if f := plan.Last; f != nil {
			last = strings.TrimSuffix(fmt.Sprintf("%s %s: %s", number(f.Execution), cmp.Or(string(f.Status), f.Outcome), f.ReasonText), ": ")
		}
		return []string{number(plan.ID), plan.Job, cmp.Or(plan.Cron, "once"), plan.Zone, string(plan.Missed), next, spell(plan.Parameters), last}
	}, "PLAN", "JOB", "WHEN", "ZONE", "MISSED", "NEXT", "PARAMETERS", "LAST")
}

func inZone(t time.Time, plan api.Plan) string {
	if zone, err := schedule.Zone(plan.Zone); err == nil {
		t = t.In(zone)
	}
	return t.Format("Mon 2006-01-02 15:04 MST")
}
