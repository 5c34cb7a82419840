package plugintest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
)

// restartedGrid is the grid size whose partitions get all the checks of a lane.
const restartedGrid = 3

func (r *reading) gridSizes() []int { return []int{1, 2, restartedGrid, r.Records + 1} }

func (r *reading) checkPartitions(ctx context.Context) (err error) {
	partitioner, splits := r.idle.(artifact.Partitioner)
	if named := r.Subject; r.Partitioner.Name != "" {
		named.Ref = r.Partitioner
		if partitioner, err = create[artifact.Partitioner](ctx, named, plugins.RolePartitioner, executioncontext.Context{}); err != nil {
			return err
		}
		defer artifact.Close(partitioner)
	} else if !splits {
		return nil
	}
	for _, gridSize := range r.gridSizes() {
		partitions, err := partitioner.Partition(ctx, gridSize)
		if lacks(err) && r.Partitioner.Name == "" {
			return nil
		}
		if err == nil {
			_, err = r.readPartitions(ctx, partitions, gridSize == restartedGrid)
		}
		if relocator, ok := partitioner.(artifact.Relocator); ok && err == nil {
			err = during(r.checkRelocation(ctx, relocator, partitions), "Relocate")
		}
		if err != nil {
			return during(err, "with a grid size of %d", gridSize)
		}
	}
	return nil
}

// readPartitions checks that partitions add up to the whole input, in order.
func (r *reading) readPartitions(ctx context.Context, partitions []executioncontext.Context, restart bool) (passes []pass, err error) {
	var all []string
	for _, partition := range partitions {
		var p pass
		if restart {
			p, err = r.checkLane(ctx, partition)
		} else {
			p, err = r.read(ctx, partition, executioncontext.Context{}, artifact.Limit{Records: MaxRecords, Bytes: plenty})
		}
		if err != nil {
			return nil, during(err, "in the partition %s", partition)
		}
		passes, all = append(passes, p), append(all, p.values...)
	}
	return passes, during(same(all, r.whole.values), "the partitions together")
}

func (r *reading) checkRelocation(ctx context.Context, relocator artifact.Relocator, partitions []executioncontext.Context) error {
	plan := make([]artifact.Planned, len(partitions))
	for i, values := range partitions {
		plan[i].Values = values
	}
	found, err := relocator.Relocate(ctx, plan)
	switch {
	case lacks(err) || err == nil && (found == nil || slices.Equal(found, partitions)):
		return nil
	case err != nil:
		return err
	case len(found) != len(plan):
		return fmt.Errorf("it found %d of %d partitions again", len(found), len(plan))
	}
	_, err = r.readPartitions(ctx, found, false)
	return err
}

// checkKey checks whichever the reader has of Find and PartitionBy.
func (r *reading) checkKey(ctx context.Context) error {
	columns := make([]int, len(r.Key))
	for i, name := range r.Key {
		var err error
		if columns[i], err = r.schema.Find(name); err != nil {
			return err
		}
	}
	findErr, groupErr := errors.ErrUnsupported, errors.ErrUnsupported
	if finder, ok := r.idle.(artifact.Finder); ok {
		findErr = during(r.checkFind(ctx, finder, columns), "Find")
	}
	if partitioner, ok := r.idle.(artifact.GroupPartitioner); ok {
		groupErr = during(r.checkGroups(ctx, partitioner, columns), "PartitionBy")
	}
	errs := slices.DeleteFunc([]error{findErr, groupErr}, lacks)
	if len(errs) == 0 {
		return errors.New("a key is given, but the reader is neither a Finder nor a GroupPartitioner")
	}
	return errors.Join(errs...)
}

// keyOf returns a record's values in columns.
func keyOf(batch record.Batch, row int, columns []int) []string {
	key := make([]string, len(columns))
	for i, column := range columns {
		var present bool
		if key[i], present = batch[column].At(row); !present {
			key[i] = Null
		}
	}
	return key
}

// checkFind asks for the keys of every other record.
func (r *reading) checkFind(ctx context.Context, finder artifact.Finder, columns []int) error {
	good, keys := r.whole.good, Records{Schema: make(record.Schema, len(columns))}
	asked := func(key []string) bool {
		return slices.ContainsFunc(keys.Rows, func(other []string) bool { return slices.Equal(key, other) })
	}
	for row := 0; row < good.Len(); row += 2 {
		if key := keyOf(good, row, columns); !slices.Contains(key, Null) && !asked(key) {
			keys.Rows = append(keys.Rows, key)
		}
	}
	var want []string
	for row := range good.Len() {
		if asked(keyOf(good, row, columns)) {
			want = append(want, string(good.RowJSON(r.schema, row)))
		}
	}
	found, err := finder.Find(ctx, r.schema, columns, keys.batch(keys.Rows...))
	if err != nil {
		return err
	}
	got, err := spell(r.schema, found)
	if err != nil {
		return err
	}
	return same(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func (r *reading) checkGroups(ctx context.Context, partitioner artifact.GroupPartitioner, columns []int) error {
	for _, gridSize := range r.gridSizes() {
		partitions, err := partitioner.PartitionBy(ctx, gridSize, r.Key)
		if err != nil {
			return err
		}
		passes, err := r.readPartitions(ctx, partitions, false)
		if err != nil {
			return during(err, "with a grid size of %d", gridSize)
		}
		var last []string
		for _, p := range passes {
			if p.good.Len() == 0 {
				continue
			}
			if slices.Equal(last, keyOf(p.good, 0, columns)) {
				return fmt.Errorf("with a grid size of %d, the group %q is divided", gridSize, last)
			}
			last = keyOf(p.good, p.good.Len()-1, columns)
		}
	}
	return nil
}
