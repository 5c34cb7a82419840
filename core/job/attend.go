package job

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/internal/telemetry"
)

const (
	// progressInterval is how often a running step's progress is stored.
	progressInterval = time.Second
	// MaxSamples bounds [StepExecution.Samples].
	MaxSamples = 120
	// waitLapse is how long a call of [WaitingFor] holds.
	waitLapse = 5 * time.Second
)

// Sample is where a step stood at one moment. Its counts cover the instance.
type Sample struct {
	// At is the time since the step execution's start.
	At      time.Duration `msgpack:"t"`
	Read    int64         `msgpack:"r"`
	Written int64         `msgpack:"w"`
}

// series keeps samples evenly spaced. When it is full it drops every other
// one, and from then on takes half as many.
type series struct {
	samples []Sample
	ticks   int
	halved  int
}

func (s *series) add(sample Sample) (taken bool) {
	taken = s.ticks%(1<<s.halved) == 0
	if s.ticks++; !taken {
		return false
	}
	if len(s.samples) == MaxSamples {
		thinned := make([]Sample, MaxSamples/2) // the old ones may be on their way to the repository
		for i := range thinned {
			thinned[i] = s.samples[2*i]
		}
		s.samples = thinned
		s.halved++
	}
	s.samples = append(s.samples, sample)
	return true
}

// attendant keeps the record of a running step up to date.
type attendant struct {
	ledger *Ledger
	// own is what the master's own hooks have raised. They do not run in a rerun,
	// which keeps the earlier instead.
	earlier recap.Recap
	own     recap.Sheet
	series  series // under the ledger's lock
	wait    atomic.Pointer[wait]
}

type wait struct {
	what string
	said time.Time
}

type attendantKey struct{}

// WaitingFor says what holds up the step that ctx belongs to, such as "slaves".
// That shows as [StepExecution.Waiting] for five seconds, so say it again for as
// long as it is true. Outside a step's master it does nothing.
func WaitingFor(ctx context.Context, what string) {
	if a, ok := ctx.Value(attendantKey{}).(*attendant); ok {
		a.wait.Store(&wait{what, time.Now()})
	}
}

// attend runs a step within its timeout, while its progress is shown and stored.
func (w *walk) attend(ctx context.Context, item Item, ledger *Ledger) (err error) {
	ctx, end := telemetry.Begin(ctx, telemetry.Work{Kind: telemetry.Step, Step: item.Name, Records: func() telemetry.Records {
		c := ledger.Progress().Counts
		return telemetry.Records{Read: c.Read, Written: c.Written, Filtered: c.Filtered, Skipped: c.Skipped(), Parked: c.Parked}
	}})
	defer func() { end(err) }()
	if w.Watch != nil {
		defer w.Watch(ctx, item.Name, ledger.Progress)()
	}
	a := &ledger.attendant
	a.note()
	defer a.noteEnd()
	ctx, cancel := context.WithCancelCause(context.WithValue(a.own.Attach(ctx), attendantKey{}, a))
	var storer sync.WaitGroup
	storer.Go(func() { a.store(ctx, cancel) })
	defer storer.Wait()
	defer cancel(nil)
	ledger.clock = newClock(w.gate.clock.expired, item.Timeout, timedOut(ReasonStepTimeout, "step", item.Timeout))
	return ledger.clock.run(ctx, TimeoutGrace, func(ctx context.Context) error { return ending(ctx, item.Step.Run(ctx, ledger)) })
}

func (a *attendant) store(ctx context.Context, fail context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(progressInterval):
		}
		if a.ledger.resting.Load() {
			continue
		}
		a.note()
		if err := a.ledger.Flush(ctx); err != nil {
			fail(err)
		}
	}
}

// note updates the step's record. Only a new sample or wait is worth a write of its own.
func (a *attendant) note() {
	l, waiting := a.ledger, ""
	if w := a.wait.Load(); w != nil && time.Since(w.said) < waitLapse {
		waiting = w.what
	}
	aside := a.earlier.Plus(recap.Of(a.own.Notes()))
	all := l.Recap().Plus(aside)
	l.mu.Lock()
	defer l.mu.Unlock()
	if a.series.add(l.sample()) || waiting != l.step.Waiting {
		l.made++
	}
	l.step.Recap, l.step.Aside, l.step.Samples, l.step.Waiting = all, aside, a.series.samples, waiting
}

// noteEnd is note for lanes that have ended or stopped, with a sample whether or not one is due.
func (a *attendant) noteEnd() {
	a.wait.Store(nil)
	a.ledger.change(func() { a.series.ticks = 0 })
	a.note()
}

func (l *Ledger) sample() Sample {
	counts := l.progress().Counts
	return Sample{At: time.Since(l.step.Started), Read: counts.Read, Written: counts.Written}
}
