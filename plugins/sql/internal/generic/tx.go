package generic

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// minIdle is how long, at least, a waiting transaction may lock all others out.
const minIdle = 20 * time.Millisecond

// tx implements database.Tx. It remembers what it has written, because the
// database's transaction may end before it does: MySQL rolls all back in a
// deadlock, and SQLite's one lock must not be held by a chunk that only waits,
// perhaps for a repository in the same file. The next call writes it all again.
type tx struct {
	*target
	conn    *Conn
	options artifact.TxOptions

	mu       sync.Mutex
	accepted []database.Share
	// opened is when the database's transaction began, and zero if there is none.
	opened time.Time
	idle   *time.Timer
}

func (t *target) Begin(ctx context.Context, options artifact.TxOptions) (database.Tx, error) {
	c, err := t.ForTransaction(ctx, options.Impatient)
	if err != nil {
		return nil, err
	}
	return &tx{target: t, conn: c, options: options}, nil
}

// open makes the database's transaction hold all that was accepted.
func (t *tx) open(ctx context.Context) error {
	if t.idle != nil {
		t.idle.Stop()
	}
	if !t.opened.IsZero() {
		return nil
	}
	if err := t.dialect.Begin(ctx, t.conn, Session{Tags: t.tags(t.options.Owner), Impatient: t.options.Impatient}); err != nil {
		return database.NoRecord(err)
	}
	t.opened = time.Now()
	for _, share := range t.accepted {
		to, _ := share.Target.(*target)
		if err := to.loader(ctx, t.conn, share.Batch); err != nil {
			_ = t.end(ctx, false) // err says that the transaction is lost
			return fault.Interrupted.Errorf("the transaction was rolled back, and its records could not be written again: %s", err.Error())
		}
	}
	return nil
}

func (t *tx) end(ctx context.Context, commit bool) error {
	if t.opened.IsZero() {
		return nil
	}
	t.opened = time.Time{}
	return t.dialect.End(ctx, t.conn, commit)
}

// yieldWhenIdle gives up the lock once it has been idle for as long as the work took that is then lost.
func (t *tx) yieldWhenIdle() {
	if t.Concurrent() || t.opened.IsZero() {
		return
	}
	t.idle = time.AfterFunc(max(minIdle, min(time.Since(t.opened), time.Second)), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		_ = t.end(context.Background(), false) // a lost connection fails the next call
	})
}

func (t *tx) WriteAll(ctx context.Context, shares []database.Share) (failed int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.yieldWhenIdle()
	if err := t.open(ctx); err != nil {
		return 0, t.contended(err)
	}
	// The first write is undone with its transaction, so only later ones pay for a savepoint.
	saved := len(t.accepted) > 0
	if saved {
		if err := t.conn.Do(ctx, "savepoint chunk"); err != nil {
			return 0, database.NoRecord(err)
		}
	}
	if failed, err = t.writeEach(ctx, shares); err == nil && saved {
		err = t.conn.Do(ctx, "release savepoint chunk")
	}
	if err == nil {
		t.accepted = append(t.accepted, shares...)
		return 0, nil
	}
	if !saved || t.conn.Do(ctx, "rollback to savepoint chunk; release savepoint chunk") != nil {
		if endErr := t.end(ctx, false); endErr != nil && !fault.Interrupted.Has(err) {
			return failed, endErr
		}
	}
	return failed, t.contended(err)
}

func (t *tx) writeEach(ctx context.Context, shares []database.Share) (failed int, err error) {
	for i, share := range shares {
		to, _ := share.Target.(*target)
		if to.rehearsal != nil {
			if err = t.conn.Do(ctx, "savepoint rehearsal"); err == nil {
				err = to.rehearsal(ctx, t.conn, share.Batch)
			}
			if err == nil {
				err = t.conn.Do(ctx, "rollback to savepoint rehearsal; release savepoint rehearsal")
			}
		}
		if err == nil {
			err = to.loader(ctx, t.conn, share.Batch)
		}
		if err != nil {
			return i, err
		}
	}
	return 0, nil
}

// contended marks the errors that a later chunk of the lane may have caused.
func (t *tx) contended(err error) error {
	if t.options.Impatient && (Locked.Has(err) || fault.Deadlock.Has(err)) {
		return fault.Contention.Wrap(err)
	}
	return err
}

// Locked is the class of a lock that was waited for in vain.
var Locked = fault.Transient.Sub("locked")

func (t *tx) Commit(ctx context.Context, commit artifact.Commit) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.Release(t.conn)
	err := t.open(ctx)
	if err == nil {
		err = t.advance(ctx, t.conn, t.options.Owner, commit)
	}
	return t.contended(cmp.Or(err, t.end(ctx, err == nil)))
}

func (t *tx) Rollback(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.Release(t.conn)
	return t.end(ctx, false)
}
