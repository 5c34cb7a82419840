package partition

import (
	"context"

	"github.com/millrace/millrace/core/chunk"
)

// Handler is the PartitionHandler: it decides where slices run.
type Handler interface {
	// Mode names it for people.
	Mode() string
	// Open prepares for one run of a step.
	Open(ctx context.Context, step *chunk.Step) (Session, error)
}

// Session takes the slices of one run of a step.
type Session interface {
	// Window returns how many slices are worth having out now, and LotSize how
	// many are best sent together.
	Window() int
	LotSize() int
	// Dispatch sends all slices of a lot or none, and returns one Await for each.
	Dispatch(ctx context.Context, lot []Slice) ([]Await, error)
	// Close is called once every Await has returned.
	Close()
}

// Slice is one run of a partition.
type Slice struct {
	Partition chunk.Partition
	Journal   Journal
	// Suspect is chunk.Chunk.Suspect.
	Suspect bool
}

// Journal records a slice.
type Journal interface {
	chunk.Journal
	// Log is called when the slice starts, with the name of its slave if it has one.
	Log(slave string)
}

// Await returns a slice's result, and treats ctx as chunk.Lane.Run does. After
// a [*chunk.LostError] the slice may be dispatched again.
type Await func(ctx context.Context) (chunk.Result, error)
