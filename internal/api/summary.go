package api

import (
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
)

// Summary is an execution. internal/controller/openapi.yaml describes the
// fields of this and of every other answer.
type Summary struct {
	Execution  int64      `json:"execution"`
	Job        string     `json:"job"`
	Status     job.Status `json:"status"`
	ExitStatus string     `json:"exitStatus"`
	ReasonCode string     `json:"reasonCode"`
	ReasonText string     `json:"reasonText"`
	Counts
	Instance       int64      `json:"instance"`
	Attempt        int64      `json:"attempt"`
	Rerun          int        `json:"rerun,omitempty"`
	Newest         int64      `json:"newest"`
	Successor      int64      `json:"successor,omitempty"`
	AwaitsTakeover bool       `json:"awaitsTakeover,omitempty"`
	LaunchedBy     string     `json:"launchedBy,omitempty"`
	Host           string     `json:"host,omitempty"`
	Parameters     Parameters `json:"parameters"`
	Started        time.Time  `json:"started"`
	Ended          time.Time  `json:"ended,omitzero"`
	Steps          []Step     `json:"steps"`

	Messages         []Message         `json:"messages"`
	UnlistedMessages int64             `json:"unlistedMessages,omitempty"`
	Totals           map[string]string `json:"totals"`
	MoreTotals       bool              `json:"moreTotals,omitempty"`
}

// Over reports whether the job has come to an end with this execution.
func (s Summary) Over() bool { return !s.Status.Running() && !s.AwaitsTakeover && s.Successor == 0 }

// HasParked reports whether parked work waits for a rerun.
func (s Summary) HasParked() bool {
	for _, step := range s.Steps {
		if step.Parked > 0 || step.Partitions.Parked > 0 {
			return true
		}
	}
	return false
}

// Counts says what became of records.
type Counts struct {
	Read         int64 `json:"read"`
	Written      int64 `json:"written"`
	Filtered     int64 `json:"filtered"`
	Skipped      int64 `json:"skipped"`
	Parked       int64 `json:"parked"`
	IgnoredLines int64 `json:"ignoredLines"`
	Commits      int64 `json:"commits"`
	Retries      int64 `json:"retries"`
}

// Step is a step that has begun.
type Step struct {
	Name       string          `json:"name"`
	Status     job.Status      `json:"status"`
	ExitStatus string          `json:"exitStatus"`
	ReasonText string          `json:"reasonText,omitempty"`
	Mode       string          `json:"mode"`
	Guarantee  chunk.Guarantee `json:"guarantee"`
	Counts
	Partitions PartitionCounts `json:"partitions"`
	// Metrics covers the step's last execution alone.
	Metrics artifact.Metrics `json:"metrics"`
	Started time.Time        `json:"started"`
	Ended   time.Time        `json:"ended,omitzero"`
	Pace
}

// Pace is how a step is getting on.
type Pace struct {
	Part        float64 `json:"part,omitempty"`
	Rate        float64 `json:"rate,omitempty"`
	SecondsLeft int64   `json:"secondsLeft,omitempty"`
	Waiting     string  `json:"waiting,omitempty"`
}

// PartitionCounts tallies a step's partitions.
type PartitionCounts struct {
	Total     int `json:"total"`
	Completed int `json:"completed"`
	Parked    int `json:"parked"`
}

// Message is something that an artifact has said.
type Message struct {
	Text    string `json:"text"`
	Warning bool   `json:"warning,omitempty"`
}

// Partition is a lane of a step.
type Partition struct {
	Index      int        `json:"index"`
	Name       string     `json:"name"`
	Status     job.Status `json:"status"`
	ReasonText string     `json:"reasonText,omitempty"`
	Counts
}

// Run is one run of a partition.
type Run struct {
	Step       string     `json:"step"`
	Index      int        `json:"index"`
	Partition  string     `json:"partition"`
	Execution  int64      `json:"execution"`
	Slave      string     `json:"slave"`
	Status     job.Status `json:"status"`
	ReasonCode string     `json:"reasonCode"`
	ReasonText string     `json:"reasonText"`
	Started    time.Time  `json:"started"`
	Ended      time.Time  `json:"ended,omitzero"`
}

// FlowItem is a step, flow, split or decision.
type FlowItem struct {
	Name        string       `json:"name"`
	Kind        string       `json:"kind"`
	Next        string       `json:"next,omitempty"`
	Transitions []Transition `json:"transitions,omitempty"`
	Items       []FlowItem   `json:"items,omitempty"`
}

// Transition leads to an item, or ends the job.
type Transition struct {
	On   string     `json:"on"`
	Next string     `json:"next,omitempty"`
	End  job.Status `json:"end,omitempty"`
}

// Series is a step's progress over time.
type Series struct {
	Step    string   `json:"step"`
	Samples []Sample `json:"samples"`
}

// Sample is how much a step had read at a moment.
type Sample struct {
	At   time.Time `json:"at"`
	Read int64     `json:"read"`
}
