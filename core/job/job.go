// Package job runs jobs and keeps their history.
//
// An instance is a job with its identifying parameters, and an [Execution] is
// one attempt at it. The [Operator] gives an instance one owner at a time. Each
// step records its lanes in a [Ledger], which writes to the [Repository] in
// batches and only while its execution is that owner.
package job

import (
	"context"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/executioncontext"
)

// Job is a job with its parameters put in, ready to run.
type Job struct {
	Call
	Flow  Flow
	Rules Rules
	// NotRestartable refuses a second execution of an instance.
	NotRestartable bool
	// Timeout, unless 0, is how long one execution may run.
	Timeout time.Duration
	// MaxConcurrent, unless 0, bounds the running executions of the job's name.
	MaxConcurrent int
	Properties    Properties
	// Listeners may be nil.
	Listeners HookSource
}

// Call says which job is meant, and what it takes to load that job again.
type Call struct {
	Name string
	// Identity is the same for calls that mean the same instance.
	Identity string
	// Parameters holds no secrets.
	Parameters map[string]string
	// File is the job file, and empty for a job that is compiled in.
	File string
	// Dir is where relative paths start.
	Dir string
}

// Step is one part of a job. It learns from its ledger what earlier
// executions of the instance have done.
type Step interface {
	Name() string
	// Admit returns an error if the step, as it is defined now, must not go on
	// from what the ledger holds. It changes nothing.
	Admit(ledger *Ledger) error
	// Run does what is left. When ctx ends with the cause [chunk.ErrStopped],
	// it returns that error once nothing more can be written.
	Run(ctx context.Context, ledger *Ledger) error
	// Discard deletes what an unfinished step keeps outside the repository.
	Discard(ctx context.Context, ledger *Ledger) error
}

// Status is the state of an execution, a step or a lane.
type Status string

// The statuses. Only a lane is ever Parked. Suspending becomes Suspended once no
// transaction is open and nothing more is written.
const (
	Starting   Status = "STARTING"
	Started    Status = "STARTED"
	Suspending Status = "SUSPENDING"
	Suspended  Status = "SUSPENDED"
	Stopping   Status = "STOPPING"
	Stopped    Status = "STOPPED"
	Failed     Status = "FAILED"
	Completed  Status = "COMPLETED"
	Abandoned  Status = "ABANDONED"
	Parked     Status = "PARKED"
)

// Running reports whether an execution of this status has not ended.
func (s Status) Running() bool {
	return s == Started || s == Suspending || s == Suspended || s == Stopping
}

// Outcome is how an execution or a step stands.
type Outcome struct {
	Status Status `msgpack:"status"`
	// ReasonCode is one of [Reasons], or the class of an artifact's error.
	ReasonCode string `msgpack:"reasonCode,omitempty"`
	ReasonText string `msgpack:"reasonText,omitempty"`
	// ExitStatus is what transitions match. An execution's is its status unless set.
	ExitStatus string `msgpack:"exitStatus,omitempty"`
	// RestartAt is the item at which an execution's successor begins, if not the first.
	RestartAt string `msgpack:"restartAt,omitempty"`
}

// Execution is one attempt at an instance.
type Execution struct {
	ID       int64
	Instance int64
	// Serial numbers the instances of one identity, and Attempt the executions
	// of one instance. Both start at 1.
	Serial, Attempt int64
	// Newest is the ID of the instance's last execution.
	Newest int64
	// Round is 0, or the number of the rerun that this execution belongs to.
	Round int
	Call
	Outcome
	Owner    Owner
	Launcher Launcher
	// Renewed is when the owner last renewed its lease, and Silence how long ago
	// that was. Like Started and Ended, both are by the repository's clock.
	Renewed        time.Time
	Silence        time.Duration
	Started, Ended time.Time
	// Steps holds the last record of each step up to this execution.
	Steps []StepExecution
	// Raised is the job's own share of [Execution.Recap].
	Raised []Raised
	// Purged means that this is only the mark that a purge has kept of an instance's
	// last execution: its ID, Serial, Name, Identity, Status and Ended.
	Purged bool
}

// Launcher says who has launched an execution.
type Launcher struct {
	// Controller names the controller that runs it. It is empty for a command or a program.
	Controller string
	// By says on whose request, and Plan names the planned job that was due.
	By, Plan string
}

// Raised is what a decider, or the job's listeners, raised in the last execution that called them.
type Raised struct {
	// Decision is empty for the listeners.
	Decision string      `msgpack:"decision,omitempty"`
	Recap    recap.Recap `msgpack:"recap"`
}

// Counts covers the instance up to this execution, and counts each record once.
func (e Execution) Counts() chunk.Counts {
	var total chunk.Counts
	for _, step := range e.Steps {
		total = total.Plus(step.Counts)
	}
	return total
}

// Recap is what the steps, deciders and listeners of the instance have raised, up to this execution.
func (e Execution) Recap() (all recap.Recap) {
	for _, step := range e.Steps {
		all = all.Plus(step.Recap)
	}
	for _, raised := range e.Raised {
		all = all.Plus(raised.Recap)
	}
	return all
}

// HasParked reports whether parked work waits for a rerun.
func (e Execution) HasParked() bool {
	for _, step := range e.Steps {
		if step.Counts.Parked > 0 || step.Lanes.Parked > 0 {
			return true
		}
	}
	return false
}

// StepExecution is what one execution did with a step.
type StepExecution struct {
	Name string `msgpack:"name"`
	// Sequence counts the step executions of one execution, from 1.
	Sequence  int   `msgpack:"sequence"`
	Execution int64 `msgpack:"execution"`
	Outcome   `msgpack:"outcome,noinline"`
	Progress  `msgpack:"progress,noinline"`
	Mode      string          `msgpack:"mode"`
	Guarantee chunk.Guarantee `msgpack:"guarantee"`
	Started   time.Time       `msgpack:"started"`
	Ended     time.Time       `msgpack:"ended"`
	// Starts counts the step's starts in the instance, this one included.
	Starts int `msgpack:"starts"`
	// Lap is the ID of the step's execution with which a loop last came back to it, or 0.
	Lap int64 `msgpack:"lap,omitempty"`
	// Data is the step's persistent user data.
	Data executioncontext.Context `msgpack:"data"`
	// Recap covers all executions of the instance, as Counts does.
	Recap recap.Recap `msgpack:"recap,omitempty"`
	// Aside is the part of Recap that the master's own hooks have raised.
	Aside recap.Recap `msgpack:"aside,omitempty"`
	// Before is what Counts was at the start.
	Before chunk.Counts `msgpack:"before"`
	// Rollbacks sums those of chunk.Result.
	Rollbacks int64 `msgpack:"rollbacks,omitempty"`
	// Samples runs from the step execution's start to now, or to its end.
	Samples []Sample `msgpack:"samples,omitempty"`
	// Waiting is what holds a running step up, if that is known; see [WaitingFor].
	Waiting string `msgpack:"waiting,omitempty"`
}

// ID is unique in the repository.
func (s StepExecution) ID() int64 { return s.Execution<<32 | int64(s.Sequence) }

// Metrics covers this step execution alone.
func (s StepExecution) Metrics() artifact.Metrics {
	// A rerun takes records out of the skips, and a crash may take back what was counted.
	c := s.Counts.Minus(s.Before)
	return artifact.Metrics{
		Read: max(c.Read-c.ReadSkips, 0), Write: max(c.Written, 0), Filter: max(c.Filtered, 0),
		Commit: max(c.Commits, 0), Rollback: max(c.Rollbacks, 0) + s.Rollbacks,
		ReadSkips: max(c.ReadSkips, 0), ProcessSkips: max(c.ProcessSkips, 0), WriteSkips: max(c.WriteSkips, 0),
	}
}

func (s StepExecution) state(instance int64) artifact.State {
	state := artifact.State{Name: s.Name, ID: s.ID(), Instance: instance, Status: string(s.Status), ExitStatus: s.ExitStatus, Data: s.Data, Metrics: s.Metrics()}
	if s.ReasonText != "" {
		state.Failure = &fault.Portable{Message: s.ReasonText}
	}
	return state
}

// Progress is how far a step has come, over all executions of its instance.
type Progress struct {
	Counts chunk.Counts `msgpack:"counts"`
	Lanes  LaneCounts   `msgpack:"lanes"`
	// Part runs from 0 to 1, and is 0 if unknown.
	Part float64 `msgpack:"part"`
}

// LaneCounts tallies a step's lanes.
type LaneCounts struct {
	Total     int `msgpack:"total"`
	Completed int `msgpack:"completed"`
	Parked    int `msgpack:"parked"`
}
