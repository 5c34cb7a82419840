package enginetest

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// The classes of the input's bad records.
var (
	Bad   = fault.Any.Sub("bad")
	Worse = fault.Any.Sub("worse")
)

var (
	schema = record.Schema{{Name: "value", Kind: record.KindText}}
	format = []byte("words")
)

// value is a record: its letter, then its number.
type value string

func (v value) number() int {
	n, _ := strconv.Atoi(string(v[1:]))
	return n
}

// refusal returns the record's error in the phase of that letter, if it has one.
func (v value) refusal(phase byte) error {
	switch v[0] {
	case phase:
		return Bad.Errorf("%s is bad", v)
	case phase - 'a' + 'A':
		return Worse.Errorf("%s is worse", v)
	}
	return nil
}

func (v value) origin() artifact.Origin {
	return artifact.Origin{Place: fmt.Sprint("input:", v.number()), Raw: []byte(v), Format: format}
}

func valuesOf(batch record.Batch) (values []value, numbers []int) {
	for row := range batch.Len() {
		text, _ := batch[0].At(row)
		values, numbers = append(values, value(text)), append(numbers, value(text).number())
	}
	return values, numbers
}

// reader reads the rig's input, or the range of it that a partition names.
type reader struct {
	rig       *Rig
	next, end int
}

func (r *reader) Schema(context.Context) (record.Schema, error) { return schema, nil }

func (r *reader) Partition(_ context.Context, gridSize int) (ranges []executioncontext.Context, _ error) {
	size := len(r.rig.Input)
	for i := range gridSize {
		ranges = append(ranges, executioncontext.New(
			executioncontext.Set("start", int64(i*size/gridSize)), executioncontext.Set("end", int64((i+1)*size/gridSize))))
	}
	return ranges, nil
}

func (r *reader) Open(_ context.Context, start artifact.Start) error {
	r.next = int(max(executioncontext.Get[int64](start.Partition, "start"), executioncontext.Get[int64](start.Position, "next")))
	if r.end = len(r.rig.Input); !start.Partition.Empty() {
		r.end = int(executioncontext.Get[int64](start.Partition, "end"))
	}
	return nil
}

func (r *reader) Next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	var numbers []int
	var words []string
	for n := r.next; n < min(r.next+limit.Records, r.end); n++ {
		numbers, words = append(numbers, n), append(words, fmt.Sprintf("%c%d", r.rig.Input[n], n))
	}
	if len(words) == 0 {
		return artifact.Cut{}, io.EOF
	}
	if err := r.rig.pass(ctx, Read, numbers...); err != nil {
		return artifact.Cut{}, err
	}
	r.next += len(words)
	cut := artifact.Cut{Count: len(words), Position: executioncontext.New(executioncontext.Set("next", int64(r.next)))}
	if r.rig.Raw {
		cut.Format, cut.Raw = format, []byte(strings.Join(words, " "))
		return cut, nil
	}
	var failures []artifact.Failure
	cut.Batch, failures = decode(words)
	for _, f := range failures {
		cut.Bad = append(cut.Bad, artifact.BadRecord{Failure: f, Origin: value(words[f.Index]).origin()})
	}
	good, _ := valuesOf(cut.Batch)
	for _, v := range good {
		cut.Origins = append(cut.Origins, v.origin())
	}
	return cut, nil
}

func (r *reader) Decode(_ context.Context, _ record.Schema, _, raw []byte) (record.Batch, []artifact.Failure, error) {
	batch, failures := decode(strings.Fields(string(raw)))
	return batch, failures, nil
}

func (r *reader) Locate(_ context.Context, _, raw []byte, indexes []int) (origins []artifact.Origin, _ error) {
	words := strings.Fields(string(raw))
	for _, index := range indexes {
		origins = append(origins, value(words[index]).origin())
	}
	return origins, nil
}

func decode(words []string) (batch record.Batch, failures []artifact.Failure) {
	batch = record.NewBatch(schema, len(words))
	for i, word := range words {
		if err := value(word).refusal('r'); err != nil {
			failures = append(failures, artifact.Fail(i, err))
		} else {
			batch[0].Append(word)
		}
	}
	return batch, failures
}
