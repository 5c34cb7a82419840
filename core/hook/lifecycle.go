package hook

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
)

// Lifecycle is a listener to jobs, steps and chunks. [Items] adds their items.
type Lifecycle struct {
	// AfterJob and AfterStep also follow a failure, which the job's or the step's
	// context then has. They can still set its exit status.
	BeforeJob  func(ctx context.Context) error
	AfterJob   func(ctx context.Context) error
	BeforeStep func(ctx context.Context) error
	AfterStep  func(ctx context.Context) error

	// BeforeChunk precedes a chunk's reading. AfterChunk precedes its commit, and
	// OnChunkError its rollback.
	BeforeChunk  func(ctx context.Context) error
	AfterChunk   func(ctx context.Context) error
	OnChunkError func(ctx context.Context, err error) error

	Close func() error
}

func (l Lifecycle) define(h *dispatcher) {
	h.close = l.Close
	h.at(artifact.BeforeJob, l.BeforeJob)
	h.at(artifact.AfterJob, l.AfterJob)
	h.at(artifact.BeforeStep, l.BeforeStep)
	h.at(artifact.AfterStep, l.AfterStep)
	h.at(artifact.BeforeChunk, l.BeforeChunk)
	h.at(artifact.AfterChunk, l.AfterChunk)
	h.on(artifact.ChunkError, l.OnChunkError != nil, func(ctx context.Context, event artifact.Event) error {
		return l.OnChunkError(ctx, event.Err)
	})
}
