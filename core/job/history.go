package job

import (
	"context"
	"time"
)

// History is the part of a [Repository] that people look at. No call takes
// longer for the executions that it does not return.
type History interface {
	// List returns executions, newest first.
	List(ctx context.Context, query Query) ([]Execution, error)
	// LastExecutions returns the newest execution of each job, sorted by name.
	LastExecutions(ctx context.Context) ([]Execution, error)
	// Outline returns an execution's flow as it was at the launch, or ErrNotFound.
	Outline(ctx context.Context, execution int64) (Outline, error)
	// StepExecutions returns those of one execution, in the order of their starts.
	StepExecutions(ctx context.Context, execution int64) ([]StepExecution, error)
	// Instances returns up to limit of a job's, newest first, from offset on.
	Instances(ctx context.Context, job string, offset, limit int) ([]Instance, error)
	// Jobs returns the name of each job that has instances, sorted, with their number.
	Jobs(ctx context.Context) ([]Tally, error)

	// Lanes returns the last round of a step with some of its lanes in order,
	// or the zero state.
	Lanes(ctx context.Context, query LaneQuery) (StepState, []Lane, error)
	// Runs returns the log of all rounds of a step, by round, lane and start.
	Runs(ctx context.Context, instance int64, name string) ([]Run, error)
	// RunPage returns up to limit entries of that log, starting at from.
	RunPage(ctx context.Context, instance int64, name string, from RunID, limit int) ([]Run, error)

	// Purge is [Operator.Purge].
	Purge(ctx context.Context, query PurgeQuery) (Purged, error)
}

// Instance is a job with its identifying parameters.
type Instance struct {
	ID  int64
	Job string
}

// Tally counts a job's instances.
type Tally struct {
	Job       string
	Instances int64
}

// Query picks executions. A field that is zero matches all.
type Query struct {
	Instance int64
	Job      string
	Status   Status
	// Running picks those that have not ended.
	Running bool
	// Since and Until pick those that started at or after the one, and before the other.
	Since, Until time.Time
	// Before picks those of a lower ID. The last ID of a page gives the next page.
	Before int64
	// Limit bounds the answer, unless it is 0.
	Limit int
}

// LaneQuery picks lanes of an instance's step.
type LaneQuery struct {
	Instance int64
	Step     string
	// From is the least Partition.Index.
	From int
	// Status matches all if it is empty.
	Status Status
	// WithRejects picks those for which [Lane.HasRejects] holds.
	WithRejects bool
	// Limit bounds the answer, unless it is 0.
	Limit int
}

// RunID is a place in the log of a step. With only Round and Lane set, it is
// that of the lane's first run.
type RunID struct {
	Round, Lane int
	Execution   int64
	Number      int
}

// Next returns the place after the run, at which the next page starts.
func (r Run) Next() RunID { return RunID{r.Round, r.Lane, r.Execution, r.Number + 1} }

// PurgeQuery picks the instances to purge.
type PurgeQuery struct {
	// OlderThan is how long ago an instance must have ended, by the repository's clock.
	OlderThan time.Duration
	// Job matches all if it is empty.
	Job string
	// DryRun only counts.
	DryRun bool
}

// Purged counts what a purge has deleted, or a dry run would.
type Purged struct{ Instances, Executions int64 }

// Purge deletes the instances that were abandoned, or have completed and left
// nothing to rerun, with all their executions. Of each identity it keeps a
// mark, by which [Operator.Run] goes on refusing it, and no ID is used again.
//
// It works in short transactions, beside running jobs. After an error it
// returns what it has done, and the next call does the rest.
func (o *Operator) Purge(ctx context.Context, query PurgeQuery) (Purged, error) {
	return o.Repository.Purge(ctx, query)
}
