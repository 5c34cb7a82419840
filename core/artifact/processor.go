package artifact

import (
	"context"
	"slices"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
)

// Processor changes, drops or refuses records.
type Processor interface {
	// Bind is called once, first. It checks the input's schema and returns the
	// output's.
	Bind(ctx context.Context, input record.Schema) (record.Schema, error)
	// Process is called concurrently, with one record or more, and again for
	// records that are retried or whose chunk did not commit. An error stands
	// for the whole batch: if it can be skipped, the engine halves the batch
	// until it finds the records to blame.
	Process(ctx context.Context, input record.Batch) (Output, error)
}

// Output is what became of a batch. A record in neither Kept nor Failures was
// filtered out.
type Output struct {
	Batch record.Batch `msgpack:"batch"`
	// Kept gives, ascending, the input index of each record in Batch. It may
	// be nil when all were kept.
	Kept     []int32   `msgpack:"kept,omitempty"`
	Failures []Failure `msgpack:"failures,omitempty"`
}

// Check refuses an output by which some of so many records would be lost or doubled.
func (out Output) Check(inputs int) error {
	kept := len(out.Kept)
	if out.Kept == nil && out.Batch.Len() > 0 {
		kept = inputs
	}
	sound := kept == out.Batch.Len() && kept+len(out.Failures) <= inputs
	previous := int32(-1)
	for _, row := range out.Kept {
		sound, previous = sound && row > previous && int(row) < inputs, row
	}
	previous = -1
	for _, f := range out.Failures {
		_, alsoKept := slices.BinarySearch(out.Kept, int32(f.Index))
		sound, previous = sound && f.Error != nil && f.Index > int(previous) && f.Index < inputs && !alsoKept, int32(f.Index)
	}
	if !sound {
		return fault.Fatal.Errorf("the processor's output does not match its %d input records", inputs)
	}
	return nil
}

// Failure is the error of one record. Lists of failures ascend by Index.
type Failure struct {
	// Index counts from the start of the batch or cut that was given.
	Index int             `msgpack:"index"`
	Error *fault.Portable `msgpack:"error"`
}

// Fail returns the Failure of the record at index.
func Fail(index int, err error) Failure { return Failure{index, fault.Export(err)} }

// Surviving drops the notes about records that have failed.
func Surviving(notes []recap.Note, failures []Failure) []recap.Note {
	return slices.DeleteFunc(notes, func(n recap.Note) bool {
		_, failed := slices.BinarySearchFunc(failures, n.Record, func(f Failure, index int) int { return f.Index + 1 - index })
		return failed
	})
}
