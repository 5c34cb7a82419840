package chunk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
)

const (
	// MaxWindow bounds the chunks that a lane has in flight.
	MaxWindow = 1024
	// windowBytes bounds their input, so that memory does not grow with the
	// throttle-limit. One chunk is always let through.
	windowBytes = 32 << 20
	// saveInterval is how often a file is synced and its checkpoint saved.
	saveInterval = time.Second
	// patience is how long a lane waits for one thing before it says so.
	patience = 30 * time.Second
)

// epoch is a lane's run under one claim.
type epoch struct {
	*Lane
	processor *Processor
	target    target
	owner     artifact.Owner

	head    atomic.Pointer[Checkpoint] // the last committed
	waiting atomic.Value               // string: for what the next commit waits
	tickets atomic.Int64
}

// flight is a chunk between its reading and its commit.
type flight struct {
	chunk     Chunk
	bytes     int
	deaths    int // of slaves that were working on it
	lastDeath string

	ready    chan struct{} // closed once prepared or err is set
	prepared Prepared
	err      error
	atEnd    bool // of the input: this flight has no records
}

// run reads, prepares and commits chunks, and leaves none of them behind.
func (e *epoch) run(ctx, stop context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	defer context.AfterFunc(stop, stopReading)()

	e.waiting.Store("the reader to open")
	provider, err := OpenProvider(reading, e.Step, e.Partition, *e.head.Load())
	if err != nil {
		return err
	}
	defer closeInto(&err, provider)

	flights, landed := make(chan *flight, MaxWindow+1), make(chan int, MaxWindow)
	var background sync.WaitGroup
	background.Go(func() { e.provide(ctx, reading, provider, flights, landed) })
	background.Go(func() { e.saveOnTimer(ctx, cancel) })

	err = e.commitInOrder(ctx, flights, landed)
	if cause := context.Cause(ctx); cause != nil && err != nil {
		err = cause
	}
	cancel(nil)
	e.waiting.Store("the chunks in flight to end")
	for f := range flights {
		background.Go(f.release)
	}
	background.Wait()
	return err
}

// provide starts a flight for each chunk, as the window allows. The last
// flight is an error, io.EOF at best.
func (e *epoch) provide(ctx, reading context.Context, provider *Provider, flights chan<- *flight, landed <-chan int) {
	defer close(flights)
	var count, bytes int
	for {
		window := min(e.Executor.Window(), MaxWindow)
		if count > 0 && (count >= window || bytes >= windowBytes) && reading.Err() == nil {
			select {
			case freed := <-landed:
				count, bytes = count-1, bytes-freed
			case <-time.After(time.Second): // slaves may have joined
			case <-reading.Done():
			}
			continue
		}
		f := &flight{ready: make(chan struct{}), err: reading.Err()}
		if f.err == nil {
			f.chunk, f.err = provider.Next(reading)
		}
		if f.err != nil {
			f.atEnd = f.err == io.EOF //nolint:errorlint // the provider's own
			close(f.ready)
			flights <- f
			return
		}
		f.chunk.Ahead = window > 1 && !e.inTurn
		f.bytes = len(f.chunk.Cut.Raw) + f.chunk.Cut.Batch.Size()
		count, bytes = count+1, bytes+f.bytes
		flights <- f
		go func() {
			defer close(f.ready)
			f.prepared, f.err = e.prepare(ctx, f)
		}()
	}
}

func (f *flight) release() {
	if <-f.ready; f.prepared != nil {
		f.prepared.Release()
	}
}

// prepare hands a chunk out until some worker answers for it.
func (e *epoch) prepare(ctx context.Context, f *flight) (Prepared, error) {
	for f.deaths == 0 || f.deaths < e.Step.MaxRuns {
		f.chunk.Owner = e.owner
		f.chunk.Owner.Ticket = e.tickets.Add(1)
		f.chunk.Suspect = f.deaths > 0 && f.deaths == e.Step.MaxRuns-1
		prepared, err := e.Executor.Prepare(ctx, e.processor, f.chunk)
		lost, isLost := errors.AsType[*LostError](err)
		if !isLost {
			return prepared, err
		}
		f.blame(lost)
		if err := e.evict(ctx, f, lost); err != nil {
			return nil, err
		}
	}
	err := MaxRunsReached.Errorf("%d slaves died with the %d records from %s on, the last because %s",
		f.deaths, f.chunk.Cut.Count, placeOf(e.Partition, f.chunk.First), f.lastDeath)
	if e.Step.Park {
		return e.processor.park(ctx, f.chunk, err)
	}
	return nil, err
}

func (f *flight) blame(lost *LostError) {
	if lost.Died {
		f.deaths, f.lastDeath = f.deaths+1, lost.Reason
	}
}

// evict frees the locks that a lost slave may hold for a chunk.
func (e *epoch) evict(ctx context.Context, f *flight, lost *LostError) error {
	artifact.Logger(ctx).Warn("sending a chunk again", "record", f.chunk.First+1, "cause", lost)
	writer, ok := e.processor.writer.(artifact.TxWriter)
	if !ok {
		return nil
	}
	return guard(func() error { return writer.Evict(ctx, f.chunk.Owner) })
}

func (e *epoch) commitInOrder(ctx context.Context, flights <-chan *flight, landed chan<- int) error {
	for {
		e.waiting.Store("the reader")
		f := <-flights
		e.waiting.Store("a chunk to be processed")
		<-f.ready
		err := f.err
		if err == nil {
			err = e.land(ctx, f)
		}
		f.release()
		if f.atEnd {
			e.head.Store(e.after(f.chunk.Cut, Counts{Ignored: int64(f.chunk.Cut.Ignored)}, true))
			return nil
		}
		if err != nil {
			return err
		}
		landed <- f.bytes
	}
}

// land commits a chunk whose turn it is, on another slave if need be.
func (e *epoch) land(ctx context.Context, f *flight) error {
	for {
		err := e.commit(ctx, f)
		lost, isLost := errors.AsType[*LostError](err)
		if !isLost {
			return err
		}
		if !f.prepared.Contribution().Staged { // it was being written, and not just waiting
			f.blame(lost)
		}
		f.prepared.Release()
		if err := e.evict(ctx, f, lost); err != nil {
			return err
		}
		// The rejects of the lost try may differ from those of the next.
		if err := e.Journal.Reject(ctx, f.chunk.First, nil); err != nil {
			return err
		}
		if f.prepared, err = e.prepare(ctx, f); err != nil {
			return err
		}
	}
}

func (e *epoch) commit(ctx context.Context, f *flight) error {
	used, limit := e.head.Load().Counts.Skipped(), e.Step.Skip.Limit
	if !f.prepared.Contribution().Staged {
		turn := Turn{Skips: fault.Unlimited, Impatient: f.chunk.Ahead && e.processor.traits.Independent}
		if limit != fault.Unlimited {
			turn.Skips = max(limit-used, 0)
		}
		e.waiting.Store("the writer")
		if err := f.prepared.Settle(ctx, turn); err != nil {
			return err
		}
	}
	contribution := f.prepared.Contribution()
	// The journal goes first: it counts the other lanes' skips too, so it may
	// find an earlier record to fail at than the lane does.
	if len(contribution.Rejects) > 0 {
		e.waiting.Store("the repository")
		if err := e.Journal.Reject(ctx, f.chunk.First, contribution.Rejects); err != nil {
			return err
		}
	}
	if _, err := Admit(limit, used, contribution.Rejects); err != nil {
		return err
	}
	if contribution.Failure != nil {
		return contribution.Failure.Err()
	}
	e.waiting.Store("a commit")
	next := e.after(f.chunk.Cut, contribution.Counts, false)
	if err := e.target.commit(ctx, f.prepared, f.chunk.First, next); err != nil {
		return &redo{fmt.Errorf("commit: %w", err)}
	}
	e.head.Store(next)
	e.Step.sizer.observe(f.chunk.Cut.Count, contribution.Took)
	e.Journal.Report(Progress{next.Counts, f.chunk.Cut.Progress})
	return nil
}

// after returns the checkpoint that follows the head by one cut.
func (e *epoch) after(cut artifact.Cut, counts Counts, done bool) *Checkpoint {
	next := *e.head.Load()
	next.Counts, next.Done = next.Counts.Plus(counts), done
	if !done || !cut.Position.Empty() {
		next.Reader = cut.Position
	}
	return &next
}

func (e *epoch) saveOnTimer(ctx context.Context, fail context.CancelCauseFunc) {
	for saved := e.head.Load(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(saveInterval):
		}
		// Only a lane that has closed its artifacts is recorded as done.
		if head := e.head.Load(); head != saved && !head.Done {
			if err := e.target.save(ctx, *head); err != nil {
				fail(err)
			}
			saved = head
		}
	}
}

// watch logs what the lane waits for whenever it has long stood still, until
// the function that it returns is called.
func (e *epoch) watch(ctx context.Context) func() {
	e.waiting.Store("the writer to take the lane over")
	ended := make(chan struct{})
	go func() {
		for seen, since := e.head.Load(), time.Now(); ; {
			select {
			case <-ended:
				return
			case <-time.After(patience):
			}
			if head := e.head.Load(); head != seen {
				seen, since = head, time.Now()
				continue
			}
			artifact.Logger(ctx).Info(fmt.Sprint("still waiting for ", e.waiting.Load()),
				"partition", e.Partition.Name, "for", time.Since(since).Round(time.Second))
		}
	}()
	return func() { close(ended) }
}
