package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/console"
)

func (p *program) printJSON(value any) error {
	p.printed = true
	encoder := json.NewEncoder(p.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printProblem prints a refusal as the summary of the execution that is in the way.
func (p *program) printProblem(problem *api.Problem) error {
	if problem.Last == nil {
		return p.printJSON(problem)
	}
	s := *problem.Last
	s.ReasonCode, s.ReasonText = problem.ReasonCode, problem.ReasonText
	return p.printJSON(s)
}

// show prints a summary, unless there is an error.
func (p *program) show(s api.Summary, err error) error {
	if err != nil {
		return err
	}
	if p.json {
		return p.printJSON(s)
	}
	fmt.Fprintf(p.stdout, "%s  %s, execution %d, %s\n\n", s.Status, console.Clean(s.Job), s.Execution, took(s))
	err = printTable(p, s.Steps, func(step api.Step) []string {
		mode := step.Mode
		if n := step.Partitions; n.Total > 1 {
			mode += fmt.Sprintf(", %d of %d done", n.Completed, n.Total)
		}
		return []string{
			step.Name, string(step.Status), humanize.Comma(step.Read), humanize.Comma(step.Written), humanize.Comma(step.Filtered),
			humanize.Comma(step.Skipped), humanize.Comma(step.Parked), mode, string(step.Guarantee),
		}
	}, "STEP", "STATUS", "READ", "WRITTEN", "FILTERED", "SKIPPED", "PARKED", "MODE", "GUARANTEE")
	if err == nil && len(s.Totals) > 0 {
		fmt.Fprintln(p.stdout)
		err = printTable(p, slices.Sorted(maps.Keys(s.Totals)), func(name string) []string { return []string{name, s.Totals[name]} }, "TOTAL", "VALUE")
	}
	for _, lines := range [][]string{messages(s), notes(s)} {
		if len(lines) > 0 {
			fmt.Fprintf(p.stdout, "\n%s\n", console.Clean(strings.Join(lines, "\n")))
		}
	}
	return err
}

func took(s api.Summary) string {
	switch {
	case s.Status.Running():
		return time.Since(s.Started).Round(time.Second).String() + " so far"
	case s.Ended.IsZero():
		return "cut short"
	}
	took := s.Ended.Sub(s.Started)
	if took > time.Minute {
		took = took.Round(time.Second)
	}
	return took.String()
}

func messages(s api.Summary) (lines []string) {
	for _, m := range s.Messages {
		if m.Warning {
			m.Text = "warning: " + m.Text
		}
		lines = append(lines, "- "+indent(m.Text))
	}
	if s.UnlistedMessages > 0 {
		lines = append(lines, fmt.Sprintf("- and %s more messages, which are in the log", humanize.Comma(s.UnlistedMessages)))
	}
	return lines
}

// notes says what went wrong, and what to do next.
func notes(s api.Summary) (notes []string) {
	add := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	unfinished := s.Status == job.Failed || s.Status == job.Stopped
	add(s.ExitStatus != string(s.Status) && s.Status != job.Abandoned, "Exit status: %s", s.ExitStatus)
	add(unfinished && s.ReasonText != "", "%s", s.ReasonText)
	add(s.AwaitsTakeover, "The next controller on this repository goes on with it, unless `master stop %d` comes first.", s.Execution)
	add(s.Newest > s.Execution, "The last execution of its instance is %d.", s.Newest)
	add(unfinished && s.Newest == s.Execution && !s.AwaitsTakeover, "The same command, or `master restart %d`, goes on from the checkpoint.", s.Execution)
	add(s.Status == job.Suspended, "`master resume %d` lets it go on.", s.Execution)
	add(s.Status == job.Completed && (s.Skipped > 0 || s.HasParked()),
		"`master rejects %d` shows what was set aside, and `master rerun %[1]d` runs it.", s.Execution)
	add(s.IgnoredLines > 0, "Lines that hold no record, such as titles and empty rows: %s.", humanize.Comma(s.IgnoredLines))
	add(s.MoreTotals, "There were more totals than a job keeps.")
	for _, step := range s.Steps {
		add(step.Status == job.Started, "Step %s: %s", step.Name, figures(step))
		add(step.Status == job.Failed && step.ReasonText != "" && !strings.Contains(s.ReasonText, step.ReasonText), "Step %s has failed: %s", step.Name, step.ReasonText)
		add(step.Guarantee == chunk.AtLeastOnce, "Step %s: %s", step.Name, atLeastOnceNote)
	}
	return notes
}

func (p *program) showRuns(s api.Summary, runs []api.Run) error {
	if p.json {
		return p.printJSON(struct {
			api.Summary
			Runs []api.Run `json:"runs,omitempty"`
		}{s, runs})
	}
	if err := p.show(s, nil); err != nil || len(runs) == 0 {
		return err
	}
	fmt.Fprintln(p.stdout)
	return printTable(p, runs, func(r api.Run) []string {
		var took string
		if !r.Ended.IsZero() {
			took = r.Ended.Sub(r.Started).Round(time.Millisecond).String()
		}
		return []string{r.Step, r.Partition, fmt.Sprint(r.Execution), r.Slave, clock(r.Started), took, string(r.Status), r.ReasonText}
	}, "STEP", "PARTITION", "EXECUTION", "SLAVE", "STARTED", "TOOK", "STATUS", "REASON")
}
