package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/console"
)

// summary is an execution as --json prints it.
type summary struct {
	Execution  int64      `json:"execution"`
	Job        string     `json:"job"`
	Status     job.Status `json:"status"`
	ExitStatus string     `json:"exitStatus"`
	ReasonCode string     `json:"reasonCode"`
	ReasonText string     `json:"reasonText"`
	counts
	Instance   int64             `json:"instance"`
	Attempt    int64             `json:"attempt"`
	Rerun      int               `json:"rerun,omitempty"`
	Parameters map[string]string `json:"parameters"`
	Started    time.Time         `json:"started"`
	Ended      time.Time         `json:"ended,omitzero"`
	Steps      []stepSummary     `json:"steps"`
	Runs       []runSummary      `json:"runs,omitempty"`
}

type counts struct {
	Read         int64 `json:"read"`
	Written      int64 `json:"written"`
	Filtered     int64 `json:"filtered"`
	Skipped      int64 `json:"skipped"`
	Parked       int64 `json:"parked"`
	IgnoredLines int64 `json:"ignoredLines"`
	Commits      int64 `json:"commits"`
	Retries      int64 `json:"retries"`
}

func countsOf(c chunk.Counts) counts {
	return counts{c.Read, c.Written, c.Filtered, c.Skipped(), c.Parked, c.Ignored, c.Commits, c.Retries}
}

type stepSummary struct {
	Name       string          `json:"name"`
	Status     job.Status      `json:"status"`
	ExitStatus string          `json:"exitStatus"`
	ReasonText string          `json:"reasonText,omitempty"`
	Mode       string          `json:"mode"`
	Guarantee  chunk.Guarantee `json:"guarantee"`
	counts
	Partitions partitionCounts `json:"partitions"`
	// Metrics covers the step's last execution alone.
	Metrics artifact.Metrics `json:"metrics"`
}

type partitionCounts struct {
	Total     int `json:"total"`
	Completed int `json:"completed"`
	Parked    int `json:"parked"`
}

type runSummary struct {
	Step       string     `json:"step"`
	Partition  string     `json:"partition"`
	Execution  int64      `json:"execution"`
	Slave      string     `json:"slave"`
	Status     job.Status `json:"status"`
	ReasonCode string     `json:"reasonCode"`
	ReasonText string     `json:"reasonText"`
	Started    time.Time  `json:"started"`
	Ended      time.Time  `json:"ended,omitzero"`
}

func summarize(e job.Execution) summary {
	switch {
	case e.Orphaned():
		e.Outcome = e.OrphanOutcome()
	case e.Status == job.Completed && e.HasParked():
		e.ReasonCode, e.ReasonText = "parked", "parked work waits for a rerun"
	}
	s := summary{
		Execution: e.ID, Job: e.Name, Status: e.Status, ExitStatus: cmp.Or(e.ExitStatus, string(e.Status)), ReasonCode: e.ReasonCode, ReasonText: e.ReasonText,
		counts: countsOf(e.Counts()), Instance: e.Instance, Attempt: e.Attempt, Rerun: e.Round, Parameters: e.Parameters,
		Started: e.Started.UTC(), Ended: e.Ended.UTC(), Steps: []stepSummary{},
	}
	for _, step := range e.Steps {
		if step.Status.Running() && !e.Status.Running() {
			step.Status = job.Failed
		}
		s.Steps = append(s.Steps, stepSummary{
			step.Name, step.Status, cmp.Or(step.ExitStatus, string(step.Status)), step.ReasonText, step.Mode, step.Guarantee,
			countsOf(step.Counts), partitionCounts(step.Lanes), step.Metrics(),
		})
	}
	return s
}

func (p *program) printJSON(value any) error {
	encoder := json.NewEncoder(p.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (p *program) printSummary(e job.Execution) error { return p.print(summarize(e)) }

func (p *program) print(s summary) error {
	if p.json {
		return p.printJSON(s)
	}
	fmt.Fprintf(p.stdout, "%s  %s, execution %d, %s\n\n", s.Status, s.Job, s.Execution, s.took())
	table := console.NewTable(p.stdout, "STEP", "STATUS", "READ", "WRITTEN", "FILTERED", "SKIPPED", "PARKED", "MODE", "GUARANTEE")
	for _, step := range s.Steps {
		mode := step.Mode
		if n := step.Partitions; n.Total > 1 {
			mode += fmt.Sprintf(", %d of %d done", n.Completed, n.Total)
		}
		table.Row(step.Name, string(step.Status), humanize.Comma(step.Read), humanize.Comma(step.Written), humanize.Comma(step.Filtered),
			humanize.Comma(step.Skipped), humanize.Comma(step.Parked), mode, string(step.Guarantee))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if notes := s.notes(); len(notes) > 0 {
		fmt.Fprintf(p.stdout, "\n%s\n", console.Clean(strings.Join(notes, "\n")))
	}
	return p.printRuns(s.Runs)
}

func (s summary) took() string {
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

// notes says what went wrong, and what to do next.
func (s summary) notes() (notes []string) {
	add := func(when bool, format string, args ...any) {
		if when {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	add(s.ExitStatus != string(s.Status) && s.Status != job.Abandoned, "Exit status: %s", s.ExitStatus)
	add(s.Status == job.Failed, "%s", s.ReasonText)
	add(s.Status == job.Failed || s.Status == job.Stopped, "The same command, or `master restart %d`, goes on from the checkpoint.", s.Execution)
	add(s.Status == job.Completed && (s.Skipped > 0 || s.ReasonCode != ""),
		"`master rejects %d` shows what was set aside, and `master rerun %[1]d` runs it.", s.Execution)
	add(s.IgnoredLines > 0, "Lines that hold no record, such as titles and empty rows: %s.", humanize.Comma(s.IgnoredLines))
	for _, step := range s.Steps {
		add(step.ReasonText != "" && !strings.Contains(s.ReasonText, step.ReasonText), "Step %s has failed: %s", step.Name, step.ReasonText)
		add(step.Guarantee == chunk.AtLeastOnce, "Step %s: %s", step.Name, atLeastOnceNote)
	}
	return notes
}

func (p *program) printRuns(runs []runSummary) error {
	if len(runs) == 0 {
		return nil
	}
	fmt.Fprintln(p.stdout)
	table := console.NewTable(p.stdout, "STEP", "PARTITION", "EXECUTION", "SLAVE", "STARTED", "TOOK", "STATUS", "REASON")
	for _, r := range runs {
		var took string
		if !r.Ended.IsZero() {
			took = r.Ended.Sub(r.Started).Round(time.Millisecond).String()
		}
		table.Row(r.Step, r.Partition, fmt.Sprint(r.Execution), r.Slave, r.Started.Local().Format(time.DateTime), took, string(r.Status), r.ReasonText)
	}
	return table.Flush()
}
