package step

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/executioncontext"
)

// ExecutorSource returns the executor for one run of a step, and the function
// that ends it.
type ExecutorSource func(ctx context.Context, step *chunk.Step) (executor chunk.Executor, end func(), err error)

// Local returns the source of an executor that needs no opening.
func Local(executor chunk.Executor) ExecutorSource {
	return func(context.Context, *chunk.Step) (chunk.Executor, func(), error) { return executor, func() {}, nil }
}

// Single is the [Scaling] of a step without partitions: one lane, in the
// master, whose chunks go to an executor.
type Single struct {
	Name     string
	Executor ExecutorSource
}

// Mode implements [Scaling].
func (s Single) Mode() string { return s.Name }

// Split implements [Scaling].
func (Single) Split(context.Context) ([]chunk.Partition, error) { return []chunk.Partition{{}}, nil }

// Relocate implements [Scaling].
func (Single) Relocate(context.Context, []artifact.Planned) ([]executioncontext.Context, error) {
	return nil, nil
}

// Run implements [Scaling].
func (s Single) Run(ctx context.Context, step *chunk.Step, ledger *job.Ledger, lanes []job.Lane) error {
	executor, end, err := s.Executor(ctx, step)
	if err != nil {
		return err
	}
	defer end()
	partition := lanes[0].Partition
	journal := ledger.Open(partition.Index, step.Skip.Limit)
	result := (&chunk.Lane{Step: step, Partition: partition, Executor: executor, Journal: journal}).Run(ctx)
	journal.End(result)
	return result.Err()
}
