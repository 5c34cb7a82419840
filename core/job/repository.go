package job

import (
	"context"
	"errors"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Repository stores executions and what their steps have done. Each call is
// atomic and durable, and one that fails with fault.Interrupted may or may not
// have taken effect. It is safe for concurrent use by many processes.
type Repository interface {
	Executions
	Steps
	History
}

// Executions is the part of a [Repository] that decides who owns an instance.
type Executions interface {
	// Execution returns the execution of that ID, or ErrNotFound.
	Execution(ctx context.Context, id int64) (Execution, error)
	// Latest returns the last execution of the identity's last instance,
	// which may be [Execution.Purged], or ErrNotFound.
	Latest(ctx context.Context, job, identity string) (Execution, error)

	// Launch stores e as Started and returns its ID, which is above all earlier
	// ones. If e.Instance is 0, it also stores an instance of e.Serial. It
	// returns ErrConflict if that serial, or e.Attempt, has been taken, and else
	// ErrFull if e.MaxConcurrent executions of the job have not ended.
	Launch(ctx context.Context, e Launch) (int64, error)
	// Poll returns a running execution's status, or ErrNotOwner. With renew it
	// renews the lease.
	Poll(ctx context.Context, id int64, renew bool) (Status, error)
	// RequestStop makes a running execution Stopping, and leaves any other.
	RequestStop(ctx context.Context, id int64) error
	// Shift changes a running execution's status, or returns ErrConflict if that is not from.
	Shift(ctx context.Context, id int64, from, to Status) error
	// Raise replaces a running execution's Raised, or returns ErrNotOwner.
	Raise(ctx context.Context, id int64, raised []Raised) error
	// End ends a running execution, or returns ErrNotOwner.
	End(ctx context.Context, id int64, outcome Outcome) error
	// Depose is End for another's execution. It returns ErrConflict if the
	// owner has been heard from since e was read.
	Depose(ctx context.Context, e Execution, outcome Outcome) error
	// Abandon bars all later attempts at the instance of the ended execution e.
	// It returns ErrConflict if there has been one.
	Abandon(ctx context.Context, e Execution) error
}

// Steps is the part of a [Repository] that remembers what has been done.
type Steps interface {
	// Step returns the last round of an instance's step with its lanes in
	// order, or the zero state.
	Step(ctx context.Context, instance int64, name string) (StepState, []Lane, error)
	// Apply renews the execution's lease and makes the changes, or returns
	// ErrNotOwner. Applying the same changes twice is as applying them once.
	Apply(ctx context.Context, execution int64, changes Changes) error
	// Rejects returns up to limit of the rejects of one lane, in order,
	// starting at from.
	Rejects(ctx context.Context, key string, from RejectID, limit int) ([]Reject, error)
	// Mend replaces the raw form that a rerun reads. It changes nothing, and
	// returns ErrNotFound, if one of the rejects does not exist.
	Mend(ctx context.Context, mends []Mend) error
}

// The errors of a [Repository].
var (
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("changed by another process")
	ErrFull     = errors.New("the job has no free place")
	ErrNotOwner = fault.Fatal.Sub(ReasonDeposed).Errorf("this master was silent for too long, and another has taken its job over")
)

// Launch is an execution that is to begin.
type Launch struct {
	Execution
	Outline Outline
	// MaxConcurrent is [Job.MaxConcurrent].
	MaxConcurrent int
}

// StepState is what a step of an instance keeps from one execution to the
// next. Each rerun is a round with a state of its own.
type StepState struct {
	// Key is chunk.Step.Key. It is empty until the step has been planned.
	Key   string `msgpack:"key"`
	Name  string `msgpack:"name"`
	Round int    `msgpack:"round"`

	Fingerprint Fingerprint   `msgpack:"fingerprint"`
	Schema      record.Schema `msgpack:"schema"`
	// Inherited holds the earlier steps' data that must not change either.
	Inherited executioncontext.Context `msgpack:"inherited"`
	// Complete means that the output is published, and Clean that the work
	// files and the checkpoints in the target are gone too.
	Complete bool `msgpack:"complete"`
	Clean    bool `msgpack:"clean"`

	// First is the first lane of the current pass. When a loop comes back to the
	// step, the earlier lanes stay, with their counts and rejects.
	First int `msgpack:"first,omitempty"`

	// Previous is the key of the round before. Base counts the records with
	// which the earlier rounds are done, and Waiting those left to this one.
	Previous string       `msgpack:"previous,omitempty"`
	Base     chunk.Counts `msgpack:"base"`
	Waiting  int64        `msgpack:"waiting,omitempty"`
	// Recap is what the earlier rounds have raised.
	Recap recap.Recap `msgpack:"recap,omitempty"`
}

// Fingerprint holds digests of what must not change while a step is half done.
type Fingerprint struct {
	Reader       string `msgpack:"reader"`
	Writer       string `msgpack:"writer"`
	Partitioning string `msgpack:"partitioning"`
}

// Lane is the record of one partition, or of a plain step's only lane.
type Lane struct {
	Partition chunk.Partition `msgpack:"partition"`
	// Replay is set if the lane reads rejects, and not the step's input.
	Replay *Replay `msgpack:"replay,omitempty"`
	Status Status  `msgpack:"status"`
	// Reason says why the lane failed or was parked.
	Reason     string           `msgpack:"reason,omitempty"`
	Checkpoint chunk.Checkpoint `msgpack:"checkpoint"`
	// Unsettled means that the target may hold, or yet get, more than Checkpoint says.
	Unsettled bool `msgpack:"unsettled,omitempty"`
	// Counts is the latest news, which may be ahead of Checkpoint.
	Counts chunk.Counts `msgpack:"counts"`
	// Skips counts the lane's stored rejects that are not parked.
	Skips int64 `msgpack:"skips,omitempty"`
}

// Done reports whether the lane will not run again in its round.
func (l Lane) Done() bool { return l.Status == Completed || l.Status == Parked }

// HasRejects reports whether the lane has set records aside, or has yet to replay some.
func (l Lane) HasRejects() bool { return len(l.spans(StepState{})) > 0 }

// Replay names a lane of the previous round, whose rejects are read.
type Replay struct {
	Lane int `msgpack:"lane"`
}

// RejectID identifies a reject within its step state.
type RejectID struct {
	Lane   int
	Record int64
}

// Reject is a stored chunk.Reject.
type Reject struct {
	Lane int
	chunk.Reject
	// Mended, unless nil, is what a rerun reads in place of Origin.Raw.
	Mended []byte
}

// Mend is a new raw form for a reject.
type Mend struct {
	Key string
	RejectID
	Raw []byte
}

// Run is one run of a partition.
type Run struct {
	// Round is filled in when the log is read.
	Round     int    `msgpack:"-"`
	Lane      int    `msgpack:"lane"`
	Partition string `msgpack:"partition"`
	Execution int64  `msgpack:"execution"`
	// Number counts the lane's runs within the execution, from 1.
	Number int `msgpack:"number"`
	// Slave is empty if the partition ran in the master.
	Slave   string    `msgpack:"slave,omitempty"`
	Started time.Time `msgpack:"started"`
	Ended   time.Time `msgpack:"ended"`
	Outcome `msgpack:"outcome,noinline"`
}

// Changes is what one write adds to the record of a step.
type Changes struct {
	Instance int64
	// Drop is the key of a state to delete with all that belongs to it.
	Drop string
	// State, unless its Key is empty, is stored, and owns what follows.
	State StepState
	Lanes []Lane
	// Rejects are applied in order.
	Rejects []RejectChange
	Runs    []Run
	Step    StepExecution
}

// RejectChange replaces a lane's rejects from one record on.
type RejectChange struct {
	From    RejectID
	Rejects []chunk.Reject
}
