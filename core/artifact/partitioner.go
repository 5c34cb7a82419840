package artifact

import (
	"context"
	"io"

	"github.com/millrace/millrace/executioncontext"
)

// Partitioner divides a step's input. A [Reader] that is also a Partitioner
// can split itself, which is what the auto partitioner asks for.
//
// A proxy that cannot know which of the optional interfaces in this file its
// artifact has implements them all and returns [errors.ErrUnsupported].
type Partitioner interface {
	// Partition returns the values of each partition, in output order.
	// gridSize is a wish: there may be more or fewer, even none.
	Partition(ctx context.Context, gridSize int) ([]executioncontext.Context, error)
}

// GroupPartitioner is a [Reader] that can split itself without dividing a group.
type GroupPartitioner interface {
	// PartitionBy is [Partitioner.Partition], except that consecutive records with
	// the same values in the named columns stay in one partition.
	PartitionBy(ctx context.Context, gridSize int, columns []string) ([]executioncontext.Context, error)
}

// PartitionNameProvider is a [Partitioner] that names its partitions. The
// others' are called partition0, partition1 and so on.
type PartitionNameProvider interface {
	// PartitionNames returns one distinct name for each partition.
	PartitionNames(ctx context.Context, partitions []executioncontext.Context) ([]string, error)
}

// Relocator is a [Partitioner] whose plan must be fitted to the input again on
// a restart, as ranges of a file must after a line in it was mended.
type Relocator interface {
	// Relocate returns the values of the same partitions as they are now. It
	// refuses if the input of a partition that is done has changed.
	Relocate(ctx context.Context, plan []Planned) ([]executioncontext.Context, error)
}

// Mapper is a [Partitioner] that also says how its plan is to run, as a JSR 352
// PartitionMapper does.
type Mapper interface {
	// Mapping is called after Partition.
	Mapping(ctx context.Context) (Mapping, error)
}

// Mapping is a [Mapper]'s say.
type Mapping struct {
	// Threads, unless 0, replaces the step's throttle-limit.
	Threads int `msgpack:"threads,omitempty"`
	// Override makes a restart that asks the partitioner again drop all earlier
	// checkpoints, and run the new plan in full.
	Override bool `msgpack:"override,omitempty"`
}

// Planned is one partition of a stored plan.
type Planned struct {
	Values executioncontext.Context `msgpack:"values"`
	// Position is the reader's last known checkpoint. The true one may be later.
	Position executioncontext.Context `msgpack:"position"`
	Done     bool                     `msgpack:"done,omitempty"`
}

// Close closes an artifact if it is an [io.Closer].
func Close(artifact any) error {
	if closer, ok := artifact.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
