package simulation

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/transport"
)

// weather gives the faults' rates in percent.
type weather struct {
	// A frame is lost, repeated, or delayed so that others overtake it.
	Lose, Repeat, Delay int
	// A call fails before or after it takes effect.
	Refuse, Disown int
}

const (
	latency  = 2 * time.Millisecond
	maxDelay = 12 * time.Second // longer than a lease
	// sessionLife is how long a reply stream outlives its last tick.
	sessionLife = 15 * time.Second
)

var errNetwork = errors.New("connection reset")

// bus is what Redis holds.
type bus struct {
	dice *dice

	mu      sync.Mutex
	weather weather
	upAt    time.Time
	lastID  int
	work    []transport.Entry
	taken   map[string]bool
	replies map[string][]transport.Entry
	ticked  map[string]time.Time
	inboxes map[string][]transport.Frame
	news    map[string]chan struct{} // by key; closed when it gets a frame
}

func newBus(d *dice) *bus {
	b := &bus{dice: d, ticked: map[string]time.Time{}, news: map[string]chan struct{}{}}
	b.flush()
	return b
}

func (b *bus) locked(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

func (b *bus) setWeather(w weather)   { b.locked(func() { b.weather = w }) }
func (b *bus) outage(d time.Duration) { b.locked(func() { b.upAt = time.Now().Add(d) }) }

func (b *bus) flush() {
	b.locked(func() {
		b.work, b.taken = nil, map[string]bool{}
		b.replies, b.inboxes = map[string][]transport.Entry{}, map[string][]transport.Frame{}
	})
}

// carry puts a frame under a key now, later, twice or never, and returns its first ID.
func (b *bus) carry(key string, frame transport.Frame, put func(transport.Entry)) string {
	b.lastID++
	entry := transport.Entry{ID: strconv.Itoa(b.lastID), Frame: frame}
	entry.Data = slices.Clone(frame.Data)
	arrive := func() {
		if put(entry); b.news[key] != nil {
			close(b.news[key])
			delete(b.news, key)
		}
	}
	switch {
	case b.dice.roll(b.weather.Lose):
	case b.dice.roll(b.weather.Delay):
		time.AfterFunc(b.dice.upTo(pick(b.dice, 10*latency, time.Second, maxDelay)), func() { b.locked(arrive) })
	default:
		arrive()
	}
	if b.dice.roll(b.weather.Repeat) {
		b.carry(key, frame, put)
	}
	return entry.ID
}

func (b *bus) exists(session string) bool {
	if time.Since(b.ticked[session]) > sessionLife {
		delete(b.replies, session)
	}
	return b.replies[session] != nil
}

func (b *bus) reply(frame transport.Frame) error {
	if !b.exists(frame.Session) {
		return transport.ErrNoSession
	}
	b.carry(frame.Session, frame, func(e transport.Entry) {
		if stream, ok := b.replies[frame.Session]; ok {
			b.replies[frame.Session] = append(stream, e)
		}
	})
	return nil
}

func without(stream []transport.Entry, ids ...string) []transport.Entry {
	return slices.DeleteFunc(stream, func(e transport.Entry) bool { return slices.Contains(ids, e.ID) })
}

// link is one host's [transport.Bus].
type link struct {
	*bus
	host *host
}

// call is a round trip whose effect runs under the bus's lock.
func (l link) call(ctx context.Context, effect func() error) error {
	if err := errors.Join(ctx.Err(), l.host.spend(l.dice.upTo(latency))); err != nil {
		return err
	}
	err := errNetwork
	l.locked(func() {
		if !time.Now().Before(l.upAt) && !l.dice.roll(l.weather.Refuse) {
			if result := effect(); !l.dice.roll(l.weather.Disown) {
				err = result
			}
		}
	})
	return errors.Join(err, l.host.spend(0))
}

// await is a call that waits up to a second for read to find something under key.
func (l link) await(ctx context.Context, key string, read func() bool) error {
	var news chan struct{}
	err := l.call(ctx, func() error {
		if !read() {
			if l.news[key] == nil {
				l.news[key] = make(chan struct{})
			}
			news = l.news[key]
		}
		return nil
	})
	if err != nil || news == nil {
		return err
	}
	select {
	case <-news:
		l.locked(func() { read() }) // also for a host that has frozen meanwhile
	case <-time.After(time.Second):
	case <-ctx.Done():
	}
	return l.host.spend(0)
}

func (l link) Enqueue(ctx context.Context, offers []transport.Frame) (ids []string, err error) {
	err = l.call(ctx, func() error {
		for _, offer := range offers {
			ids = append(ids, l.carry("work", offer, func(e transport.Entry) { l.work = append(l.work, e) }))
		}
		return nil
	})
	return unless(err, ids)
}

func (l link) Probe(ctx context.Context, ids []string) ([]transport.Standing, error) {
	standings := make([]transport.Standing, len(ids))
	err := l.call(ctx, func() error {
		for i, id := range ids {
			if !slices.ContainsFunc(l.work, func(e transport.Entry) bool { return e.ID == id }) {
				standings[i] = transport.Gone
			} else if l.taken[id] {
				standings[i] = transport.Taken
			}
		}
		return nil
	})
	return unless(err, standings)
}

func (l link) Withdraw(ctx context.Context, ids, slaves []string) error {
	return l.call(ctx, func() error {
		l.work = without(l.work, ids...)
		for _, slave := range slaves {
			delete(l.inboxes, slave)
		}
		return nil
	})
}

func (l link) Tick(ctx context.Context, tick transport.Frame) error {
	return l.call(ctx, func() error {
		if !l.exists(tick.Session) && tick.Reset {
			l.replies[tick.Session] = []transport.Entry{}
		}
		l.ticked[tick.Session] = time.Now()
		return l.reply(tick)
	})
}

func (l link) Replies(ctx context.Context, session string, consumed []string) (entries []transport.Entry, err error) {
	err = l.await(ctx, session, func() bool {
		if stream, ok := l.replies[session]; ok {
			l.replies[session] = without(stream, consumed...)
		}
		entries = slices.Clone(l.replies[session])
		return len(entries) > 0
	})
	return unless(err, entries)
}

func (l link) Tell(ctx context.Context, frame transport.Frame) error {
	return l.call(ctx, func() error {
		l.carry(frame.Slave, frame, func(e transport.Entry) { l.inboxes[e.Slave] = append(l.inboxes[e.Slave], e.Frame) })
		return nil
	})
}

func (l link) End(ctx context.Context, session string) error {
	return l.call(ctx, func() error { delete(l.replies, session); return nil })
}

func (l link) Take(ctx context.Context, _ string) (entry transport.Entry, err error) {
	err = l.await(ctx, "work", func() bool {
		at := slices.IndexFunc(l.work, func(e transport.Entry) bool { return !l.taken[e.ID] })
		if at >= 0 {
			entry, l.taken[l.work[at].ID] = l.work[at], true
		}
		return at >= 0
	})
	return unless(err, entry)
}

func (l link) Answer(ctx context.Context, id string, frame transport.Frame) error {
	return l.call(ctx, func() error {
		l.work = without(l.work, id)
		return l.reply(frame)
	})
}

func (l link) Reply(ctx context.Context, frame transport.Frame) error {
	return l.call(ctx, func() error { return l.reply(frame) })
}

func (l link) Listen(ctx context.Context, slave string) (frame transport.Frame, err error) {
	err = l.await(ctx, slave, func() bool {
		inbox := l.inboxes[slave]
		if len(inbox) > 0 {
			frame, l.inboxes[slave] = inbox[0], inbox[1:]
		}
		return len(inbox) > 0
	})
	return unless(err, frame)
}

func (l link) Leave(ctx context.Context, slave string) error {
	return l.Withdraw(ctx, nil, []string{slave})
}

// unless withholds the result of a call that failed.
func unless[T any](err error, result T) (T, error) {
	if err != nil {
		return *new(T), err
	}
	return result, nil
}
