package protocol

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
)

// Output is artifact.Output in a message. Here a nil Kept always means that
// all were kept, so that a forgotten batch does not pass for a filtered one.
type Output struct {
	Failures []artifact.Failure `msgpack:"failures,omitempty"`
	// Sources spares the way back to the columns that a processor passes on.
	// Unless empty, it gives for each output column the index of the input
	// column that it is, or a negative number for the next one of Batch.
	Sources []int        `msgpack:"sources,omitempty"`
	Kept    []int32      `msgpack:"-"`
	Batch   record.Batch `msgpack:"-"`
}

func (o *Output) parts() []any { return []any{&o.Kept, &o.Batch} }

// OutputOf returns the message for what became of input.
func OutputOf(input record.Batch, out artifact.Output) Output {
	o := Output{Failures: out.Failures, Kept: keptOf(out)}
	for _, column := range out.Batch {
		source := slices.IndexFunc(input, func(in record.Column) bool { return column.Shares(&in, o.Kept) })
		if o.Sources = append(o.Sources, source); source < 0 {
			o.Batch = append(o.Batch, column)
		}
	}
	return o
}

func keptOf(out artifact.Output) []int32 {
	if out.Kept == nil && out.Batch.Len() == 0 {
		return []int32{}
	}
	return out.Kept
}

// Columns returns the whole output batch. Kept must lie within input.
func (o Output) Columns(input record.Batch) (record.Batch, error) {
	if len(o.Sources) == 0 {
		return o.Batch, nil
	}
	whole, sent := make(record.Batch, len(o.Sources)), o.Batch
	for i, source := range o.Sources {
		switch {
		case source >= len(input):
			return nil, fmt.Errorf("sources names column %d, and the input has %d", source, len(input))
		case source >= 0 && o.Kept == nil:
			whole[i] = input[source]
		case source >= 0:
			whole[i] = input[source].Select(o.Kept)
		case len(sent) == 0:
			return nil, fmt.Errorf("sources needs more columns than the batch's %d", len(o.Batch))
		default:
			whole[i], sent = sent[0], sent[1:]
		}
	}
	if len(sent) > 0 {
		return nil, fmt.Errorf("sources has no place for %d of the batch's columns", len(sent))
	}
	return whole, nil
}
