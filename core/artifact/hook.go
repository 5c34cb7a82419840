package artifact

import (
	"context"
	"time"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Hook is every artifact that the runtime calls at set moments: a batchlet, a
// decider, a listener, a checkpoint algorithm, or a partition's collector,
// analyzer or reducer. Package hook makes them from typed Go code.
//
// One is made for each place that names it, and lives as long as its job, step
// or partition. The context of each call has [JobOf] and [StepOf]. An error
// fails the step or the job, and is neither skipped nor retried.
type Hook interface {
	// Moments returns those at which to call Handle. The others cost nothing.
	Moments() []Moment
	// Handle must be safe for concurrent use, since chunks may run side by side.
	Handle(ctx context.Context, event Event) (Reply, error)
}

// Moment says when a [Hook] is called, and so which fields of [Event] and
// [Reply] count.
type Moment string

// The moments of a listener. An event about records holds a whole chunk, or a
// part of one that is retried or searched for a bad record.
const (
	BeforeJob  Moment = "beforeJob"
	AfterJob   Moment = "afterJob"
	BeforeStep Moment = "beforeStep"
	AfterStep  Moment = "afterStep"

	// BeforeChunk precedes a chunk's reading. AfterChunk precedes its commit, and
	// ChunkError, with Err, its rollback.
	BeforeChunk Moment = "beforeChunk"
	AfterChunk  Moment = "afterChunk"
	ChunkError  Moment = "chunkError"

	// Read has the records that were read in Batch, and in Failures the others,
	// whose indexes count both. End means that the input ends after them, and Err
	// that the next call of the reader failed.
	Read Moment = "read"

	// BeforeProcess has Batch. AfterProcess has that Batch too, and either
	// Output with OutputSchema, or Err for all of it.
	BeforeProcess Moment = "beforeProcess"
	AfterProcess  Moment = "afterProcess"

	// BeforeWrite has Batch. AfterWrite has it too, and Err if the write failed.
	BeforeWrite Moment = "beforeWrite"
	AfterWrite  Moment = "afterWrite"

	// Skip is one record, just before its chunk commits: Phase, Err, Origin and,
	// unless it could not be read, Batch.
	Skip Moment = "skip"
	// Retry precedes a repeat: Phase, Err and, unless a read is repeated, Batch.
	Retry Moment = "retry"
)

// The moments of the other hooks.
const (
	// Run is a batchlet's work. Reply.Text is the step's exit status, or empty.
	Run Moment = "run"
	// Stop comes beside Run, or just before it, and asks it to return soon.
	Stop Moment = "stop"

	// Decide has the Steps before the decision. Reply.Text is its result.
	Decide Moment = "decide"

	// BeginCheckpoint starts a chunk, whose time Reply.Timeout may bound.
	// AskCheckpoint follows each read, and Reply.Ready ends the chunk.
	// EndCheckpoint follows the commit.
	BeginCheckpoint Moment = "beginCheckpoint"
	AskCheckpoint   Moment = "askCheckpoint"
	EndCheckpoint   Moment = "endCheckpoint"

	// Collect runs in a partition after each commit, or after its batchlet.
	// Reply.Data goes to the master.
	Collect Moment = "collect"
	// AnalyzeData has that Data. AnalyzeStatus follows a partition's last, with
	// its end as the one element of Steps. These calls never overlap.
	AnalyzeData   Moment = "analyzeData"
	AnalyzeStatus Moment = "analyzeStatus"

	// BeginPartitions precedes the partitioner. After the partitions comes either
	// BeforeCompletion or Rollback, and then AfterCompletion with Committed.
	BeginPartitions  Moment = "beginPartitions"
	BeforeCompletion Moment = "beforeCompletion"
	Rollback         Moment = "rollback"
	AfterCompletion  Moment = "afterCompletion"
)

// Phase is what was being done with a record.
type Phase string

// The phases.
const (
	PhaseRead    Phase = "read"
	PhaseProcess Phase = "process"
	PhaseWrite   Phase = "write"
)

// Event is a call of a [Hook]. Its batches are valid for ever, and never change.
type Event struct {
	Moment Moment `msgpack:"moment"`
	Phase  Phase  `msgpack:"phase,omitempty"`
	// Err does not travel by itself: a proxy sends it as a fault.Portable.
	Err error `msgpack:"-"`

	// Schema is that of Batch.
	Schema       record.Schema `msgpack:"schema,omitempty"`
	Batch        record.Batch  `msgpack:"batch,omitempty"`
	Failures     []Failure     `msgpack:"failures,omitempty"`
	End          bool          `msgpack:"end,omitempty"`
	OutputSchema record.Schema `msgpack:"outputSchema,omitempty"`
	Output       *Output       `msgpack:"output,omitempty"`
	Origin       *Origin       `msgpack:"origin,omitempty"`

	Steps     []State                  `msgpack:"steps,omitempty"`
	Data      executioncontext.Context `msgpack:"data"`
	Committed bool                     `msgpack:"committed,omitempty"`
}

// Reply is a [Hook]'s answer.
type Reply struct {
	Text    string                   `msgpack:"text,omitempty"`
	Ready   bool                     `msgpack:"ready,omitempty"`
	Timeout time.Duration            `msgpack:"timeout,omitempty"`
	Data    executioncontext.Context `msgpack:"data"`
}
