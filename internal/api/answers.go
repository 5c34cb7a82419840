package api

import (
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/jobspec"
)

// Job is one that a controller can start, or that has run.
type Job struct {
	Name        string      `json:"name"`
	Description string      `json:"description,omitempty"`
	File        string      `json:"file,omitempty"`
	Startable   bool        `json:"startable"`
	Error       string      `json:"error,omitempty"`
	Parameters  []Parameter `json:"parameters"`
	Last        *Summary    `json:"last,omitempty"`
}

// Parameter is one that a job takes.
type Parameter struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Default     string `json:"default,omitempty"`
	Required    bool   `json:"required"`
	Identifying bool   `json:"identifying"`
	Secret      bool   `json:"secret"`
}

// Verdict describes a job that is valid.
type Verdict struct {
	Valid   bool             `json:"valid"`
	Job     string           `json:"job"`
	Steps   []jobspec.Report `json:"steps,omitempty"`
	Outline string           `json:"outline"`
	Mermaid string           `json:"mermaid"`
}

// The kinds of [Reject].
const (
	SkippedRecord   = "skipped"
	ParkedRecord    = "parked"
	ParkedPartition = "partition"
)

// Reject is a skipped or parked record, or a parked partition.
type Reject struct {
	ID     string         `json:"id,omitempty"`
	Step   string         `json:"step"`
	Kind   string         `json:"kind"`
	Place  string         `json:"place"`
	Phase  artifact.Phase `json:"phase,omitempty"`
	Class  string         `json:"class,omitempty"`
	Reason string         `json:"reason"`
	Raw    string         `json:"raw"`
	// RawBytes is set if Raw had to replace bytes that are not UTF-8.
	RawBytes []byte `json:"rawBytes,omitempty"`
	// Records counts those that are left of a partition.
	Records int64 `json:"records,omitempty"`
}

// RejectPage is some rejects. Next is empty if there are no more.
type RejectPage struct {
	Rejects []Reject `json:"rejects"`
	Next    string   `json:"next,omitempty"`
}

// Mended counts the rejects that have a new raw form.
type Mended struct {
	Mended int `json:"mended"`
}

// Purged counts what a purge deletes.
type Purged struct {
	Instances  int64 `json:"instances"`
	Executions int64 `json:"executions"`
}

// Slave is one that serves a queue.
type Slave struct {
	Name        string    `json:"name"`
	Version     string    `json:"version,omitempty"`
	Concurrency int       `json:"concurrency"`
	Busy        int       `json:"busy"`
	Draining    bool      `json:"draining,omitempty"`
	Plugins     []string  `json:"plugins"`
	Started     time.Time `json:"started,omitzero"`
	Seen        time.Time `json:"seen,omitzero"`
}

// Missed says which of a plan's missed times fire late.
type Missed string

// The rules for missed times.
const (
	FireAll    Missed = "all"
	FireLatest Missed = "latest"
	FireNone   Missed = "skip"
)

// NewPlan asks for a plan. It has either At or Cron.
type NewPlan struct {
	Job        string     `json:"job"`
	Parameters Parameters `json:"parameters,omitempty"`
	At         string     `json:"at,omitempty"`
	Cron       string     `json:"cron,omitempty"`
	Zone       string     `json:"zone,omitempty"`
	Missed     Missed     `json:"missed,omitempty"`
	New        bool       `json:"new,omitempty"`
	DryRun     bool       `json:"dryRun,omitempty"`
}

// Plan is a planned job.
type Plan struct {
	ID         int64      `json:"id"`
	Job        string     `json:"job"`
	Parameters Parameters `json:"parameters"`
	At         time.Time  `json:"at,omitzero"`
	Cron       string     `json:"cron,omitempty"`
	Zone       string     `json:"zone"`
	Missed     Missed     `json:"missed"`
	New        bool       `json:"new"`
	Paused     bool       `json:"paused"`
	Upcoming   []Upcoming `json:"upcoming"`
	Last       *Firing    `json:"last,omitempty"`
}

// Upcoming is a firing to come.
type Upcoming struct {
	At         time.Time  `json:"at"`
	Parameters Parameters `json:"parameters"`
}

// The outcomes of a [Firing] and of an [Action].
const (
	Launched = "launched"
	Omitted  = "missed"
	Begun    = "begun"
	Done     = "done"
	Refused  = "refused"
	Failed   = "failed"
)

// Firing is what became of one of a plan's times. Execution is the last of the
// instance that it launched.
type Firing struct {
	Planned    time.Time  `json:"planned"`
	Fired      time.Time  `json:"fired"`
	Outcome    string     `json:"outcome"`
	Execution  int64      `json:"execution,omitempty"`
	Status     job.Status `json:"status,omitempty"`
	ReasonText string     `json:"reasonText,omitempty"`
}

// Action is an entry of the audit record.
type Action struct {
	ID         int64     `json:"id"`
	At         time.Time `json:"at"`
	Actor      string    `json:"actor"`
	Source     string    `json:"source"`
	Action     string    `json:"action"`
	Job        string    `json:"job,omitempty"`
	Execution  int64     `json:"execution,omitempty"`
	Detail     string    `json:"detail,omitempty"`
	Outcome    string    `json:"outcome"`
	ReasonText string    `json:"reasonText,omitempty"`
}
