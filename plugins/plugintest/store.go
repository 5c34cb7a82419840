package plugintest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
)

// storing is the check of an artifact.TxWriter, whose stages build on each other.
type storing struct {
	*writing
	// master claims, and worker, which never does, writes.
	master, worker artifact.TxWriter
	owner          artifact.Owner
	// at is where the lane stands.
	at int64
}

func (w *writing) checkStore(ctx context.Context, master artifact.TxWriter) error {
	worker, _, err := w.bind(ctx)
	if err != nil {
		return err
	}
	s := &storing{writing: w, master: master, worker: worker.(artifact.TxWriter), owner: artifact.Owner{Epoch: 1, Ticket: 1}}
	for _, stage := range []struct {
		name  string
		check func(context.Context) error
	}{
		{"the first claim", func(ctx context.Context) error { return s.claim(ctx, s.owner, true, 0) }},
		{"a rollback", s.checkRollback},
		{"a commit", func(ctx context.Context) error { return s.store(ctx, s.Records.Rows[:2]...) }},
		{"a failed write", s.checkFailedWrite},
		{"compare-and-set", s.checkPosition},
		{"fencing", s.checkFence},
		{"Evict", s.checkEviction},
		{"the end of the step", s.checkEnd},
	} {
		err := stage.check(ctx)
		if err == nil {
			err = s.expect(ctx)
		}
		if err != nil {
			return during(err, "%s", stage.name)
		}
	}
	return nil
}

// checkpointAt has bytes that no text column would hold.
func checkpointAt(position int64) []byte {
	if position == 0 {
		return nil
	}
	return fmt.Append([]byte{0, 0xff}, position)
}

func (s *storing) claim(ctx context.Context, owner artifact.Owner, isNew bool, position int64) error {
	claim, err := s.master.Claim(ctx, owner)
	if want := checkpointAt(position); err == nil && (claim.New != isNew || !slices.Equal(claim.Checkpoint, want)) {
		err = fmt.Errorf("new is %t and the checkpoint %q, and they should be %t and %q", claim.New, claim.Checkpoint, isNew, want)
	}
	return during(err, "Claim")
}

// transaction is one that the check ends, come what may.
type transaction struct {
	artifact.Tx
	of   *writing
	rows [][]string
}

// begin returns a transaction that holds rows.
func (s *storing) begin(ctx context.Context, owner artifact.Owner, rows ...[]string) (*transaction, error) {
	tx, err := s.worker.Begin(ctx, artifact.TxOptions{Owner: owner})
	if err != nil {
		return nil, during(err, "Begin")
	}
	t := &transaction{Tx: tx, of: s.writing}
	s.open = append(s.open, t)
	if err := t.write(ctx, rows...); err != nil {
		_ = t.rollback(ctx) // the write's error says more
		return nil, err
	}
	return t, nil
}

func (t *transaction) write(ctx context.Context, rows ...[]string) error {
	if len(rows) == 0 {
		return nil
	}
	err := t.Write(ctx, t.of.Records.batch(rows...))
	if err == nil {
		t.rows = append(t.rows, rows...)
	}
	return during(err, "Write")
}

func (t *transaction) end() {
	t.of.open = slices.DeleteFunc(t.of.open, func(other *transaction) bool { return other == t })
}

func (t *transaction) rollback(ctx context.Context) error {
	t.end()
	return during(t.Rollback(ctx), "Rollback")
}

// commitFrom moves the lane on from a position, by a record more than were written.
func (s *storing) commitFrom(ctx context.Context, t *transaction, from int64) error {
	t.end()
	to := from + int64(len(t.rows)) + 1
	err := t.Commit(ctx, artifact.Commit{From: from, To: to, Checkpoint: checkpointAt(to), Durable: from == 0})
	if err == nil {
		s.at, s.kept = to, append(s.kept, t.rows...)
	}
	return during(err, "Commit")
}

// attempt writes and commits rows as an owner.
func (s *storing) attempt(ctx context.Context, owner artifact.Owner, from int64, rows ...[]string) error {
	t, err := s.begin(ctx, owner, rows...)
	if err != nil {
		return err
	}
	return s.commitFrom(ctx, t, from)
}

func (s *storing) store(ctx context.Context, rows ...[]string) error {
	return s.attempt(ctx, s.owner, s.at, rows...)
}

// interrupted judges the error of what must be turned away.
func interrupted(err error, what string) error {
	switch {
	case err == nil:
		return fmt.Errorf("%s has succeeded", what)
	case !fault.Interrupted.Has(err):
		return fmt.Errorf("%s must fail as interrupted, and failed as %s: %w", what, fault.ClassOf(err).Name(), err)
	}
	return nil
}

func (s *storing) checkRollback(ctx context.Context) error {
	t, err := s.begin(ctx, s.owner, s.Records.Rows[:2]...)
	if err != nil {
		return err
	}
	return errors.Join(during(s.expect(ctx), "while the transaction is open"), t.rollback(ctx))
}

func (s *storing) checkFailedWrite(ctx context.Context) error {
	rows := s.Records.Rows
	t, err := s.begin(ctx, s.owner, rows[2])
	if err != nil {
		return err
	}
	if s.Refused != nil {
		if err := checkRefusal(t.write(ctx, rows[7], s.Refused, rows[3])); err != nil {
			return err
		}
	}
	if err := t.write(ctx, rows[3]); err != nil {
		return err
	}
	return s.commitFrom(ctx, t, s.at)
}

func (s *storing) checkPosition(ctx context.Context) error {
	for _, from := range []int64{0, s.at - 1, s.at + 1} {
		what := fmt.Sprintf("a commit from %d of a lane that stands at %d", from, s.at)
		if err := interrupted(s.attempt(ctx, s.owner, from, s.Records.Rows[4]), what); err != nil {
			return err
		}
	}
	if err := s.store(ctx); err != nil {
		return during(err, "a chunk whose records are all filtered")
	}
	return during(s.claim(ctx, artifact.Owner{Lane: 1, Epoch: 1}, true, 0), "another lane")
}

func (s *storing) checkFence(ctx context.Context) error {
	old, row := s.owner, s.Records.Rows[4]
	frozen, err := s.begin(ctx, old, row)
	if err != nil {
		return err
	}
	s.owner.Epoch++
	if err := s.claim(ctx, s.owner, false, s.at); err != nil {
		return err
	}
	if err := interrupted(s.commitFrom(ctx, frozen, s.at), "the commit of an earlier epoch's open transaction"); err != nil {
		return err
	}
	if err := interrupted(s.attempt(ctx, old, s.at, row), "a new transaction of an earlier epoch"); err != nil {
		return err
	}
	_, err = s.master.Claim(ctx, old)
	if err := interrupted(err, "the claim of an earlier epoch"); err != nil {
		return err
	}
	return s.store(ctx, row)
}

func (s *storing) checkEviction(ctx context.Context) error {
	rows, evicted := s.Records.Rows, s.owner
	s.owner.Ticket++
	spared, err := s.begin(ctx, s.owner, rows[5])
	if err == nil {
		err = s.master.Evict(ctx, evicted)
	}
	if err == nil {
		err = s.commitFrom(ctx, spared, s.at)
	}
	if err != nil {
		return during(err, "a transaction with another ticket")
	}

	evicted, from := s.owner, s.at
	frozen, err := s.begin(ctx, evicted, rows[6])
	if err == nil {
		err = s.master.Evict(ctx, evicted)
	}
	if s.owner.Ticket++; err == nil {
		err = during(s.store(ctx, rows[6]), "the successor of an evicted transaction")
	}
	if err != nil {
		return err
	}
	return interrupted(s.commitFrom(ctx, frozen, from), "the commit of an evicted transaction")
}

func (s *storing) checkEnd(ctx context.Context) error {
	s.Atomic = false
	for range 2 {
		if err := errors.Join(s.master.Publish(ctx), s.expect(ctx)); err != nil {
			return during(err, "Publish")
		}
	}
	if err := s.master.Forget(ctx); err != nil {
		return during(err, "Forget")
	}
	again, _, err := s.bind(ctx)
	if err != nil {
		return err
	}
	s.master = again.(artifact.TxWriter)
	return during(errors.Join(s.claim(ctx, artifact.Owner{Epoch: 1}, true, 0), s.master.Forget(ctx)), "after Forget")
}
