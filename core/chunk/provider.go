package chunk

import (
	"context"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// Provider is the ChunkProvider: it has a reader cut its input into chunks.
type Provider struct {
	step   *Step
	reader artifact.Reader
	next   int64
}

// OpenProvider opens a partition's reader at a checkpoint.
func OpenProvider(ctx context.Context, step *Step, partition Partition, at Checkpoint) (*Provider, error) {
	var reader artifact.Reader
	err := guard(func() (err error) {
		reader, err = step.Artifacts.Reader(ctx, partition.Values)
		return err
	})
	if err != nil {
		return nil, err
	}
	start := artifact.Start{Schema: step.Schema, Partition: partition.Values, Position: at.Reader}
	if err := guard(func() error { return reader.Open(ctx, start) }); err != nil {
		closeInto(&err, reader)
		return nil, err
	}
	return &Provider{step: step, reader: reader, next: at.Counts.Read}, nil
}

// Next returns the next chunk. With io.EOF it returns one of no records, whose
// cut may tell of what followed the last record.
func (p *Provider) Next(ctx context.Context) (Chunk, error) {
	chunk := Chunk{First: p.next}
	for repeats := 0; ; repeats++ {
		err := guard(func() (err error) {
			chunk.Cut, err = p.reader.Next(ctx, p.step.limit())
			return err
		})
		switch {
		case err == nil && chunk.Cut.Count < 1:
			return chunk, fault.Fatal.Errorf("the reader returned no record and no error")
		case err == nil:
			p.next += int64(chunk.Cut.Count)
			return chunk, nil
		case err == io.EOF && chunk.Cut.Count > 0: //nolint:errorlint // as below
			return chunk, fault.Fatal.Errorf("the reader returned records together with io.EOF")
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a broken connection, and must not pass for the end
			return chunk, io.EOF
		case !p.step.Retry.InPlace(err):
			return chunk, &redo{fmt.Errorf("read: %w", err)}
		case !p.step.Retry.Allows(err, repeats):
			return chunk, fmt.Errorf("read: %w", err)
		}
		if err := p.step.Retry.Pause(ctx, repeats); err != nil {
			return chunk, err
		}
	}
}

// Close closes the reader.
func (p *Provider) Close() error { return artifact.Close(p.reader) }

// redo is an error that, if the job retries its class, is retried by starting
// the lane again from its checkpoint.
type redo struct{ error }

func (e *redo) Unwrap() error { return e.error }

const (
	// A chunk without a stated size holds about this much input or work.
	chunkBytes = 1 << 20
	chunkTime  = 250 * time.Millisecond
	// firstChunk is small because an item may take seconds; sizes then grow
	// by at most chunkGrowth a time.
	firstChunk  = 16
	chunkGrowth = 64
	// A chunk with a stated size ends early at this many bytes.
	sizedChunkBytes = record.MaxBatchBytes / 4
)

func (s *Step) limit() artifact.Limit {
	if s.Size > 0 {
		return artifact.Limit{Records: s.Size, Bytes: sizedChunkBytes}
	}
	return artifact.Limit{Records: s.sizer.size(), Bytes: chunkBytes}
}

// sizer learns how many records make chunkTime of work. Chunk sizes never
// affect a result, so racing updates need no more than atomicity. It is a
// plain integer so that a Step can be copied before it runs.
type sizer struct{ records int32 } //nolint:modernize // an atomic.Int32 must not be copied

func (s *sizer) size() int {
	if n := atomic.LoadInt32(&s.records); n > 0 {
		return int(n)
	}
	return firstChunk
}

func (s *sizer) observe(records int, took time.Duration) {
	fits := float64(records) * float64(chunkTime) / float64(max(took, 1))
	size := math.Min(fits, float64(records)*chunkGrowth)
	if took < chunkTime {
		// A short chunk that was quick is no evidence against a larger size.
		size = math.Max(size, float64(atomic.LoadInt32(&s.records)))
	}
	atomic.StoreInt32(&s.records, int32(min(max(size, 1), chunkBytes)))
}
