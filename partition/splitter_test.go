package partition_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/millrace/millrace/executioncontext"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/partition"
)

// named is a partitioner that gives its names, or has no opinion if they are nil.
type named struct {
	names  []string
	err    error
	closed bool
}

func (n *named) Partition(_ context.Context, gridSize int) ([]executioncontext.Context, error) {
	return make([]executioncontext.Context, gridSize), n.err
}

func (n *named) PartitionNames(context.Context, []executioncontext.Context) ([]string, error) {
	if n.names == nil {
		return nil, errors.ErrUnsupported
	}
	return n.names, nil
}

func (n *named) Close() error {
	n.closed = true
	return nil
}

func TestSplitNamesEachPartitionOnce(t *testing.T) {
	for want, partitioner := range map[string]*named{
		"partition0 partition1":   {},
		"north south":             {names: []string{"north", "south"}},
		"1 names to 2 partitions": {names: []string{"north"}},
		`the name "north"`:        {names: []string{"north", "north"}},
		`the name ""`:             {names: []string{"north", ""}},
		"cannot split itself":     {err: errors.ErrUnsupported},
	} {
		splitter := partition.StepExecutionSplitter{GridSize: 2, Partitioner: func(context.Context) (partition.Partitioner, error) { return partitioner, nil }}
		var got string
		if partitions, err := splitter.Split(t.Context()); err != nil {
			got = err.Error()
		} else {
			got = partitions[0].Name + " " + partitions[1].Name
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		et.Equal(t, "closed", partitioner.closed, true)
	}
}
