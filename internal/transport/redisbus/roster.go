package redisbus

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/wire"
)

const (
	cardInterval = time.Second
	// cardLife is how long a silent slave stays on the roster.
	cardLife = 8 * time.Second
)

// Card is what a slave says of itself. The roster is for people: no work depends on it.
type Card struct {
	Name        string    `msgpack:"name"`
	Version     string    `msgpack:"version"`
	Concurrency int       `msgpack:"concurrency"`
	Busy        int       `msgpack:"busy"`
	Draining    bool      `msgpack:"draining"`
	Plugins     []string  `msgpack:"plugins"`
	Started     time.Time `msgpack:"started"`
	// Seen is by the clock of Redis.
	Seen time.Time `msgpack:"seen"`
}

func (b *Bus) roster() string { return b.prefix + "slaves" }

// Enlist keeps a slave on the roster until ctx ends, and tells of each attempt.
func (b *Bus) Enlist(ctx context.Context, card func() Card, tried func(error)) {
	_, _ = b.Slaves(ctx) // drops the dead, lest they pile up where nobody looks
	for ctx.Err() == nil {
		tried(b.post(ctx, card()))
		select {
		case <-time.After(cardInterval):
		case <-ctx.Done():
		}
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), cardInterval)
	defer cancel()
	_ = b.client.HDel(leaving, b.roster(), card().Name) // or else it lapses
}

func (b *Bus) post(ctx context.Context, card Card) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*cardInterval)
	defer cancel()
	if card.Seen, err = b.client.Time(ctx).Result(); err != nil {
		return err
	}
	encoded, err := wire.Marshal(&card)
	if err != nil {
		return err
	}
	pipe := b.client.Pipeline()
	pipe.HSet(ctx, b.roster(), card.Name, encoded)
	pipe.PExpire(ctx, b.roster(), cardLife)
	_, err = pipe.Exec(ctx)
	return err
}

// Slaves returns those that are alive, by name, and drops the others from the roster.
func (b *Bus) Slaves(ctx context.Context) ([]Card, error) {
	now, err := b.client.Time(ctx).Result()
	if err != nil {
		return nil, err
	}
	all, err := b.client.HGetAll(ctx, b.roster()).Result()
	var cards []Card
	var dead []string
	for name, encoded := range all {
		var card Card
		if wire.Unmarshal([]byte(encoded), &card) != nil || now.Sub(card.Seen) > cardLife {
			dead = append(dead, name)
		} else {
			cards = append(cards, card)
		}
	}
	if len(dead) > 0 {
		_ = b.client.HDel(ctx, b.roster(), dead...) // the next call tries again
	}
	slices.SortFunc(cards, func(a, b Card) int { return strings.Compare(a.Name, b.Name) })
	return cards, err
}
