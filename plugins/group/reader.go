package group

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/inner"
	"github.com/millrace/millrace/plugins/internal/sortkey"
)

// innerBytes bounds a cut of the inner reader. A reader that fetches pages drops
// what is left of one when that is less than a cut, so cuts are well below a page.
const innerBytes = 32 << 10

const wayOut = "its group would be short without it, so it cannot be skipped: mend it and run the job again, " +
	"or set such rows aside in an earlier step"

// reader implements artifact.Reader and artifact.Verifier.
//
// The inner reader gives a position only at the end of a cut, so a chunk can end
// only where a cut begins with a new key. Cuts therefore shrink as a chunk fills,
// down to single rows in its last group.
type reader struct {
	config Config
	calls  []call
	// mark is the key of this reader's own value among the inner reader's, in a
	// position or a partition.
	mark     string
	another  func() (artifact.Reader, error)
	searchOf func(what string) *inner.Once[search]

	rows    inner.Rows
	builder *builder
	order   order

	chunk artifact.Cut // all of the next one but its Batch
	read  int          // bytes of its rows
	// ahead has been read, and is in no chunk yet. With ended it is the cut of io.EOF.
	ahead *artifact.Cut
	ended bool
	key   []byte // of the row at hand
}

func (r *reader) Schema(ctx context.Context) (record.Schema, error) {
	if err := r.bind(ctx); err != nil || r.builder == nil {
		return nil, err
	}
	return r.builder.schema, nil
}

// bind leaves builder nil if there is no input.
func (r *reader) bind(ctx context.Context) (err error) {
	r.builder, r.rows.WayOut = nil, wayOut
	if r.rows.Schema, err = r.rows.Reader.Schema(ctx); err != nil || len(r.rows.Schema) == 0 {
		return inner.Under(err, "reader")
	}
	r.builder, err = newBuilder(r.rows.Schema, r.config.By, r.calls)
	return err
}

// unmark parts this reader's value from the inner reader's.
func (r *reader) unmark(values executioncontext.Context) (rest executioncontext.Context, own []byte, marked bool) {
	if own, marked = executioncontext.Lookup[[]byte](values, r.mark); marked {
		values = values.Since(executioncontext.New(executioncontext.Set(r.mark, own)))
	}
	return values, own, marked
}

func (r *reader) Open(ctx context.Context, start artifact.Start) error {
	if err := r.bind(ctx); err != nil {
		return err
	}
	r.chunk, r.read, r.ahead, r.ended = artifact.Cut{}, 0, nil, false
	if r.builder == nil {
		if r.ahead, r.ended = new(artifact.Cut), true; !start.Position.Empty() {
			return fault.Fatal.Errorf("the input is gone, though groups of it are committed; restore it, or start over with --new")
		}
		return nil
	}
	if !slices.Equal(r.builder.schema, start.Schema) {
		return fault.Fatal.Errorf("the columns of the groups are %v, and the step began with %v; restore the input, or start over with --new",
			r.builder.schema, start.Schema)
	}
	partition, until, auto := r.unmark(start.Partition)
	position, last, _ := r.unmark(start.Position)
	r.order = order{last: bytes.Clone(last), until: until, settled: r.config.AllowRepeats}
	if !auto {
		r.order.within = partition
	}
	r.order.search = r.searchOf(r.order.within.String())
	return inner.Under(r.rows.Reader.Open(ctx, artifact.Start{Schema: r.rows.Schema, Partition: partition, Position: position}), "reader")
}

// Next keeps what it has gathered when the inner reader fails, so it may be retried.
func (r *reader) Next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	for began := time.Now(); ; {
		full := r.chunk.Count > 0 && (r.chunk.Count >= limit.Records || max(r.read, r.builder.size()) >= limit.Bytes ||
			limit.Time > 0 && time.Since(began) >= limit.Time)
		if r.ahead == nil {
			want := artifact.Limit{Records: max(limit.Records-r.chunk.Count, 1), Bytes: min(limit.Bytes, innerBytes), Time: limit.Time}
			if full {
				want.Records = 1
			}
			if err := ctx.Err(); err != nil {
				return artifact.Cut{}, fault.Interrupted.Wrap(err)
			}
			cut, err := r.rows.Next(ctx, want)
			if r.ended = inner.IsEnd(err); err != nil && !r.ended {
				return artifact.Cut{}, err
			}
			r.ahead = &cut
		}
		switch {
		case r.ended && r.chunk.Count == 0:
			end := *r.ahead
			if r.ahead.Ignored, r.ahead.Notes = 0, nil; !end.Position.Empty() {
				end.Position = r.marked(end.Position)
			}
			recap.Raise(ctx, end.Notes...)
			return end, io.EOF
		case r.ended || full && r.begins(r.ahead.Batch, 0):
			recap.Raise(ctx, r.chunk.Notes...)
			return r.take(), nil
		}
		if err := r.absorb(ctx, *r.ahead); err != nil {
			return artifact.Cut{}, err
		}
		r.ahead = nil
	}
}

// begins reports whether a row starts a group, and if so leaves its key in r.key.
func (r *reader) begins(batch record.Batch, row int) bool {
	if row > 0 && spelledAlike(batch, r.builder.by, row) {
		return false
	}
	r.key = sortkey.AppendRow(r.key[:0], r.rows.Schema, batch, r.builder.by, row)
	return r.chunk.Count == 0 || !bytes.Equal(r.key, r.order.last)
}

// spelledAlike reports whether a row has the very text of the row before it.
func spelledAlike(batch record.Batch, columns []int, row int) bool {
	for _, column := range columns {
		a, hasA := batch[column].At(row - 1)
		if b, hasB := batch[column].At(row); a != b || hasA != hasB {
			return false
		}
	}
	return true
}

// absorb adds a cut's rows to the chunk. None of its errors can be retried in place.
func (r *reader) absorb(ctx context.Context, cut artifact.Cut) error {
	for start, end := 0, 0; start < cut.Count; start = end {
		if start > 0 || r.begins(cut.Batch, 0) {
			if err := r.admit(ctx, cut, start); err != nil {
				return err
			}
			r.builder.begin(cut.Batch, start)
			r.chunk.Count++
		}
		for end++; end < cut.Count && !r.begins(cut.Batch, end); {
			end++
		}
		if err := r.builder.add(cut.Batch, start, end); err != nil {
			return fault.Fatal.Errorf("the group with %s: %w", sortkey.Show(r.rows.Schema, cut.Batch, r.builder.by, start), err)
		}
	}
	r.read += cut.Batch.Size()
	r.chunk.Ignored, r.chunk.Notes = r.chunk.Ignored+cut.Ignored, append(r.chunk.Notes, cut.Notes...)
	r.chunk.Position, r.chunk.Progress = cut.Position, cut.Progress
	return nil
}

// take ends the chunk.
func (r *reader) take() artifact.Cut {
	cut := r.chunk
	cut.Batch, cut.Position = r.builder.take(), r.marked(cut.Position)
	r.chunk, r.read = artifact.Cut{}, 0
	return cut
}

func (r *reader) marked(position executioncontext.Context) executioncontext.Context {
	return position.With(executioncontext.Set(r.mark, append([]byte{}, r.order.last...)))
}

func (r *reader) Verify(ctx context.Context, partitions []executioncontext.Context) error {
	verifier, ok := r.rows.Reader.(artifact.Verifier)
	if !ok {
		return errors.ErrUnsupported
	}
	return verifier.Verify(ctx, r.unmarkAll(partitions))
}

func (r *reader) unmarkAll(partitions []executioncontext.Context) []executioncontext.Context {
	plain := make([]executioncontext.Context, len(partitions))
	for i, values := range partitions {
		plain[i], _, _ = r.unmark(values)
	}
	return plain
}

func (r *reader) Close() error { return artifact.Close(r.rows.Reader) }
