package postgres

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/pool"
)

// lockImpatience is short, since a lane with keys in common waits it out twice
// before it stages in turn.
const lockImpatience = pool.Impatience / 4

var copyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// tx implements database.Tx. It begins on the server with its first write and
// commits with its checkpoint, so a chunk costs two round trips.
type tx struct {
	*target
	conn    *conn
	options artifact.TxOptions
	// written means that the server has an open transaction with rows in it.
	written bool
}

func (t *target) Begin(ctx context.Context, options artifact.TxOptions) (database.Tx, error) {
	c, err := t.pool.ForTransaction(ctx, options.Impatient)
	if err != nil {
		return nil, err
	}
	return &tx{target: t, conn: c, options: options}, nil
}

// opening returns the statements that make a point to roll back to. The start
// of the transaction is one, so only later writes pay for a savepoint.
func (t *tx) opening() []statement {
	if t.written {
		return []statement{kept("savepoint write")}
	}
	opening := []statement{kept("begin"), once("set local application_name = " + literal(t.sessions.tag(t.options.Owner)))}
	if t.options.Impatient {
		opening = append(opening, kept("set local lock_timeout = "+number(lockImpatience.Milliseconds())))
	}
	if t.defers {
		// At the commit it would be too late to tell which record is to blame.
		opening = append(opening, kept("set constraints all immediate"))
	}
	return opening
}

// closing returns the statements that keep what was done since opening.
func (t *tx) closing() []statement {
	if t.written {
		return []statement{kept("release write")}
	}
	return nil
}

// undo rolls back to opening. If that fails, the transaction is lost.
func (t *tx) undo(ctx context.Context) error {
	script := "rollback"
	if t.written {
		script = "rollback to write; release write"
	}
	err := t.conn.pg.Exec(ctx, script).Close()
	if err != nil {
		t.conn.Close()
	}
	return fault.Interrupted.Wrap(classify(err))
}

// close keeps what was done since opening, where that could not be sent along.
func (t *tx) close(ctx context.Context) error {
	if !t.written {
		return nil
	}
	if _, err := t.conn.run(ctx, t.closing()...); err != nil {
		return t.undoAfter(ctx, err)
	}
	return nil
}

func (t *tx) WriteAll(ctx context.Context, shares []database.Share) (failed int, err error) {
	if len(shares) <= 1 {
		return t.writeEach(ctx, shares)
	}
	written := t.written
	if _, err = t.conn.run(ctx, t.opening()...); err == nil {
		t.written = true
		failed, err = t.writeEach(ctx, shares)
	}
	if t.written = written; err != nil {
		return failed, t.undoAfter(ctx, err)
	}
	err = t.close(ctx)
	t.written = written || err == nil
	return 0, err
}

func (t *tx) writeEach(ctx context.Context, shares []database.Share) (failed int, err error) {
	for i, share := range shares {
		if share.Batch.Len() == 0 {
			continue
		}
		to, _ := share.Target.(*target)
		if err := t.write(ctx, to, share.Batch); err != nil {
			return i, err
		}
		t.written = true
	}
	return 0, nil
}

func (t *tx) write(ctx context.Context, to *target, batch record.Batch) error {
	if to.own != nil {
		return t.contended(t.runOwn(ctx, to.own, batch))
	}
	if to.rehearsal != nil {
		if err := t.load(ctx, to.rehearsal, batch, nil); err != nil {
			return err
		}
		if err := t.undo(ctx); err != nil {
			return err
		}
	}
	return t.load(ctx, to.loader, batch, t.closing())
}

// load sends opening, the batch and closing in one round trip, or changes nothing.
func (t *tx) load(ctx context.Context, l *loader, batch record.Batch, closing []statement) error {
	var err error
	switch {
	case l.singly:
		err = t.insertEach(ctx, l, batch, closing)
	case l.copySQL != "" && batch.Len() >= minCopyRows:
		err = t.copy(ctx, l, batch, closing)
	default:
		err = t.insert(ctx, l, batch, []int{batch.Len()}, closing)
	}
	// One upsert cannot change a row twice, so a key's next record starts another.
	// Dropping the earlier record would hide its errors whenever it happens to
	// share a chunk with the later.
	if codeOf(err) == cardinalityViolation && batch.Len() > 1 {
		err = t.insert(ctx, l, batch, l.distinctRuns(batch), closing)
	}
	if codeOf(err) == cardinalityViolation && batch.Len() > 1 { // keys that differ only as text
		err = t.insertEach(ctx, l, batch, closing)
	}
	return t.contended(l.blame(err, batch))
}

func (t *tx) copy(ctx context.Context, l *loader, batch record.Batch, closing []statement) error {
	buffer, _ := copyBuffers.Get().(*[]byte)
	data, err := l.appendCopy((*buffer)[:0], batch)
	if err != nil {
		copyBuffers.Put(buffer)
		return err
	}
	var script []string
	for _, s := range slices.Concat(t.opening(), []statement{{sql: l.copySQL}}, closing) {
		script = append(script, s.sql)
	}
	if _, err := t.conn.pg.CopyFrom(ctx, bytes.NewReader(data), strings.Join(script, ";")); err != nil {
		return t.undoAfter(ctx, classify(err)) // the driver may still be reading the buffer
	}
	*buffer = data
	copyBuffers.Put(buffer)
	return nil
}

// insert sends the batch as statements that end at the given rows.
func (t *tx) insert(ctx context.Context, l *loader, batch record.Batch, ends []int, closing []statement) error {
	statements, err := l.inserts(batch, ends)
	if err != nil {
		return err
	}
	if len(ends) == batch.Len() {
		return t.runEach(ctx, statements, closing)
	}
	if _, err := t.conn.run(ctx, slices.Concat(t.opening(), statements, closing)...); err != nil {
		return t.undoAfter(ctx, err)
	}
	return nil
}

func (t *tx) insertEach(ctx context.Context, l *loader, batch record.Batch, closing []statement) error {
	ends := make([]int, batch.Len())
	for row := range ends {
		ends[row] = row + 1
	}
	return t.insert(ctx, l, batch, ends, closing)
}

// runEach sends opening, one statement for each record, and closing.
func (t *tx) runEach(ctx context.Context, statements, closing []statement) error {
	opening := t.opening()
	results, err := t.conn.run(ctx, slices.Concat(opening, statements, closing)...)
	if err == nil {
		return nil
	}
	if row := len(results) - len(opening); row >= 0 && row < len(statements) {
		err = fault.AtItem(row, err)
	}
	return t.undoAfter(ctx, err)
}

// undoAfter returns the error of a statement, once its effects are undone.
func (t *tx) undoAfter(ctx context.Context, err error) error {
	if !t.conn.inTransaction() {
		return err
	}
	return cmp.Or(t.undo(ctx), err)
}

// contended marks the errors that a later chunk of the lane may have caused.
func (t *tx) contended(err error) error {
	if code := codeOf(err); t.options.Impatient && (code == lockNotAvailable || code == deadlockDetected) {
		return fault.Contention.Wrap(err)
	}
	return err
}

func (t *tx) Commit(ctx context.Context, commit artifact.Commit) error {
	var statements []statement
	if !t.written {
		statements = t.opening()
	}
	if !commit.Durable {
		statements = append(statements, kept("set local synchronous_commit = off"))
	}
	advance := len(statements)
	statements = append(statements, t.checkpoints.advance(t.options.Owner, commit), kept("commit"))
	results, err := t.conn.run(ctx, statements...)
	if len(results) == advance && codeOf(err) == divisionByZero {
		err = database.ErrFenced(commit)
	}
	_ = t.Rollback(ctx) // ends what a failure left open, if need be by closing the connection
	return t.contended(err)
}

func (t *tx) Rollback(ctx context.Context) error {
	defer t.pool.Release(t.conn)
	t.written = false
	return t.undoAfter(ctx, nil)
}
