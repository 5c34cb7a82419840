package chunk

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
)

// Provider is the ChunkProvider: it has a reader cut its input into chunks.
type Provider struct {
	step   *Step
	reader artifact.Reader
	hooks  *attendants
	toFile bool
	next   int64
	ahead  *reading // read already, and to be returned next
}

// reading is what one call of the reader has come to.
type reading struct {
	cut artifact.Cut
	err error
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
	return &Provider{step: step, reader: reader, hooks: &attendants{step: step}, next: at.Counts.Read}, nil
}

// Next returns the next chunk. With io.EOF it returns one of no records, whose
// cut may tell of what followed the last record.
func (p *Provider) Next(ctx context.Context) (chunk Chunk, err error) {
	chunk.First, chunk.Timeout = p.next, p.step.Timeout
	if p.hooks.Has(artifact.AskCheckpoint) && p.ahead == nil {
		chunk.Cut, err = p.gather(ctx)
	} else {
		chunk.Cut, err = p.cut(ctx)
	}
	if err != nil && !isEnd(err) {
		if p.step.Retry.InPlace(err) { // it has been told of, and has had its retries
			return Chunk{}, fmt.Errorf("read: %w", err)
		}
		return Chunk{}, cmp.Or[error](p.tell(ctx, chunk.Cut, err), &redo{fmt.Errorf("read: %w", err), artifact.PhaseRead})
	}
	p.next += int64(chunk.Cut.Count)
	chunk.Last = p.ahead != nil && isEnd(p.ahead.err)
	return chunk, err
}

// isEnd takes no wrapped EOF for the end of the input: that is a broken connection.
func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // as it says

// cut reads a chunk. If that falls short of the step's stated size, it looks
// for the cause: the end of the input, or an error, which is then this chunk's.
func (p *Provider) cut(ctx context.Context) (artifact.Cut, error) {
	limit, start := p.limit(), time.Now()
	cut, err := p.read(ctx, limit)
	for err == nil && p.step.Size > 0 && cut.Count < limit.Records && (limit.Time == 0 || time.Since(start) < limit.Time) {
		next, cause := p.call(ctx, limit)
		p.ahead = &reading{next, cause}
		if cause == nil || isEnd(cause) || ctx.Err() != nil || cut.Format != nil || cut.Batch.Size() >= limit.Bytes {
			break
		}
		rest := limit
		rest.Records -= cut.Count
		if next, cause = p.read(ctx, rest); isEnd(cause) {
			p.ahead = &reading{next, cause}
			break
		} else if cause != nil {
			return cut, cause
		}
		all := artifact.Cut{Batch: record.NewBatch(p.step.Schema, 0)}
		err = cmp.Or(p.join(ctx, &all, cut), p.join(ctx, &all, next))
		cut = all
	}
	return cut, err
}

// call calls the reader, unless that has been done ahead.
func (p *Provider) call(ctx context.Context, limit artifact.Limit) (cut artifact.Cut, err error) {
	if ahead := p.ahead; ahead != nil {
		p.ahead = nil
		return ahead.cut, ahead.err
	}
	defer fault.Recover(&err)
	var sheet recap.Sheet
	cut, err = p.reader.Next(sheet.Attach(ctx), limit)
	switch cut.Notes = sheet.Notes(); {
	case err == nil && cut.Count < 1:
		return artifact.Cut{}, fault.Fatal.Errorf("the reader returned no record and no error")
	case isEnd(err) && cut.Count > 0:
		return artifact.Cut{}, fault.Fatal.Errorf("the reader returned records together with io.EOF")
	case err != nil && !isEnd(err):
		return artifact.Cut{}, err
	}
	return cut, err
}

// read is call with the retries that need no rollback.
func (p *Provider) read(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	for repeats := 0; ; repeats++ {
		cut, err := p.call(ctx, limit)
		if err == nil || isEnd(err) || !p.step.Retry.InPlace(err) {
			return cut, err
		}
		if err := p.tell(ctx, artifact.Cut{}, err); err != nil {
			return cut, err
		}
		again, hookErr := p.hooks.retry(ctx, artifact.Event{Phase: artifact.PhaseRead, Err: err}, repeats)
		if !again {
			return cut, err
		}
		if hookErr != nil {
			return cut, hookErr
		}
		if err := p.step.Retry.Pause(ctx, repeats); err != nil {
			return cut, err
		}
	}
}

// tell tells the listeners of a failed read, and of the records before it.
func (p *Provider) tell(ctx context.Context, before artifact.Cut, err error) error {
	if ctx.Err() != nil || artifact.HookFailed.Has(err) {
		return nil //nolint:nilerr // neither a stop nor a hook's error is the reader's
	}
	return p.hooks.Tell(ctx, artifact.Event{Moment: artifact.Read, Schema: p.step.Schema, Batch: before.Batch, Failures: failuresOf(before), Err: err})
}

func failuresOf(cut artifact.Cut) (failures []artifact.Failure) {
	for _, bad := range cut.Bad {
		failures = append(failures, bad.Failure)
	}
	return failures
}

// Close closes the reader.
func (p *Provider) Close() error { return artifact.Close(p.reader) }

// redo is an error that, if the job retries its class, is retried by starting
// the lane again from its checkpoint.
type redo struct {
	error
	phase artifact.Phase
}

func (e *redo) Unwrap() error { return e.error }

const (
	// A chunk without a stated size holds about this much input or work.
	chunkBytes = 512 << 10
	chunkTime  = 250 * time.Millisecond
	// firstChunk is small because an item may take seconds; sizes then grow
	// by at most chunkGrowth a time.
	firstChunk  = 16
	chunkGrowth = 64
	// A chunk with a stated size ends early at this many bytes.
	sizedChunkBytes = record.MaxBatchBytes / 4
)

func (p *Provider) limit() artifact.Limit {
	s := p.step
	switch {
	case s.Size == 0 && p.toFile: // its commits cost nothing, so larger chunks would only take memory
		return artifact.Limit{Records: s.sizer.size(), Bytes: chunkBytes / 2, Time: s.TimeLimit}
	case s.Size == 0:
		return artifact.Limit{Records: s.sizer.size(), Bytes: chunkBytes, Time: s.TimeLimit}
	case s.TimeLimit > 0:
		return artifact.Limit{Records: min(s.Size, s.sizer.size()), Bytes: sizedChunkBytes, Time: s.TimeLimit}
	}
	return artifact.Limit{Records: s.Size, Bytes: sizedChunkBytes}
}

// sizer learns how many records take a chunk's time. Chunk sizes never
// affect a result, so racing updates need no more than atomicity. It is a
// plain integer so that a Step can be copied before it runs.
type sizer struct{ records int32 } //nolint:modernize // an atomic.Int32 must not be copied

func (s *sizer) size() int {
	if n := atomic.LoadInt32(&s.records); n > 0 {
		return int(n)
	}
	return firstChunk
}

func (s *sizer) observe(records int, took, goal time.Duration) {
	fits := float64(records) * float64(goal) / float64(max(took, 1))
	size := math.Min(fits, float64(records)*chunkGrowth)
	if took < goal {
		// A short chunk that was quick is no evidence against a larger size.
		size = math.Max(size, float64(atomic.LoadInt32(&s.records)))
	}
	atomic.StoreInt32(&s.records, int32(min(max(size, 1), chunkBytes)))
}
