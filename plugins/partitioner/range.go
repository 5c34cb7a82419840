package partitioner

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/property"
)

// numbers is the whole numbers from one to another, inclusive.
type numbers struct{ from, to int64 }

func newRange(_ context.Context, config RangeConfig) (artifact.Partitioner, error) {
	n := numbers{*config.From, *config.To}
	if n.to < n.from && n.to != n.from-1 { // 1 to 0 is how a count of nothing reads
		return nil, property.Errorf("to", "must not be less than `from`, but by one for an empty range")
	}
	return n, nil
}

// Partition returns parts whose sizes differ by at most one, the larger first.
// Its arithmetic wraps around, and so is exact over all 64 bits.
func (n numbers) Partition(_ context.Context, gridSize int) ([]executioncontext.Context, error) {
	if n.to < n.from {
		return nil, nil
	}
	span := uint64(n.to - n.from)
	parts := min(uint64(max(gridSize, 1))-1, span) + 1
	partitions := make([]executioncontext.Context, parts)
	from := n.from
	for i := range parts {
		to := from + int64(span/parts)
		if i > span%parts {
			to--
		}
		partitions[i] = executioncontext.New(executioncontext.Set("from", from), executioncontext.Set("to", to))
		from = to + 1
	}
	return partitions, nil
}
