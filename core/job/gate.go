package job

import (
	"context"
	"errors"
	"sync"

	"github.com/millrace/millrace/core/chunk"
)

// Gate suspends an execution. Each branch of its flow comes to the gate before
// an item, and whenever its lanes have stopped, and rests there while it is closed.
type Gate struct {
	// clock is the job's, and stands while no branch is at work.
	clock *clock
	// stopping is called before a branch leaves a closed gate to end the job.
	stopping func()

	mu sync.Mutex
	// open ends when the gate closes, and reopened is then made for its next opening.
	open     context.Context
	close    context.CancelFunc
	reopened chan struct{}
	working  int // branches
}

type gateKey struct{}

// WithGate returns an open gate, and the context of the one branch that is at work.
func WithGate(ctx context.Context) (context.Context, *Gate) {
	g := &Gate{clock: newClock(context.Background(), 0, nil), stopping: func() {}, working: 1}
	g.open, g.close = context.WithCancel(context.Background())
	return context.WithValue(ctx, gateKey{}, g), g
}

// Close suspends the work, and reports whether all of it has come to rest.
func (g *Gate) Close() (resting bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.close(); g.reopened == nil {
		g.reopened = make(chan struct{})
	}
	return g.working == 0
}

// Open lets the work go on.
func (g *Gate) Open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reopened != nil {
		close(g.reopened)
		g.reopened = nil
		g.open, g.close = context.WithCancel(context.Background())
	}
}

// add changes the number of branches at work.
func (g *Gate) add(branches int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.working += branches; g.working == 0 {
		g.clock.pause()
	} else {
		g.clock.start()
	}
}

// enter puts a branch to work once the gate is open, or ctx has ended. It
// returns a context that ends when the gate next closes.
func (g *Gate) enter(ctx context.Context) (open context.Context) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.reopened != nil {
		reopened := g.reopened
		g.mu.Unlock()
		select {
		case <-reopened:
		case <-ctx.Done():
			g.stopping()
		}
		if g.mu.Lock(); ctx.Err() != nil {
			break
		}
	}
	g.working++
	g.clock.start()
	return g.open
}

// rest holds a branch that is at work while the gate is closed, and returns as enter does.
func (g *Gate) rest(ctx context.Context) (open context.Context) {
	g.add(-1)
	return g.enter(ctx)
}

// Suspendably calls run, which runs the step's lanes. When the execution is
// suspended, run is to return [chunk.ErrStopped]: it learns of that from
// [Ledger.Suspending] and, with interrupt, from an orderly stop of its context.
// Then settle makes sure that no lane can write, and run is called again after the resume.
func (l *Ledger) Suspendably(ctx context.Context, interrupt bool, run func(context.Context) error, settle func() error) error {
	gate, ok := ctx.Value(gateKey{}).(*Gate)
	if !ok {
		return run(ctx)
	}
	gate.mu.Lock()
	open := gate.open
	gate.mu.Unlock()
	for {
		l.open.Store(&open)
		err := runWhileOpen(ctx, open, interrupt, run)
		if !errors.Is(err, chunk.ErrStopped) || open.Err() == nil || ctx.Err() != nil {
			return err
		}
		if err := settle(); err != nil {
			return err
		}
		if open, err = l.rest(ctx, gate); err != nil {
			return err
		}
	}
}

func runWhileOpen(ctx, open context.Context, interrupt bool, run func(context.Context) error) error {
	switch {
	case open.Err() != nil:
		return chunk.ErrStopped
	case !interrupt:
		return run(ctx)
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(open, func() { stop(chunk.ErrStopped) })()
	err := run(running)
	if running.Err() != nil && errors.Is(err, context.Canceled) {
		return context.Cause(running)
	}
	return err
}

// rest stores where the step stands, and holds it at the gate with its clock stopped.
func (l *Ledger) rest(ctx context.Context, gate *Gate) (open context.Context, _ error) {
	l.resting.Store(true)
	defer l.resting.Store(false)
	l.attendant.noteEnd()
	if err := l.Flush(ctx); err != nil {
		return nil, err
	}
	l.clock.pause()
	defer l.clock.start()
	if l.clock.expired.Err() != nil { // the other branches must not be taken for stopping too
		<-ctx.Done()
		return nil, context.Cause(ctx)
	}
	open = gate.rest(ctx)
	return open, context.Cause(ctx)
}

// Suspending reports whether this call of [Ledger.Suspendably]'s run is to start no more lanes.
func (l *Ledger) Suspending() bool {
	open := l.open.Load()
	return open != nil && (*open).Err() != nil
}
