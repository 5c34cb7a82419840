// Package partition divides a step into lanes that run side by side.
//
// A [StepExecutionSplitter] turns a [Partitioner]'s answer into a plan, which is
// stored before anything runs and reused on a restart. The [Master] hands the
// partitions, or slices, to a [Handler] a lot at a time and gathers their results.
package partition

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
)

type (
	// Partitioner divides a step's input.
	Partitioner = artifact.Partitioner
	// PartitionNameProvider is a Partitioner that names its partitions.
	PartitionNameProvider = artifact.PartitionNameProvider //nolint:revive // the name that Spring Batch users know
)

// MaxPartitions bounds the partitions of a step.
const MaxPartitions = 1_000_000

// Auto returns the partitioner of a step whose reader splits itself.
func Auto(artifacts chunk.Artifacts) func(context.Context) (Partitioner, error) {
	return func(ctx context.Context) (Partitioner, error) {
		reader, err := artifacts.Reader(ctx, executioncontext.Context{})
		if err != nil {
			return nil, err
		}
		if partitioner, ok := reader.(Partitioner); ok {
			return partitioner, nil
		}
		return nil, errors.Join(ErrCannotSplit, artifact.Close(reader))
	}
}

// ErrCannotSplit is the error of the auto partitioner on a reader that is no [Partitioner].
var ErrCannotSplit = errors.New("this reader cannot split itself; name another partitioner than auto, or scale with throttle-limit")

// StepExecutionSplitter makes a step's plan.
type StepExecutionSplitter struct {
	// Partitioner makes one, which is closed after use.
	Partitioner func(context.Context) (Partitioner, error)
	GridSize    int
}

func (s StepExecutionSplitter) with(ctx context.Context, use func(Partitioner) error) (err error) {
	defer fault.Recover(&err)
	partitioner, err := s.Partitioner(ctx)
	if err != nil {
		return err
	}
	return errors.Join(use(partitioner), artifact.Close(partitioner))
}

// Split returns the named partitions, in output order.
func (s StepExecutionSplitter) Split(ctx context.Context) ([]chunk.Partition, error) {
	partitions, _, err := s.plan(ctx)
	return partitions, err
}

func (s StepExecutionSplitter) plan(ctx context.Context) (partitions []chunk.Partition, mapping artifact.Mapping, err error) {
	err = s.with(ctx, func(partitioner Partitioner) error {
		values, err := partitioner.Partition(ctx, s.GridSize)
		switch {
		case errors.Is(err, errors.ErrUnsupported):
			return ErrCannotSplit
		case err != nil:
			return err
		case len(values) > MaxPartitions:
			return fmt.Errorf("the partitioner made %d partitions, and a step may have %d", len(values), MaxPartitions)
		}
		names, err := namesOf(ctx, partitioner, values)
		for i, name := range names {
			partitions = append(partitions, chunk.Partition{Index: i, Name: name, Values: values[i]})
		}
		if mapper, ok := partitioner.(artifact.Mapper); ok && err == nil {
			if mapping, err = mapper.Mapping(ctx); errors.Is(err, errors.ErrUnsupported) {
				return nil
			}
		}
		return err
	})
	return partitions, mapping, err
}

func namesOf(ctx context.Context, partitioner Partitioner, values []executioncontext.Context) ([]string, error) {
	var names []string
	err := errors.ErrUnsupported
	if provider, ok := partitioner.(PartitionNameProvider); ok {
		names, err = provider.PartitionNames(ctx, values)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		names, err = make([]string, len(values)), nil
		for i := range names {
			names[i] = "partition" + strconv.Itoa(i)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(names) != len(values) {
		return nil, fmt.Errorf("the partitioner gave %d names to %d partitions", len(names), len(values))
	}
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] || name == "" {
			return nil, fmt.Errorf("the partitioner gave the name %q; each partition needs one of its own", name)
		}
		seen[name] = true
	}
	return names, nil
}

// Relocate fits a stored plan to the input as it is now. It returns nil if the
// partitioner is no artifact.Relocator.
func (s StepExecutionSplitter) Relocate(ctx context.Context, plan []artifact.Planned) (values []executioncontext.Context, err error) {
	err = s.with(ctx, func(partitioner Partitioner) (err error) {
		if relocator, ok := partitioner.(artifact.Relocator); ok {
			values, err = relocator.Relocate(ctx, plan)
		}
		if errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		return err
	})
	return values, err
}
