package transport

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/telemetry"
	"github.com/millrace/millrace/internal/wire"
)

const (
	// outage is how long a master waits for Redis before it fails the step.
	outage = 45 * time.Second
	// tidyTime bounds each call that only spares someone else a wait.
	tidyTime = 3 * time.Second
	// probed is how many offers are looked for at each tick.
	probed = 64
)

// RedisDown is the class of the error with which a master gives up on Redis.
var RedisDown = fault.Fatal.Sub("redis")

// Dialer returns a master's bus. It is called only once a step needs slaves.
type Dialer func(context.Context) (MasterBus, error)

// Master offers the tasks of one run of a step. It is safe for concurrent use.
type Master struct {
	bus     MasterBus
	header  Header
	service string
	step    []byte
	notices *notices

	life     context.Context // ends when closed, or when Redis is given up
	kill     context.CancelCauseFunc
	loops    sync.WaitGroup
	tidying  sync.WaitGroup
	offering *semaphore.Weighted // keeps offers in order while Redis refuses them

	mu         sync.Mutex
	dispatcher *dispatcher
	calls      map[int64]*Call
	echoed     time.Time // when a tick last came back
}

// Open starts a session whose tasks are for the slaves' service of that name.
// The session outlives ctx, until it is closed.
func Open(ctx context.Context, dial Dialer, service string, step *chunk.Step) (*Master, error) {
	encoded, err := wire.Marshal(step)
	if err != nil {
		return nil, err
	}
	bus, err := dial(ctx)
	if err != nil {
		return nil, RedisDown.Wrap(err)
	}
	m := &Master{
		bus: bus, header: Header{Version: Version, Session: step.Key, Master: rand.Text()}, service: service, step: encoded,
		notices: newNotices(artifact.Logger(ctx)), calls: map[int64]*Call{}, offering: semaphore.NewWeighted(1),
	}
	m.dispatcher = newDispatcher(m.header.Master)
	if err := m.createStream(ctx); err != nil {
		return nil, err
	}
	m.echoed = time.Now()
	m.life, m.kill = context.WithCancelCause(context.WithoutCancel(ctx))
	m.loops.Go(m.tick)
	m.loops.Go(m.listen)
	return m, nil
}

// createStream waits for Redis as long as a running step would.
func (m *Master) createStream(ctx context.Context) error {
	patience, cancel := context.WithTimeout(ctx, outage)
	defer cancel()
	tick := Frame{Header: m.headerOf(KindTick), Reset: true} // with Seq 0 it counts for nothing
	failed := func(err error) {
		job.WaitingFor(ctx, "Redis")
		m.notices.waitingForRedis(err)
	}
	if insist(patience, failed, func() error { return m.bus.Tick(patience, tick) }) == nil {
		return nil
	}
	return cmp.Or(context.Cause(ctx), m.giveUp(outage))
}

func (m *Master) giveUp(after time.Duration) error {
	return RedisDown.Errorf("gave up on Redis after %s: %w", after.Round(time.Second), m.notices.lastFailure())
}

func (m *Master) headerOf(kind Kind) Header {
	header := m.header
	header.Kind = kind
	return header
}

// Close ends the session, once its calls are closed. Slaves then drop what they hold.
func (m *Master) Close() {
	m.kill(errors.New("the session is closed"))
	m.loops.Wait()
	m.tidying.Wait()
	m.tidy(func(ctx context.Context) error { return m.bus.End(ctx, m.header.Session) })
	m.tidying.Wait()
}

// Slots returns how many tasks the slaves heard from can work on at once.
func (m *Master) Slots() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.dispatcher.slots()
}

// Offer is the first message of a task.
type Offer struct {
	Message
	// Alone asks the slave to run nothing else meanwhile.
	Alone bool
}

// Offer queues all offers in one transaction. It waits while Redis is down or full.
func (m *Master) Offer(ctx context.Context, offers ...Offer) ([]*Call, error) {
	frames := make([]Frame, len(offers))
	for i, offer := range offers {
		var err error
		if frames[i], err = offer.frame(KindOffer); err != nil {
			return nil, err
		}
		frames[i].Header, frames[i].Service, frames[i].Step, frames[i].Alone = m.headerOf(KindOffer), m.service, m.step, offer.Alone
		frames[i].Trace = telemetry.Parent(ctx)
	}
	ctx, cancel := within(ctx, m.life)
	defer cancel()
	if m.offering.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer m.offering.Release(1)

	calls := make([]*Call, len(offers))
	m.mu.Lock()
	for i := range frames {
		calls[i] = m.newCall()
		frames[i].Task = calls[i].task
	}
	m.mu.Unlock()
	var entries []string
	err := insist(ctx, m.notices.waitingForRedis, func() (err error) {
		entries, err = m.bus.Enqueue(ctx, frames)
		return err
	})
	for i, call := range calls {
		m.decide(func(d *dispatcher) decisions {
			if err != nil {
				return d.close(call.task, true)
			}
			d.queued(call.task, entries[i])
			return decisions{}
		})
	}
	if err != nil {
		return nil, err
	}
	return calls, nil
}

// decide gives the dispatcher an event, and does what it says.
func (m *Master) decide(event func(*dispatcher) decisions) {
	m.mu.Lock()
	before := m.dispatcher.now
	out := event(m.dispatcher)
	if m.dispatcher.now > before {
		m.echoed = time.Now()
	}
	for _, frame := range out.deliver {
		if m.calls[frame.Task].deliver(frame); frame.Last {
			delete(m.calls, frame.Task)
		}
	}
	for _, v := range out.end {
		m.calls[v.task].end(v.err)
		delete(m.calls, v.task)
	}
	m.mu.Unlock()

	for _, frame := range out.cancel {
		m.tidy(func(ctx context.Context) error { return m.bus.Tell(ctx, frame) })
	}
	if len(out.withdraw)+len(out.dead) > 0 {
		m.tidy(func(ctx context.Context) error { return m.bus.Withdraw(ctx, out.withdraw, out.dead) })
	}
}

// tidy makes a call in the background. If it fails, a heartbeat or an expiry
// does the same later.
func (m *Master) tidy(call func(context.Context) error) {
	m.tidying.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(m.life), tidyTime)
		defer cancel()
		_ = call(ctx)
	})
}

func (m *Master) listen() {
	var consumed []string
	for m.life.Err() == nil {
		var entries []Entry
		_ = insist(m.life, m.notices.waitingForRedis, func() (err error) { // fails only with the session
			entries, err = m.bus.Replies(m.life, m.header.Session, consumed)
			return err
		})
		consumed = nil
		for _, entry := range entries {
			consumed = append(consumed, entry.ID)
			m.decide(func(d *dispatcher) decisions { return d.handle(entry.Frame) })
		}
	}
}

func (m *Master) tick() {
	var failing int
	for seq := 1; sleep(m.life, tickInterval); seq++ {
		m.mu.Lock()
		ids, entries := m.dispatcher.overdue(probed)
		alone, silence := len(m.dispatcher.slaves) == 0, time.Since(m.echoed)
		m.mu.Unlock()
		if len(ids) > 0 && alone && silence < 2*tickInterval {
			job.WaitingFor(m.life, "slaves")
			m.notices.say("waiting for a slave; start one with `slave --redis URL`, or run with --slaves N")
		}

		err := m.sendTick(Frame{Header: m.headerOf(KindTick), Seq: seq}, ids, entries)
		if err != nil && m.life.Err() == nil {
			job.WaitingFor(m.life, "Redis")
			m.notices.waitingForRedis(err)
		}
		// Several tries are needed, since it may be this process that stood still.
		if failing++; silence < outage/2 {
			failing = 0
		}
		if silence > outage && failing > maxDoubts {
			m.kill(m.giveUp(silence))
		}
	}
}

func (m *Master) sendTick(tick Frame, ids []int64, entries []string) error {
	ctx, cancel := context.WithTimeout(m.life, tidyTime)
	defer cancel()
	if len(entries) > 0 {
		standings, err := m.bus.Probe(ctx, entries)
		if err != nil {
			return fmt.Errorf("look at the queue: %w", err)
		}
		for i, standing := range standings {
			switch standing {
			case Taken:
				tick.Taken = append(tick.Taken, ids[i])
			case Gone:
				tick.Gone = append(tick.Gone, ids[i])
			}
		}
	}
	err := m.bus.Tick(ctx, tick)
	if errors.Is(err, ErrNoSession) {
		tick.Reset = true
		err = m.bus.Tick(ctx, tick)
	}
	return err
}

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
