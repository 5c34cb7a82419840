package group

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/inner"
	"github.com/millrace/millrace/plugins/internal/sortkey"
)

// splitting is a reader whose inner one can split itself between groups.
type splitting struct {
	*reader
	splitter artifact.GroupPartitioner
}

func (s splitting) Partition(ctx context.Context, gridSize int) ([]executioncontext.Context, error) {
	if err := s.bind(ctx); err != nil || s.builder == nil {
		return nil, err
	}
	partitions, err := s.splitter.PartitionBy(ctx, gridSize, s.builder.schema[:len(s.config.By)].Names())
	if err != nil {
		return nil, inner.Under(err, "reader")
	}
	return partitions, s.bound(ctx, partitions)
}

// bound gives each partition the first key that follows it, so that its lane can
// see that keys ascend across partitions too.
func (s splitting) bound(ctx context.Context, partitions []executioncontext.Context) error {
	until := []byte{}
	for i, values := range slices.Backward(partitions) {
		if partitions[i] = values.With(executioncontext.Set(s.mark, until)); i == 0 || s.config.AllowRepeats {
			continue
		}
		err := s.aside(ctx, values, func(rows inner.Rows) error {
			cut, err := rows.Next(ctx, artifact.Limit{Records: 1, Bytes: innerBytes})
			if err == nil {
				until = sortkey.AppendRow(nil, rows.Schema, cut.Batch, s.builder.by, 0)
			} else if inner.IsEnd(err) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s splitting) PartitionNames(ctx context.Context, partitions []executioncontext.Context) ([]string, error) {
	provider, ok := s.splitter.(artifact.PartitionNameProvider)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return provider.PartitionNames(ctx, s.unmarkAll(partitions))
}

func (s splitting) Relocate(ctx context.Context, plan []artifact.Planned) ([]executioncontext.Context, error) {
	relocator, ok := s.splitter.(artifact.Relocator)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	plan = slices.Clone(plan)
	for i := range plan {
		plan[i].Values, _, _ = s.unmark(plan[i].Values)
		plan[i].Position, _, _ = s.unmark(plan[i].Position)
	}
	partitions, err := relocator.Relocate(ctx, plan)
	if err == nil {
		err = s.bind(ctx)
	}
	if err != nil || s.builder == nil {
		return partitions, err
	}
	return partitions, s.bound(ctx, partitions)
}
