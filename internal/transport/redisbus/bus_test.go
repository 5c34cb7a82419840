package redisbus

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/internal/transport"
)

func frameOf(kind transport.Kind, task int64) transport.Frame {
	return transport.Frame{Header: transport.Header{Version: transport.Version, Kind: kind, Session: "s", Master: "m", Slave: "a", Task: task}}
}

func createSession(t *testing.T, bus *Bus) {
	t.Helper()
	tick := frameOf(transport.KindTick, 0)
	tick.Reset = true
	check(t, bus.Tick(t.Context(), tick))
}

// take allows for a first call that only creates the group.
func take(t *testing.T, bus *Bus) transport.Entry {
	t.Helper()
	entry, err := bus.Take(t.Context(), "a")
	if err == nil && entry.ID == "" {
		entry, err = bus.Take(t.Context(), "a")
	}
	check(t, err)
	return entry
}

func TestOfferIsQueuedThenTakenThenGone(t *testing.T) {
	eachServer(t, func(t *testing.T, address string) {
		bus, ctx := open(t, address), t.Context()
		offers := []transport.Frame{frameOf(transport.KindOffer, 1), frameOf(transport.KindOffer, 2)}
		offers[0].Body, offers[0].Data = []byte{1}, []byte("\x00\xff\r\n")
		ids, err := bus.Enqueue(ctx, offers)
		check(t, err)
		expect := func(want ...transport.Standing) {
			t.Helper()
			if got, err := bus.Probe(ctx, ids); err != nil || !slices.Equal(got, want) {
				t.Fatalf("the standings are %v, want %v: %v", got, want, err)
			}
		}
		expect(transport.Queued, transport.Queued)
		if got, want := take(t, bus), (transport.Entry{ID: ids[0], Frame: offers[0]}); !reflect.DeepEqual(got, want) {
			t.Fatalf("took %+v, want %+v", got, want)
		}
		expect(transport.Taken, transport.Queued)
		check(t, bus.Leave(ctx, "a"))
		expect(transport.Taken, transport.Queued)
		if err := bus.Answer(ctx, ids[0], frameOf(transport.KindAccept, 1)); !errors.Is(err, transport.ErrNoSession) {
			t.Fatalf("an answer to no master: %v", err)
		}
		expect(transport.Gone, transport.Queued)
		check(t, bus.Withdraw(ctx, ids[1:], nil))
		expect(transport.Gone, transport.Gone)
		if entry, err := bus.Take(ctx, "a"); entry.ID != "" || err != nil {
			t.Fatalf("took %+v from an empty queue: %v", entry, err)
		}
	})
}

func TestRepliesComeInOrderUntilConsumed(t *testing.T) {
	eachServer(t, func(t *testing.T, address string) {
		bus, ctx := open(t, address), t.Context()
		expectNoSession := func() {
			t.Helper()
			for _, err := range []error{bus.Tick(ctx, frameOf(transport.KindTick, 0)), bus.Reply(ctx, frameOf(transport.KindSay, 1))} {
				if !errors.Is(err, transport.ErrNoSession) || len(keysOf(t, bus)) > 0 {
					t.Fatalf("without a session: %v, and the keys %q", err, keysOf(t, bus))
				}
			}
		}
		read := func(consumed []string, want ...int64) (ids []string) {
			t.Helper()
			entries, err := bus.Replies(ctx, "s", consumed)
			if err != nil || !slices.EqualFunc(entries, want, func(e transport.Entry, task int64) bool { return e.Task == task }) {
				t.Fatalf("read %+v, want tasks %v: %v", entries, want, err)
			}
			for _, entry := range entries {
				ids = append(ids, entry.ID)
			}
			return ids
		}
		expectNoSession()
		createSession(t, bus)
		check(t, bus.Reply(ctx, frameOf(transport.KindSay, 1)))
		check(t, bus.Reply(ctx, frameOf(transport.KindSay, 2)))
		ids := read(nil, 0, 1, 2)
		read(ids[:2], 2)
		read(ids)
		check(t, bus.Reply(ctx, frameOf(transport.KindSay, 3))) // an empty stream is still a session
		read(ids, 3)
		check(t, bus.End(ctx, "s"))
		expectNoSession()
	})
}

func TestInboxKeepsOrderAndGoesWithItsSlave(t *testing.T) {
	eachServer(t, func(t *testing.T, address string) {
		bus, ctx := open(t, address), t.Context()
		for task := range int64(3) {
			check(t, bus.Tell(ctx, frameOf(transport.KindSay, task)))
		}
		for task := range int64(2) {
			if frame, err := bus.Listen(ctx, "a"); err != nil || frame.Header != frameOf(transport.KindSay, task).Header {
				t.Fatalf("heard %+v, want task %d: %v", frame, task, err)
			}
		}
		check(t, bus.Withdraw(ctx, nil, []string{"a"}))
		if frame, err := bus.Listen(ctx, "a"); err != nil || frame.Kind != "" {
			t.Fatalf("heard %+v in a deleted inbox: %v", frame, err)
		}
	})
}

func TestLotIsSeenWholeOrNotAtAll(t *testing.T) {
	eachServer(t, func(t *testing.T, address string) {
		bus, offer := open(t, address), frameOf(transport.KindOffer, 1)
		offer.Data = make([]byte, 32<<10) // so that the server reads a lot in many pieces
		lot, done := slices.Repeat([]transport.Frame{offer}, 32), make(chan error, 1)
		go func() {
			var err error
			for i := 0; i < 10 && err == nil; i++ {
				_, err = bus.Enqueue(t.Context(), lot)
			}
			done <- err
		}()
		for len(done) == 0 {
			if n := bus.client.XLen(t.Context(), bus.work()).Val(); n%32 != 0 {
				t.Fatalf("the queue held %d offers", n)
			}
		}
		check(t, <-done)
	})
}

func TestEveryKeyExpires(t *testing.T) {
	for name, create := range map[string]func(*testing.T, *Bus) error{
		"queue of a master": func(t *testing.T, b *Bus) error {
			_, err := b.Enqueue(t.Context(), []transport.Frame{frameOf(transport.KindOffer, 1)})
			return err
		},
		"queue of a slave": func(t *testing.T, b *Bus) error { _, err := b.Take(t.Context(), "a"); return err },
		"replies":          func(t *testing.T, b *Bus) error { createSession(t, b); return nil },
		"inbox":            func(t *testing.T, b *Bus) error { return b.Tell(t.Context(), frameOf(transport.KindSay, 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			bus := open(t, testserver.NewRedis(t).URL())
			check(t, create(t, bus))
			keys := keysOf(t, bus)
			if len(keys) != 1 {
				t.Fatalf("the keys are %q", keys)
			}
			if life := bus.client.PTTL(t.Context(), keys[0]).Val(); life <= 0 || life > keyLife {
				t.Errorf("%s lives for %s", keys[0], life)
			}
		})
	}
}

func TestFinishedSessionLeavesOnlyAnEmptyQueue(t *testing.T) {
	eachServer(t, func(t *testing.T, address string) {
		bus, drain, m := open(t, address), startSlave(t, address), startMaster(t, address)
		m.runSmoothly(t, nil)
		drain()
		calls, err := m.Offer(m.ctx, transport.Offer{}) // that nobody takes
		check(t, err)
		calls[0].Close()
		m.Close()
		consumers, err := bus.client.XInfoConsumers(m.ctx, bus.work(), group).Result()
		check(t, err)
		keys, offers := keysOf(t, bus), bus.client.XLen(m.ctx, bus.work()).Val()
		if !slices.Equal(keys, []string{bus.work()}) || offers > 0 || len(consumers) > 0 {
			t.Errorf("left the keys %q, %d offers and the consumers %v", keys, offers, consumers)
		}
	})
}

func TestEveryCallFailsWithoutAServer(t *testing.T) {
	server := testserver.NewRedis(t)
	bus, ctx, frame := open(t, server.URL()), t.Context(), frameOf(transport.KindSay, 1)
	check(t, bus.Check(ctx))
	server.Kill()
	for name, err := range map[string]error{
		"Enqueue": errorOf(bus.Enqueue(ctx, []transport.Frame{frame})), "Probe": errorOf(bus.Probe(ctx, []string{"1-1"})),
		"Withdraw": bus.Withdraw(ctx, []string{"1-1"}, nil), "Tick": bus.Tick(ctx, frame), "Replies": errorOf(bus.Replies(ctx, "s", nil)),
		"Tell": bus.Tell(ctx, frame), "End": bus.End(ctx, "s"), "Take": errorOf(bus.Take(ctx, "a")), "Answer": bus.Answer(ctx, "1-1", frame),
		"Reply": bus.Reply(ctx, frame), "Listen": errorOf(bus.Listen(ctx, "a")), "Leave": bus.Leave(ctx, "a"), "Check": bus.Check(ctx),
	} {
		if !Passing(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestBlockedReadEndsWithItsContext(t *testing.T) {
	bus := open(t, testserver.NewRedis(t).URL())
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- errorOf(bus.Listen(ctx, "a")) }()
	eventually(t, "the read blocks", func() bool { return bus.client.InfoMap(ctx, "clients").Item("Clients", "blocked_clients") == "1" })
	cancel()
	if err := <-ended; !fault.Interrupted.Has(err) {
		t.Errorf("the read ended with %v", err)
	}
}
