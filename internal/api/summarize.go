package api

import (
	"cmp"
	"maps"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
)

// rateSamples is over how many of a step's last samples its rate is taken.
const rateSamples = 10

// Summarize shows an execution whose master is gone as it will be ended.
func Summarize(e job.Execution) Summary {
	if e.Orphaned() {
		e.Outcome = e.OrphanOutcome()
	}
	recap := e.Recap()
	s := Summary{
		Execution: e.ID, Job: e.Name, Status: e.Status, ExitStatus: cmp.Or(e.ExitStatus, string(e.Status)), ReasonCode: e.ReasonCode, ReasonText: e.ReasonText,
		Counts: CountsOf(e.Counts()), Instance: e.Instance, Attempt: e.Attempt, Rerun: e.Round, Newest: e.Newest,
		LaunchedBy: e.Launcher.By, Host: e.Owner.Host, Parameters: Parameters{}, Started: e.Started.UTC(), Ended: e.Ended.UTC(), Steps: []Step{},
		Messages: []Message{}, UnlistedMessages: recap.Unlisted, Totals: map[string]string{}, MoreTotals: recap.Overflow,
	}
	maps.Copy(s.Parameters, e.Parameters)
	for _, step := range e.Steps {
		if step.Status.Running() && !e.Status.Running() {
			step.Status = job.Failed
		}
		s.Steps = append(s.Steps, Step{
			step.Name, step.Status, cmp.Or(step.ExitStatus, string(step.Status)), step.ReasonText, step.Mode, step.Guarantee,
			CountsOf(step.Counts), PartitionCounts(step.Lanes), step.Metrics(), step.Started.UTC(), step.Ended.UTC(), paceOf(step),
		})
	}
	for _, message := range recap.Messages {
		s.Messages = append(s.Messages, Message(message))
	}
	for _, total := range recap.Totals {
		s.Totals[total.Name] = total.Value.String()
	}
	return s
}

// CountsOf returns the counts as they are shown.
func CountsOf(c chunk.Counts) Counts {
	return Counts{c.Read, c.Written, c.Filtered, c.Skipped(), c.Parked, c.Ignored, c.Commits, c.Retries}
}

func paceOf(step job.StepExecution) Pace {
	if step.Status != job.Started || len(step.Samples) == 0 {
		return Reckon(step.Progress, 0, 0)
	}
	first, last := step.Samples[max(len(step.Samples)-1-rateSamples, 0)], step.Samples[len(step.Samples)-1]
	pace := Reckon(step.Progress, last.Read-first.Read, last.At-first.At)
	pace.Waiting = step.Waiting
	return pace
}

// Reckon returns the pace of a step that has lately read so many records in such a time.
func Reckon(p job.Progress, read int64, in time.Duration) Pace {
	pace := Pace{Part: min(p.Part, 1)}
	if read > 0 && in > 0 {
		pace.Rate = float64(read) / in.Seconds()
	}
	if pace.Rate > 0 && pace.Part > 0 {
		pace.SecondsLeft = int64(min(float64(p.Counts.Read)*(1-pace.Part)/pace.Part/pace.Rate, 1e7)) + 1
	}
	return pace
}
