package chunk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/internal/telemetry"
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
	provider  *Provider // closed after the processor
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
	sheet     recap.Sheet // of the listeners that are told of its beginning

	// ctx is that of its work, and finished ends its span. Both are set once it has records.
	ctx      context.Context
	finished func(error)

	ready    chan struct{} // closed once prepared or err is set
	prepared Prepared
	err      error
	atEnd    bool // of the input: this flight has no records
	// open means that the listeners have heard of its beginning, and not of its end.
	open bool
}

// run reads, prepares and commits chunks, and leaves none of them behind.
func (e *epoch) run(ctx, stop context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reading, stopReading := context.WithCancel(stop) // so that no chunk begins after a stop
	defer stopReading()
	context.AfterFunc(ctx, stopReading)

	e.waiting.Store("the reader to open")
	provider, err := OpenProvider(reading, e.Step, e.Partition, *e.head.Load())
	if err != nil {
		return err
	}
	e.provider, provider.hooks, provider.toFile = provider, e.hooks, e.processor.traits.Path != ""
	if plain, ok := e.processor.writer.(artifact.PlainWriter); ok {
		e.waiting.Store("the writer to open")
		if err := e.processor.openPlain(ctx, plain, e.head.Load().Writer); err != nil {
			return err
		}
	}

	flights, landed := make(chan *flight, MaxWindow+1), make(chan int, MaxWindow)
	var background sync.WaitGroup
	background.Go(func() { e.provide(ctx, reading, flights, landed) })
	background.Go(func() { e.saveOnTimer(ctx, cancel) })

	err = e.commitInOrder(ctx, flights, landed)
	if cause := context.Cause(ctx); cause != nil && err != nil {
		err = cause
	}
	stopReading()
	cancel(nil)
	e.waiting.Store("the chunks in flight to end")
	for f := range flights {
		// The lane has its error already.
		background.Go(func() { _ = e.end(ctx, f, cmp.Or(err, ErrStopped)) })
	}
	background.Wait()
	return err
}

// provide starts a flight for each chunk, as the window allows. The last
// flight is an error, io.EOF at best.
func (e *epoch) provide(ctx, reading context.Context, flights chan<- *flight, landed <-chan int) {
	defer close(flights)
	var count, bytes int
	var last bool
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
		switch {
		case last:
			f.chunk, f.err = e.provider.Next(reading)
		case f.err == nil:
			f.err = e.begin(ctx, reading, f)
		}
		if last = f.chunk.Last; f.err != nil {
			f.atEnd = isEnd(f.err)
			close(f.ready)
			flights <- f
			return
		}
		f.chunk.Ahead = window > 1 && !e.inTurn
		f.bytes = len(f.chunk.Cut.Raw) + f.chunk.Cut.Batch.Size()
		count, bytes = count+1, bytes+f.bytes
		f.ctx, f.finished = telemetry.Begin(ctx, telemetry.Work{Kind: telemetry.Chunk, Number: f.chunk.First + 1})
		flights <- f
		go func() {
			defer close(f.ready)
			f.prepared, f.err = e.prepare(f.ctx, f)
		}()
	}
}

// begin reads a flight's chunk.
func (e *epoch) begin(ctx, reading context.Context, f *flight) error {
	ctx = f.sheet.Attach(ctx)
	reply, err := e.hooks.Ask(ctx, artifact.Event{Moment: artifact.BeginCheckpoint})
	if err != nil {
		return err
	}
	f.open = true
	if err := e.hooks.At(ctx, artifact.BeforeChunk); err != nil {
		return err
	}
	f.chunk, err = e.provider.Next(reading)
	f.chunk.Timeout = cmp.Or(reply.Timeout, f.chunk.Timeout)
	return err
}

// end releases a flight, which is rolled back if it has failed with err.
func (e *epoch) end(ctx context.Context, f *flight, err error) error {
	if <-f.ready; f.open && err != nil {
		err = cmp.Or(e.hooks.Tell(context.WithoutCancel(ctx), artifact.Event{Moment: artifact.ChunkError, Err: err}), err)
	}
	if f.prepared != nil {
		f.prepared.Release()
	}
	if f.finished != nil {
		f.finished(err)
	}
	return err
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
