package fault

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"
)

// Unlimited is a limit that is never reached.
const Unlimited = -1

// Filter picks errors by class name. The nearest listed ancestor of an error's
// class decides, and Exclude wins a tie.
type Filter struct {
	Include []string `msgpack:"include"`
	Exclude []string `msgpack:"exclude"`
}

// Matches reports whether f picks err.
func (f Filter) Matches(err error) bool {
	if !Any.Has(err) {
		return false
	}
	for _, name := range ClassOf(err) {
		if slices.Contains(f.Exclude, name) {
			return false
		}
		if slices.Contains(f.Include, name) {
			return true
		}
	}
	return false
}

// Skip says which bad records a step sets aside. The zero value skips none.
type Skip struct {
	Filter
	// Limit counts records over the whole step: all partitions and restarts.
	Limit int64 `msgpack:"limit"`
}

// Retry says which failed calls a step repeats. The zero value repeats none.
type Retry struct {
	Filter
	// Limit counts the repeats of one read, one item's processing or one
	// chunk's write, so it means the same in every scaling mode.
	Limit int `msgpack:"limit"`
	// Backoff is the first pause, 100 ms if zero. It doubles up to MaxBackoff,
	// 10 s if zero.
	Backoff    time.Duration `msgpack:"backoff"`
	MaxBackoff time.Duration `msgpack:"maxBackoff"`
	// NoRollback names the classes for which the failed call is repeated in
	// place: a write in the same transaction, a read without reopening.
	NoRollback []string `msgpack:"noRollback"`
	// Total makes Limit count all the repeats of one run of a lane together.
	Total bool `msgpack:"total,omitempty"`
	// ThenSkip skips an error that can be skipped, once it has been retried.
	ThenSkip bool `msgpack:"thenSkip,omitempty"`
}

// Allows reports whether a call that was repeated so many times and failed
// with err may be repeated again.
func (r Retry) Allows(err error, repeats int) bool {
	return (r.Limit == Unlimited || repeats < r.Limit) && r.Matches(err)
}

// InPlace reports whether err is retried without a rollback.
func (r Retry) InPlace(err error) bool { return Filter{Include: r.NoRollback}.Matches(err) }

// Pause waits before the next repeat. Half of the wait is random, so that
// workers which collided do not collide again.
func (r Retry) Pause(ctx context.Context, repeats int) error {
	wait, most := cmp.Or(r.Backoff, 100*time.Millisecond), cmp.Or(r.MaxBackoff, max(r.Backoff, 10*time.Second))
	for ; repeats > 0 && wait < most; repeats-- {
		wait *= 2
	}
	wait = min(wait, most)
	select {
	case <-time.After(wait/2 + rand.N(wait/2+1)):
		return nil
	case <-ctx.Done():
		return Interrupted.Wrap(context.Cause(ctx))
	}
}
