package redisbus

import (
	"context"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/internal/wire"
)

// exerciseRoster has a slave come and go.
func exerciseRoster(t *testing.T, bus *Bus) {
	t.Helper()
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	bus.Enlist(ctx, func() Card { return Card{Name: "a", Busy: 2} }, func(err error) {
		defer leave()
		check(t, err)
		if cards, err := bus.Slaves(ctx); err != nil || len(cards) != 1 || cards[0].Busy != 2 {
			t.Errorf("the roster is %v, %v", cards, err)
		}
	})
	if cards, err := bus.Slaves(t.Context()); err != nil || len(cards) > 0 {
		t.Errorf("after it has left, the roster is %v, %v", cards, err)
	}
}

func TestTheRosterDropsTheSilentAndTheMalformed(t *testing.T) {
	t.Parallel()
	server := testserver.NewRedis(t)
	bus, client := open(t, server.URL()), admin(t, server)
	silent, err := wire.Marshal(&Card{Name: "silent", Seen: time.Now().Add(-2 * cardLife)})
	check(t, err)
	check(t, client.HSet(t.Context(), bus.roster(), "silent", silent, "malformed", "\xc1").Err())
	exerciseRoster(t, bus)
	if client.Exists(t.Context(), bus.roster()).Val() != 0 {
		t.Error("the roster is still there")
	}
}
