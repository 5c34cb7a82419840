// Package pool lends the connections to one database.
package pool

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/core/fault"
)

const (
	// LimitOption is a URL's bound on connections, named as pgx names it.
	LimitOption = "pool_max_conns"
	// DefaultLimit is that bound if the URL has none.
	DefaultLimit = 32
	// Impatience is how long an impatient transaction waits for a lock or a connection.
	Impatience = time.Second
	// linger is how long an idle connection is kept for the next chunk or lane.
	linger = 2 * time.Second
)

// crowded paces the attempts on a server that has no connection to spare.
var crowded = fault.Retry{Limit: 60, Backoff: 10 * time.Millisecond, MaxBackoff: 250 * time.Millisecond}

// ParseLimit reads the value of [LimitOption].
func ParseLimit(text string) (int, error) {
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 {
		return 0, errors.New(LimitOption + " must be a whole number of 1 or more")
	}
	return limit, nil
}

// Conn is a connection.
type Conn interface {
	// Lost reports whether it has been closed, by either end.
	Lost() bool
	Reusable() bool
	Close()
}

type idle[C Conn] struct {
	conn   C
	expiry *time.Timer
}

// Pool connects on demand and closes what is idle. It is safe for concurrent use.
type Pool[C Conn] struct {
	connect func(context.Context) (C, error)
	full    func(error) bool
	// Transactions wait for their turn to commit, while calls end by themselves.
	// They are bounded apart, so the call that a turn depends on is never shut out.
	transactions, calls *semaphore.Weighted

	mu   sync.Mutex
	idle []*idle[C] // the most recently used last
}

// New returns an empty pool. full reports whether connect failed because the
// server has no connection to spare.
func New[C Conn](limit int, connect func(context.Context) (C, error), full func(error) bool) *Pool[C] {
	return &Pool[C]{connect: connect, full: full, transactions: semaphore.NewWeighted(int64(limit)), calls: semaphore.NewWeighted(int64(limit))}
}

// Call lends a connection for the time of use.
func (p *Pool[C]) Call(ctx context.Context, use func(C) error) error {
	c, err := p.acquire(ctx, p.calls)
	if err != nil {
		return err
	}
	defer p.release(c, p.calls)
	return use(c)
}

// ForTransaction returns a connection that is to be given to [Pool.Release].
func (p *Pool[C]) ForTransaction(ctx context.Context, impatient bool) (none C, _ error) {
	if !impatient {
		return p.acquire(ctx, p.transactions)
	}
	waiting, cancel := context.WithTimeout(ctx, Impatience)
	defer cancel()
	if err := p.transactions.Acquire(waiting, 1); err != nil {
		if ctx.Err() != nil {
			return none, fault.Interrupted.Wrap(err)
		}
		return none, fault.Contention.Errorf("all connections that %s allows hold a transaction", LimitOption)
	}
	c, err := p.take(ctx, waiting)
	if err != nil {
		p.transactions.Release(1)
	}
	if p.full(err) {
		err = fault.Contention.Wrap(err)
	}
	return c, err
}

func (p *Pool[C]) acquire(ctx context.Context, slots *semaphore.Weighted) (none C, _ error) {
	if err := slots.Acquire(ctx, 1); err != nil {
		return none, fault.Interrupted.Wrap(err)
	}
	c, err := p.take(ctx, ctx)
	if err != nil {
		slots.Release(1)
	}
	return c, err
}

// take returns an idle connection or a new one. While the server is full, it
// keeps trying until waiting ends.
func (p *Pool[C]) take(ctx, waiting context.Context) (none C, _ error) {
	for repeats := 0; ; repeats++ {
		if c, ok := p.pop(); ok {
			return c, nil
		}
		c, err := p.connect(ctx)
		if !p.full(err) || repeats == crowded.Limit || crowded.Pause(waiting, repeats) != nil {
			return c, err
		}
	}
}

func (p *Pool[C]) pop() (none C, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return none, false
	}
	last := len(p.idle) - 1
	entry := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	entry.expiry.Stop()
	return entry.conn, true
}

// Release takes back a connection from [Pool.ForTransaction].
func (p *Pool[C]) Release(c C) { p.release(c, p.transactions) }

func (p *Pool[C]) release(c C, slots *semaphore.Weighted) {
	defer slots.Release(1)
	switch {
	case c.Lost():
		// What ended this connection has probably ended the idle ones, and
		// finding that out one by one would use up a lane's attempts.
		for other, ok := p.pop(); ok; other, ok = p.pop() {
			other.Close()
		}
	case !c.Reusable():
		c.Close()
	default:
		p.mu.Lock()
		defer p.mu.Unlock()
		entry := &idle[C]{conn: c}
		p.idle, entry.expiry = append(p.idle, entry), time.AfterFunc(linger, func() { p.expire(entry) })
	}
}

func (p *Pool[C]) expire(entry *idle[C]) {
	p.mu.Lock()
	at := slices.Index(p.idle, entry)
	if at >= 0 {
		p.idle = slices.Delete(p.idle, at, at+1)
	}
	p.mu.Unlock()
	if at >= 0 {
		entry.conn.Close()
	}
}
