package simulation

import (
	"context"
	"io"
	"strconv"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// The records are the numbers from 0. The processor drops some and refuses others.
func refused(n int) bool  { return n%11 == 5 }
func filtered(n int) bool { return !refused(n) && n%7 == 3 }

var schema = record.Schema{{Name: "value", Kind: record.KindInt}}

func batchOf(raw []byte) record.Batch {
	batch := record.NewBatch(schema, len(raw))
	for _, n := range raw {
		batch[0].Append(strconv.Itoa(int(n)))
	}
	return batch
}

func numbersOf(batch record.Batch) []int {
	numbers := make([]int, batch.Len())
	for i := range numbers {
		text, _ := batch[0].At(i)
		numbers[i], _ = strconv.Atoi(text)
	}
	return numbers
}

// artifacts is a step's artifacts on one host, and the factory of them.
type artifacts struct {
	*world
	host *host
}

func (a artifacts) Artifacts(context.Context, []byte) (chunk.Artifacts, error) { return a, nil }

func (a artifacts) Reader(context.Context, executioncontext.Context) (artifact.Reader, error) {
	return &reader{plan: a.plan}, nil
}

func (a artifacts) Processor(context.Context, executioncontext.Context) (artifact.Processor, error) {
	return processor(a), nil
}

func (a artifacts) Writer(context.Context, executioncontext.Context) (artifact.Writer, error) {
	switch a.Target {
	case file:
		return fileWriter(a), nil
	case plain:
		return plainWriter{a}, nil
	}
	return &txWriter{artifacts: a}, nil
}

// reader gives each lane PerLane records, in the raw form as a byte each.
type reader struct {
	plan
	next, end int64
}

func (*reader) Schema(context.Context) (record.Schema, error) { return schema, nil }

func (r *reader) Partition(_ context.Context, lanes int) ([]executioncontext.Context, error) {
	values := make([]executioncontext.Context, lanes)
	for i := range values {
		values[i] = executioncontext.New(executioncontext.Set("first", int64(i*r.PerLane)))
	}
	return values, nil
}

func (r *reader) Open(_ context.Context, start artifact.Start) error {
	first := executioncontext.Get[int64](start.Partition, "first")
	r.next, r.end = max(first, executioncontext.Get[int64](start.Position, "next")), first+int64(r.PerLane)
	return nil
}

func (r *reader) Next(_ context.Context, limit artifact.Limit) (artifact.Cut, error) {
	var raw []byte
	for ; r.next < r.end && len(raw) < limit.Records; r.next++ {
		raw = append(raw, byte(r.next))
	}
	cut := artifact.Cut{Count: len(raw), Position: executioncontext.New(executioncontext.Set("next", r.next))}
	switch {
	case len(raw) == 0:
		return cut, io.EOF
	case r.Raw:
		cut.Format, cut.Raw = []byte("bytes"), raw
	default:
		cut.Batch = batchOf(raw)
	}
	return cut, nil
}

func (*reader) Decode(_ context.Context, _ record.Schema, _, raw []byte) (record.Batch, []artifact.Failure, error) {
	return batchOf(raw), nil, nil
}

func (*reader) Locate(_ context.Context, _, _ []byte, indexes []int) ([]artifact.Origin, error) {
	return make([]artifact.Origin, len(indexes)), nil
}

type processor artifacts

func (processor) Bind(_ context.Context, in record.Schema) (record.Schema, error) { return in, nil }

func (p processor) Process(ctx context.Context, in record.Batch) (out artifact.Output, err error) {
	numbers := numbersOf(in)
	if p.onProcess != nil {
		p.onProcess(ctx, p.host, numbers)
	}
	if !sleep(ctx, p.dice.upTo(p.ChunkTime)) {
		return out, ctx.Err()
	}
	out.Kept = []int32{}
	for i, n := range numbers {
		if refused(n) {
			out.Failures = append(out.Failures, artifact.Fail(i, fault.Parse.Errorf("%d", n)))
		} else if !filtered(n) {
			out.Kept = append(out.Kept, int32(i))
		}
	}
	out.Batch = in.Select(out.Kept)
	return out, p.host.spend(0)
}

// fileWriter writes a byte for each record.
type fileWriter artifacts

func (w fileWriter) Bind(context.Context, artifact.Setup) (artifact.Traits, error) {
	return artifact.Traits{Path: w.path}, nil
}

func (fileWriter) Encode(_ context.Context, dst []byte, batch record.Batch) ([]byte, error) {
	for _, n := range numbersOf(batch) {
		dst = append(dst, byte(n))
	}
	return dst, nil
}
