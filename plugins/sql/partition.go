package sql

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// A partition holds the rows whose first key column is at least keyFrom and less
// than keyBelow. The outer partitions lack one of the two.
const (
	keyFrom  = "keyFrom"
	keyBelow = "keyBelow"
)

// Partition splits by the key's first column alone, so rows that share it, such
// as those of one account, stay together.
func (r *reader) Partition(ctx context.Context, gridSize int) ([]executioncontext.Context, error) {
	schema, err := r.Schema(ctx)
	if err != nil {
		return nil, err
	}
	bounds, err := r.bounds(ctx, schema, max(gridSize, 1))
	if err != nil {
		return nil, r.secrets.Hide(err)
	}
	partitions := make([]executioncontext.Context, len(bounds)+1)
	for i, value := range bounds {
		partitions[i] = partitions[i].With(executioncontext.Set(keyBelow, value))
		partitions[i+1] = executioncontext.New(executioncontext.Set(keyFrom, value))
	}
	return partitions, nil
}

// PartitionBy implements artifact.GroupPartitioner.
func (r *reader) PartitionBy(ctx context.Context, gridSize int, columns []string) ([]executioncontext.Context, error) {
	leading := r.keyNames[:min(len(columns), len(r.keyNames))]
	if !slices.Equal(foldedSet(leading), foldedSet(columns)) {
		return nil, r.secrets.Hide(property.Errorf("key", "to keep each group in one partition, `key` must start with the group's columns (%s), "+
			"and it is (%s)", strings.Join(columns, ", "), strings.Join(r.keyNames, ", ")))
	}
	return r.Partition(ctx, gridSize)
}

func foldedSet(names []string) []string {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = record.Fold(name)
	}
	slices.Sort(folded)
	return folded
}

// bounds divides whole numbers evenly between their extremes, which an index has
// at hand. Other keys are divided by rank, which takes a pass over all of them.
func (r *reader) bounds(ctx context.Context, schema record.Schema, parts int) ([]string, error) {
	rows, key, err := r.sorted(ctx, schema)
	if err != nil || parts == 1 {
		return nil, err
	}
	if schema[key[0]].Kind != record.KindInt {
		return rows.Quantiles(ctx, parts)
	}
	whole, err := extentOf(ctx, rows, database.Range{})
	return whole.divide(uint64(parts)), err
}

func rangeOf(partition executioncontext.Context) database.Range {
	var within database.Range
	if value, ok := partition.Text(keyFrom); ok {
		within.From = &value
	}
	if value, ok := partition.Text(keyBelow); ok {
		within.Below = &value
	}
	return within
}

// extent is the whole numbers from least to least+span. Its arithmetic wraps
// around, and so is exact over all 64 bits.
type extent struct {
	least int64
	span  uint64
}

// extentOf returns the zero extent for a range without rows.
func extentOf(ctx context.Context, rows database.Rows, within database.Range) (extent, error) {
	least, greatest, err := rows.Extremes(ctx, within)
	if err != nil || least == "" {
		return extent{}, err
	}
	first, firstErr := record.ParseInt(least)
	last, lastErr := record.ParseInt(greatest)
	return extent{first, uint64(last - first)}, fault.Fatal.Wrap(errors.Join(firstErr, lastErr))
}

// divide returns the bounds between at most so many equal parts, none of them empty.
func (e extent) divide(parts uint64) []string {
	parts = min(parts-1, e.span) + 1
	var bounds []string
	for part := uint64(1); part < parts; part++ {
		high, low := bits.Mul64(e.span, part)
		offset, _ := bits.Div64(high, low, parts)
		bounds = append(bounds, strconv.FormatInt(e.least+int64(offset)+1, 10))
	}
	return bounds
}

// partUpTo returns how much of the extent is done with key, or 0 if that is unknown.
func (e extent) partUpTo(key string) float64 {
	if e.span == 0 {
		return 0
	}
	n, _ := record.ParseInt(key) // only whole numbers have an extent
	return min(float64(uint64(max(n, e.least)-e.least))/float64(e.span), 1)
}
