package chunk

import (
	"context"
	"errors"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
)

// Chunk is a cut on its way to a worker.
type Chunk struct {
	Cut artifact.Cut `msgpack:"cut"`
	// First numbers the cut's first record within the lane.
	First int64          `msgpack:"first"`
	Owner artifact.Owner `msgpack:"owner"`
	// Ahead allows the worker to stage the chunk before its turn.
	Ahead bool `msgpack:"ahead"`
	// Last means that the input is known to end with this chunk.
	Last bool `msgpack:"last,omitempty"`
	// Timeout is Step.Timeout, or what the checkpoint algorithm has said.
	Timeout time.Duration `msgpack:"timeout,omitempty"`
	// Suspect means that slaves have died with this chunk, and that the next
	// to do so settles it. It should run alone, lest it take the blame for another.
	Suspect bool `msgpack:"-"`
}

// Executor is a scaling mode: it decides where chunks are prepared.
type Executor interface {
	// Window returns how many chunks of a lane may be in flight now, from
	// being read to being committed.
	Window() int
	// Prepare has [Processor.Prepare] called on local, or on its like elsewhere.
	// Calls overlap. After a [*LostError] the lane hands out the chunk again.
	Prepare(ctx context.Context, local *Processor, chunk Chunk) (Prepared, error)
}

// Prepared is a chunk that waits for its turn. It holds no worker.
type Prepared interface {
	Contribution() StepContribution
	// Settle stages the chunk in its turn, with skip and retry.
	Settle(ctx context.Context, turn Turn) error
	// Commit commits a transactional writer's staged chunk. It returns a
	// [*LostError] only if the commit is known not to have been tried.
	Commit(ctx context.Context, commit artifact.Commit) error
	// Release ends the chunk's life, and rolls back what is not committed.
	Release()
}

// Turn is what a chunk learns when all before it have committed.
type Turn struct {
	// Skips is how many the lane has left, or fault.Unlimited.
	Skips int64 `msgpack:"skips"`
	// Impatient is artifact.TxOptions.Impatient.
	Impatient bool `msgpack:"impatient"`
}

// LostError means that work was handed to a slave and will get no answer.
type LostError struct {
	Reason string
	// Died is set if the slave fell silent, and not if only a message was lost
	// or the slave left in good order.
	Died bool
}

func (e *LostError) Error() string { return e.Reason }

// ErrStopped is the cause with which a context is cancelled for an orderly
// stop, and the error of what stopped. Any other cause ends work at once.
var ErrStopped = errors.New("stopped")

// MaxRunsReached is the class of the error of work with which too many slaves died.
var MaxRunsReached = fault.Fatal.Sub("max-runs")

// Inline is the executor of a sequential step: one chunk at a time.
type Inline struct{}

// Window implements [Executor].
func (Inline) Window() int { return 1 }

// Prepare implements [Executor].
func (Inline) Prepare(ctx context.Context, local *Processor, chunk Chunk) (Prepared, error) {
	return local.Prepare(ctx, chunk)
}
