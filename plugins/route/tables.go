package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
)

// tables is the artifact.TxWriter of a route's tables. They write in the
// transactions of the first, which keeps the checkpoint.
type tables struct {
	*router
	own    []*target
	first  artifact.TxWriter
	joiner artifact.Joiner // nil for a single table
}

func (t *tables) include(to *target) error {
	writer := to.writer.(artifact.TxWriter)
	if t.own = append(t.own, to); t.first == nil {
		t.first = writer
		return nil
	}
	err := errors.New("that writer does not share its transactions")
	if t.joiner, _ = t.first.(artifact.Joiner); t.joiner != nil {
		err = t.joiner.Join(writer)
	}
	if err != nil {
		return fmt.Errorf("this cannot commit together with %s: %w; give it a step of its own, which may read what this one writes", t.own[0], err)
	}
	return nil
}

func (t *tables) Claim(ctx context.Context, owner artifact.Owner) (artifact.Claim, error) {
	return t.first.Claim(ctx, owner)
}

func (t *tables) Evict(ctx context.Context, owner artifact.Owner) error {
	return t.first.Evict(ctx, owner)
}

func (t *tables) Begin(ctx context.Context, options artifact.TxOptions) (artifact.Tx, error) {
	begun, err := t.first.Begin(ctx, options)
	if err != nil {
		return nil, err
	}
	return tx{begun, t}, nil
}

func (t *tables) Publish(ctx context.Context) error {
	for _, to := range t.own {
		if err := to.writer.(artifact.TxWriter).Publish(ctx); err != nil {
			return fmt.Errorf("%s: %w", to, err)
		}
	}
	return nil
}

func (t *tables) Forget(ctx context.Context) (err error) {
	for _, to := range t.own {
		err = errors.Join(err, to.writer.(artifact.TxWriter).Forget(ctx))
	}
	return err
}

type tx struct {
	artifact.Tx
	tables *tables
}

func (x tx) Write(ctx context.Context, batch record.Batch) error {
	all, err := x.tables.divide(ctx, batch)
	if err != nil {
		return err
	}
	var shares []share
	var writes []artifact.Share
	for _, t := range x.tables.own {
		if s := all[t.index]; len(s.rows) > 0 {
			shares, writes = append(shares, s), append(writes, artifact.Share{Writer: t.writer.(artifact.TxWriter), Batch: s.of(batch)})
		}
	}
	failed := 0
	switch {
	case writes == nil:
	case x.tables.joiner == nil:
		err = x.Tx.Write(ctx, writes[0].Batch)
	default:
		failed, err = x.tables.joiner.WriteAll(ctx, x.Tx, writes)
	}
	if err != nil && failed >= 0 && failed < len(shares) {
		return shares[failed].blame(err)
	}
	return err
}
