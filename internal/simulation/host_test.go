package simulation

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
)

// dice is a seeded source that goroutines share.
type dice struct {
	mu     sync.Mutex
	source *rand.Rand
}

func newDice(seed, stream uint64) *dice { return &dice{source: rand.New(rand.NewPCG(seed, stream))} }

func (d *dice) below(n int64) int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.source.Int64N(n)
}

func (d *dice) roll(percent int) bool                 { return percent > 0 && d.below(100) < int64(percent) }
func (d *dice) upTo(most time.Duration) time.Duration { return time.Duration(d.below(int64(most) + 1)) }

func pick[T any](d *dice, from ...T) T { return from[d.below(int64(len(from)))] }

var errKilled = fault.Fatal.Errorf("killed")

// host is a process. Goroutines cannot be killed or frozen, so it is cut off at
// each call into the world outside.
type host struct {
	life, stopping context.Context
	end, stop      context.CancelCauseFunc

	mu     sync.Mutex
	thawAt time.Time
}

func newHost(ctx context.Context) *host {
	h := &host{}
	h.life, h.end = context.WithCancelCause(ctx)
	h.stopping, h.stop = context.WithCancelCause(h.life)
	return h
}

func (h *host) kill()  { h.end(errKilled) }
func (h *host) drain() { h.stop(chunk.ErrStopped) }

func (h *host) freeze(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.thawAt = time.Now().Add(d)
}

func (h *host) frozenFor() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Until(h.thawAt)
}

// spend lets d pass, and any freeze, and fails if the host is dead. It heeds no
// context: a call that has left a process is not called back.
func (h *host) spend(d time.Duration) error {
	for d = max(d, h.frozenFor()); d > 0 && sleep(h.life, d); {
		d = h.frozenFor()
	}
	return context.Cause(h.life)
}

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
