package hook

import (
	"context"
	"time"

	"github.com/millrace/millrace/core/artifact"
)

// CheckpointAlgorithm says where each chunk ends. In a scaled step a chunk may
// begin before earlier ones have committed, so End can overlap the other calls.
type CheckpointAlgorithm struct {
	// Timeout is called before Begin, and bounds the chunk's time unless it
	// returns 0.
	Timeout func(ctx context.Context) (time.Duration, error)
	// Begin starts a chunk.
	Begin func(ctx context.Context) error
	// Ready is required. It follows each read, and ends the chunk with true.
	Ready func(ctx context.Context) (bool, error)
	// End follows the chunk's commit.
	End   func(ctx context.Context) error
	Close func() error
}

func (c CheckpointAlgorithm) define(h *dispatcher) {
	h.require(c.Ready != nil, "CheckpointAlgorithm.Ready")
	h.close = c.Close
	if c.Timeout != nil || c.Begin != nil {
		h.handlers[artifact.BeginCheckpoint] = c.begin
	}
	h.handlers[artifact.AskCheckpoint] = func(ctx context.Context, _ artifact.Event) (artifact.Reply, error) {
		ready, err := c.Ready(ctx)
		return artifact.Reply{Ready: ready}, err
	}
	h.at(artifact.EndCheckpoint, c.End)
}

func (c CheckpointAlgorithm) begin(ctx context.Context, _ artifact.Event) (reply artifact.Reply, err error) {
	if c.Timeout != nil {
		reply.Timeout, err = c.Timeout(ctx)
	}
	if err == nil && c.Begin != nil {
		err = c.Begin(ctx)
	}
	return reply, err
}
