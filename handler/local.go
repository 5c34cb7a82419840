// Package handler has the PartitionHandlers: [Local] runs slices on goroutines,
// and [Redis] on slaves, whose end is [Service].
package handler

import (
	"context"
	"runtime"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/partition"
)

// Local runs slices in the master.
type Local struct{}

// Mode implements [partition.Handler].
func (Local) Mode() string { return "local partitioning" }

// Open implements [partition.Handler].
func (Local) Open(_ context.Context, step *chunk.Step) (partition.Session, error) {
	return localSession{step}, nil
}

type localSession struct{ step *chunk.Step }

// Window is twice the cores, since a lane often waits for its database or disk.
func (localSession) Window() int  { return 2 * runtime.GOMAXPROCS(0) }
func (localSession) LotSize() int { return 1 }
func (localSession) Close()       {}

func (s localSession) Dispatch(_ context.Context, lot []partition.Slice) ([]partition.Await, error) {
	awaits := make([]partition.Await, len(lot))
	for i, slice := range lot {
		awaits[i] = func(ctx context.Context) (chunk.Result, error) {
			slice.Journal.Log("")
			return runSlice(ctx, s.step, slice.Partition, slice.Journal), nil
		}
	}
	return awaits, nil
}

func runSlice(ctx context.Context, step *chunk.Step, partition chunk.Partition, journal chunk.Journal) chunk.Result {
	return (&chunk.Lane{Step: step, Partition: partition, Executor: chunk.Inline{}, Journal: journal}).Run(ctx)
}
