// Package api is what an operator can ask of Millrace, and the JSON form of the
// answers. The commands and the HTTP API both use it.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/millrace/millrace/core/job"
)

// Service is a repository with the means to run jobs: in this process, or
// behind a controller. [ProblemOf] tells what its errors mean.
type Service interface {
	History
	Control
	Rejects
	Plans
}

// History answers questions.
type History interface {
	Execution(ctx context.Context, id int64) (Summary, error)
	// Executions returns the newest first.
	Executions(ctx context.Context, query Query) ([]Summary, error)
	// Runs returns those of a step in the instance of an execution.
	Runs(ctx context.Context, id int64, query RunQuery) ([]Run, error)
	// Actions returns the audit record, newest first.
	Actions(ctx context.Context, page Page) ([]Action, error)
}

// Control starts and steers jobs.
type Control interface {
	Validate(ctx context.Context, check Check) (Verdict, error)
	// Run returns once the job has ended, however it ended. To stop the job,
	// cancel ctx with the cause chunk.ErrStopped.
	Run(ctx context.Context, launch Launch) (Summary, error)
	// Signal returns once the request is stored, which may be before it takes effect.
	Signal(ctx context.Context, id int64, signal Signal) (Summary, error)
	Abandon(ctx context.Context, id int64, parameters Parameters) (Summary, error)
	Purge(ctx context.Context, purge Purge) (Purged, error)
}

// Rejects concerns what the instance of an execution has set aside.
type Rejects interface {
	Rejects(ctx context.Context, id int64, query RejectQuery) (RejectPage, error)
	// ExportRejects writes CSV in which formulas stay text.
	ExportRejects(ctx context.Context, id int64, to io.Writer) error
	// MendFrom reads an export, however a spreadsheet has saved it.
	MendFrom(ctx context.Context, id int64, export io.Reader) (Mended, error)
}

// Plans keeps the planned jobs.
type Plans interface {
	Plans(ctx context.Context) ([]Plan, error)
	AddPlan(ctx context.Context, plan NewPlan) (Plan, error)
	RemovePlan(ctx context.Context, id int64) (Plan, error)
	PausePlan(ctx context.Context, id int64, paused bool) (Plan, error)
	// Firings returns the newest first.
	Firings(ctx context.Context, id int64, limit int) ([]Firing, error)
}

// Verb is a way to launch an execution.
type Verb string

// The verbs.
const (
	Start   Verb = "run"
	Restart Verb = "restart"
	Rerun   Verb = "rerun"
)

// Launch asks for an execution.
type Launch struct {
	Verb Verb
	// Job and New go with Start, Execution with the others, and Overwrite with Rerun.
	Job        string
	New        bool
	Execution  int64
	Overwrite  bool
	Parameters Parameters
	// Key, unless empty, makes a repeat of the request find the execution of the first.
	Key string
}

// Signal is a request to a running execution.
type Signal string

// The signals.
const (
	Stop    Signal = "stop"
	Suspend Signal = "suspend"
	Resume  Signal = "resume"
)

// Parameters is those of a job.
type Parameters map[string]string

// ErrParameter says what a parameter's value may be in JSON.
var ErrParameter = errors.New("expected an object whose values are text, numbers, true or false")

// UnmarshalJSON also takes numbers and booleans, as they are spelt.
func (p *Parameters) UnmarshalJSON(data []byte) error {
	var spelt map[string]json.RawMessage
	if json.Unmarshal(data, &spelt) != nil {
		return ErrParameter
	}
	*p = make(Parameters, len(spelt))
	for name, raw := range spelt {
		value := string(raw)
		switch raw[0] {
		case '{', '[', 'n':
			return ErrParameter
		case '"':
			_ = json.Unmarshal(raw, &value) // it has been parsed once
		}
		(*p)[name] = value
	}
	return nil
}

// Check asks whether a job is valid.
type Check struct {
	Job           string     `json:"-"`
	Parameters    Parameters `json:"parameters,omitempty"`
	StructureOnly bool       `json:"structureOnly,omitempty"`
}

// MaxLimit is the longest page that a controller gives.
const MaxLimit = 1000

// Page picks up to Limit entries, whose numbers are below Before unless that is 0.
type Page struct {
	Before int64
	Limit  int
}

// Query picks executions. A zero field matches all.
type Query struct {
	Page
	Job          string
	Status       job.Status
	Running      bool
	Instance     int64
	Since, Until time.Time
}

// RunQuery picks the runs of one partition, or of all if Partition is nil.
type RunQuery struct {
	Step      string
	Partition *int
}

// RejectQuery picks a page. After is the Next of the one before.
type RejectQuery struct {
	After string
	Limit int
}

// Purge picks the history to delete.
type Purge struct {
	OlderThan string `json:"olderThan"`
	Job       string `json:"job,omitempty"`
	DryRun    bool   `json:"dryRun,omitempty"`
}

// Actor is whom the audit record names for an action.
type Actor struct {
	Name, Source string
}

type actorKey struct{}

// WithActor says on whose behalf the calls with the context are made.
func WithActor(ctx context.Context, actor Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// ActorOf undoes [WithActor].
func ActorOf(ctx context.Context) Actor {
	actor, _ := ctx.Value(actorKey{}).(Actor)
	return actor
}
