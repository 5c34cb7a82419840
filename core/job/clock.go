package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace/millrace/core/fault"
)

const (
	// TimeoutGrace is how long a step has to end after a timeout, before it is left behind.
	TimeoutGrace = 30 * time.Second
	// jobTimeoutGrace adds time for the job's listeners.
	jobTimeoutGrace = TimeoutGrace + 10*time.Second
)

// errLeftBehind is part of the error of work that has ignored its timeout.
var errLeftBehind = errors.New("it may still be running")

// clock measures a job or a step against its timeout. It is made standing.
type clock struct {
	// expired ends, with a [stop] as its cause, when this clock or an outer one has run out.
	expired context.Context
	outer   context.Context
	expire  func()
	limited bool

	mu    sync.Mutex
	left  time.Duration
	since time.Time
	timer *time.Timer // nil while it stands
}

// newClock returns a clock that by itself never runs out if timeout is 0.
func newClock(outer context.Context, timeout time.Duration, why error) *clock {
	c := &clock{expired: outer, outer: outer, left: timeout, limited: timeout > 0}
	if c.limited {
		var expire context.CancelCauseFunc
		c.expired, expire = context.WithCancelCause(outer)
		c.expire = func() { expire(why) }
	}
	return c
}

func timedOut(code, what string, timeout time.Duration) error {
	return &stop{code: code, text: fmt.Sprintf("the %s has run for %s, which is its timeout", what, timeout), fails: true}
}

func (c *clock) start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.limited && c.timer == nil {
		c.since, c.timer = time.Now(), time.AfterFunc(c.left, c.expire)
	}
}

// pause stops the clock. If it has not run out when pause returns, it will not until it is started.
func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil {
		return
	}
	if !c.timer.Stop() {
		c.expire()
	}
	c.left, c.timer = c.left-time.Since(c.since), nil
}

// run calls work, and stops it in order once the time has run out. A goroutine
// cannot be ended, so work that outlasts the grace is left behind.
func (c *clock) run(ctx context.Context, grace time.Duration, work func(context.Context) error) error {
	c.start()
	defer c.pause()
	if c.expired.Done() == nil {
		return work(ctx)
	}
	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	done := make(chan error, 1)
	go func() { done <- work(running) }()
	select {
	case err := <-done:
		return err
	case <-c.expired.Done():
	}
	if c.outer.Err() != nil {
		<-ctx.Done() // the job must know that it is over before the step ends
	}
	why, _ := errors.AsType[*stop](context.Cause(c.expired))
	cancel(why)
	select {
	case err := <-done:
		return err
	case <-time.After(grace):
		return fault.Fatal.Sub(why.code).Errorf("%s, and %s later its work had not ended; %w", why.text, grace, errLeftBehind)
	}
}
