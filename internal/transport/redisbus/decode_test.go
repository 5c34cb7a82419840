package redisbus

import (
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"github.com/redis/go-redis/v9"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/internal/transport"
	"github.com/millrace/millrace/internal/wire"
)

func encode(t testing.TB, v any) string {
	t.Helper()
	head, err := wire.Marshal(v)
	check(t, err)
	return string(head)
}

// newer is a frame of the next version, in which a field has another type.
func newer(t testing.TB, kind transport.Kind, session string) string {
	return encode(t, map[string]any{"version": transport.Version + 1, "kind": kind, "session": session, "master": "m", "task": 7, "body": []int{1}})
}

// litter returns heads that are malformed, or from or for a master that is gone.
func litter(t testing.TB) []string {
	whole := frameOf(transport.KindSay, 1)
	whole.Seq, whole.Last, whole.Failure, whole.Held = 1, true, fault.Export(fault.Fatal.Errorf("stale")), []transport.Held{{Task: 1}}
	heads := []string{
		"", "text", "\xc0", "\x80", encode(t, &whole), encode(t, &whole)[:20], encode(t, &whole) + "\x00",
		"\x81\xa4held\xdd\xff\xff\xff\xff", "\x81\xa4body\xc6\xff\xff\xff\xff", "\x81\xa1x" + strings.Repeat("\x91", 200_000) + "\x00",
	}
	for _, kind := range []transport.Kind{
		transport.KindOffer, transport.KindAccept, transport.KindRefusal, transport.KindSay,
		transport.KindCancel, transport.KindHeartbeat, transport.KindTick, "unknown",
	} {
		heads = append(heads, encode(t, frameOf(kind, 21)), newer(t, kind, "s"))
	}
	return heads
}

func TestLitterHarmsNobody(t *testing.T) {
	eachServer(t, func(t *testing.T, address string) {
		bus, m, heads := open(t, address), startMaster(t, address), litter(t)
		startSlave(t, address)
		m.runSmoothly(t, func() {
			slaves, err := bus.client.XInfoConsumers(m.ctx, bus.work(), group).Result()
			expect(t, err)
			pipe := bus.client.Pipeline()
			for _, stream := range []string{bus.work(), bus.reply(m.session)} {
				pipe.XAdd(m.ctx, &redis.XAddArgs{Stream: stream, Values: []string{"other", "field"}})
				for _, head := range append(heads, heads...) {
					pipe.XAdd(m.ctx, &redis.XAddArgs{Stream: stream, Values: []string{"frame", head}})
					pipe.RPush(m.ctx, bus.inbox(slaves[0].Name), head)
				}
			}
			expect(t, errorOf(pipe.Exec(m.ctx)))
		})
		eventually(t, "the litter has left the queue", func() bool { return bus.client.XLen(m.ctx, bus.work()).Val() == 0 })
	})
}

func TestSlaveRefusesAnOfferOfAnotherVersion(t *testing.T) {
	eachServer(t, func(t *testing.T, address string) {
		bus, ctx := open(t, address), t.Context()
		createSession(t, bus)
		check(t, bus.client.XAdd(ctx, &redis.XAddArgs{Stream: bus.work(), Values: []string{"frame", newer(t, transport.KindOffer, "s")}}).Err())
		startSlave(t, address)
		var entries []transport.Entry
		eventually(t, "the slave answers", func() bool { entries, _ = bus.Replies(ctx, "s", nil); return len(entries) > 1 })
		if got := entries[1].Header; got.Kind != transport.KindRefusal || got.Version != transport.Version || got.Master != "m" || got.Task != 7 {
			t.Errorf("the answer is %+v", got)
		}
	})
}

func TestOversizedEntryIsNoFrame(t *testing.T) {
	head, untouched := encode(t, frameOf(transport.KindSay, 1)), make([]byte, maxEntryBytes)
	if frame := decode(head, unsafe.String(&untouched[0], len(untouched))); frame.Kind != "" {
		t.Errorf("decoded %+v", frame.Header)
	}
}

func FuzzDecode(f *testing.F) {
	for _, head := range litter(f) {
		f.Add(head[:min(len(head), 1000)])
	}
	f.Fuzz(func(t *testing.T, head string) {
		frame := decode(head, "data")
		if frame.Version != transport.Version {
			if !reflect.DeepEqual(frame, transport.Frame{Header: frame.Header}) {
				t.Fatalf("a frame of another version has more than a header: %+v", frame)
			}
			return
		}
		_ = fault.Fatal.Has(frame.Failure.Err())
		once := encode(t, &frame)
		if again := decode(once, "data"); encode(t, &again) != once || string(again.Data) != "data" {
			t.Fatalf("%+v came back as %+v", frame, again)
		}
	})
}
