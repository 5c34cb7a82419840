// Package multithread prepares a step's chunks on goroutines.
package multithread

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/step"
)

// Scaling returns the scaling of a step with up to throttleLimit chunks at work.
func Scaling(throttleLimit int) step.Scaling {
	return step.Single{Name: fmt.Sprintf("multi-threaded, %d threads", throttleLimit), Executor: step.Local(New(throttleLimit))}
}

// Executor is a [chunk.Executor] that bounds the chunks at work.
type Executor struct {
	limit   int
	workers *semaphore.Weighted // first come, first served: earlier chunks go first
	window  atomic.Int64
}

// New returns an executor of throttleLimit workers.
func New(throttleLimit int) *Executor {
	e := &Executor{limit: throttleLimit, workers: semaphore.NewWeighted(int64(throttleLimit))}
	e.window.Store(int64(throttleLimit))
	return e
}

// Window implements [chunk.Executor].
func (e *Executor) Window() int { return int(e.window.Load()) }

// Prepare implements [chunk.Executor].
func (e *Executor) Prepare(ctx context.Context, local *chunk.Processor, c chunk.Chunk) (chunk.Prepared, error) {
	// Encoded chunks can wait for a slow one at no cost but memory. Others hold
	// a connection or would be written again after a crash, and users set the
	// limit to bound just that.
	if local.Traits().Path != "" && !local.NeedsCommit() && e.limit > 1 {
		e.window.Store(int64(e.limit + min(e.limit, spare)))
	}
	if err := e.workers.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer e.workers.Release(1)
	return local.Prepare(ctx, c)
}

// spare is how many chunks beyond the limit may be read or waiting.
const spare = 4
