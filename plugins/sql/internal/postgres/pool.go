package postgres

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/core/fault"
)

const (
	// impatience is how long an impatient transaction waits for a lock or a connection.
	impatience = time.Second
	// linger is how long an idle connection is kept for the next chunk or lane.
	linger = 2 * time.Second
)

// crowded paces the attempts on a server that has no connection to spare.
var crowded = fault.Retry{Limit: 60, Backoff: 10 * time.Millisecond, MaxBackoff: 250 * time.Millisecond}

// pool lends the connections to one URL.
type pool struct {
	url string
	// Transactions wait for their turn to commit, while calls end by themselves.
	// They are bounded apart, so the call that a turn depends on is never shut out.
	transactions, calls *semaphore.Weighted

	mu   sync.Mutex
	idle []*conn // the most recently used last
}

func newPool(url string, limit int) *pool {
	return &pool{url: url, transactions: semaphore.NewWeighted(int64(limit)), calls: semaphore.NewWeighted(int64(limit))}
}

// call lends a connection for the time of use.
func (p *pool) call(ctx context.Context, use func(*conn) error) error {
	c, err := p.acquire(ctx, p.calls)
	if err != nil {
		return err
	}
	defer p.release(c, p.calls)
	return use(c)
}

// query runs statements as one transaction, and returns the rows of the last.
func (p *pool) query(ctx context.Context, statements ...statement) (found rows, err error) {
	err = p.call(ctx, func(c *conn) error {
		results, err := c.run(ctx, statements...)
		if err == nil {
			found = results[len(results)-1]
		}
		return err
	})
	return found, err
}

// forTransaction returns a connection that is to be released to p.transactions.
func (p *pool) forTransaction(ctx context.Context, impatient bool) (*conn, error) {
	if !impatient {
		return p.acquire(ctx, p.transactions)
	}
	waiting, cancel := context.WithTimeout(ctx, impatience)
	defer cancel()
	if err := p.transactions.Acquire(waiting, 1); err != nil {
		if ctx.Err() != nil {
			return nil, fault.Interrupted.Wrap(err)
		}
		return nil, fault.Contention.Errorf("all connections that %s allows hold a transaction", limitParameter)
	}
	c, err := p.take(ctx, waiting)
	if err != nil {
		p.transactions.Release(1)
	}
	if codeOf(err) == tooManyConnections {
		err = fault.Contention.Wrap(err)
	}
	return c, err
}

func (p *pool) acquire(ctx context.Context, slots *semaphore.Weighted) (*conn, error) {
	if err := slots.Acquire(ctx, 1); err != nil {
		return nil, fault.Interrupted.Wrap(err)
	}
	c, err := p.take(ctx, ctx)
	if err != nil {
		slots.Release(1)
	}
	return c, err
}

// take returns an idle connection or a new one. While the server is full, it
// keeps trying until waiting ends.
func (p *pool) take(ctx, waiting context.Context) (*conn, error) {
	for repeats := 0; ; repeats++ {
		if c := p.pop(); c != nil {
			return c, nil
		}
		c, err := connect(ctx, p.url)
		if codeOf(err) != tooManyConnections || repeats == crowded.Limit || crowded.Pause(waiting, repeats) != nil {
			return c, err
		}
	}
}

func (p *pool) pop() *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	last := len(p.idle) - 1
	c := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	c.expiry.Stop()
	return c
}

func (p *pool) release(c *conn, slots *semaphore.Weighted) {
	defer slots.Release(1)
	switch {
	case c.pg.IsClosed():
		// What ended this connection has probably ended the idle ones, and
		// finding that out one by one would use up a lane's attempts.
		for other := p.pop(); other != nil; other = p.pop() {
			other.close()
		}
	case !c.reusable():
		c.close()
	default:
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idle = append(p.idle, c)
		c.expiry = time.AfterFunc(linger, func() { p.expire(c) })
	}
}

func (p *pool) expire(c *conn) {
	p.mu.Lock()
	at := slices.Index(p.idle, c)
	if at >= 0 {
		p.idle = slices.Delete(p.idle, at, at+1)
	}
	p.mu.Unlock()
	if at >= 0 {
		c.close()
	}
}
