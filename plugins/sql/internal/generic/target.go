package generic

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

const (
	checkpointTable   = "millrace_checkpoint"
	checkpointColumns = " (step varchar(64) not null, lane integer not null, epoch bigint not null, " +
		"`position` bigint not null, checkpoint longblob not null, primary key (step, lane))"
	ofLane = " where step = ? and lane = ?"
)

// target implements database.Target.
type target struct {
	*db
	// schema holds the checkpoint table, whose quoted name is checkpoints.
	schema, checkpoints string
	step                string

	// loader writes the table, or the staging table of an atomic load.
	loader Loader
	// rehearsal, which may be nil, tries an atomic load's records on the table
	// itself, while those that it refuses can still be skipped.
	rehearsal Loader
	// staging is nil for a user's statement.
	staging *staging

	joined []*target
}

func (d *db) newTarget(schema, step string, loader Loader) *target {
	t := &target{db: d, schema: schema, checkpoints: Quote(checkpointTable), step: step, loader: loader}
	if schema != "" {
		t.checkpoints = Quote(schema) + "." + t.checkpoints
	}
	return t
}

func (t *target) Lead(others []database.Target) {
	t.joined = nil
	for _, other := range others {
		joined, _ := other.(*target)
		t.joined = append(t.joined, joined)
	}
	for _, child := range slices.Concat(t.joined, []*target{t}) {
		if child.rehearsal != nil && slices.ContainsFunc(t.stagings(), func(parent *staging) bool {
			return parent.wanted && child.staging.direct.Table.refersTo(parent.direct.Table)
		}) {
			child.rehearsal = nil // the rows that it refers to are not there yet
		}
	}
}

func (t *target) stagings() (all []*staging) {
	for _, member := range slices.Concat([]*target{t}, t.joined) {
		if member.staging != nil {
			all = append(all, member.staging)
		}
	}
	return all
}

// tags returns the tag of the step's transactions, then those of owner's lane, epoch and ticket.
func (t *target) tags(owner artifact.Owner) []string {
	tags := []string{t.step}
	for i, n := range []int64{int64(owner.Lane), owner.Epoch, owner.Ticket} {
		tags = append(tags, fmt.Sprint(tags[i], " ", n))
	}
	return tags
}

func (t *target) endSessions(ctx context.Context, tag, spared string) error {
	if err := t.Call(ctx, func(c *Conn) error { return t.dialect.EndSessions(ctx, c, tag, spared) }); err != nil {
		return fmt.Errorf("end the step's earlier sessions: %w", database.NoRecord(err))
	}
	return nil
}

// alter runs one statement that creates, drops or deletes.
func (t *target) alter(ctx context.Context, sql string, args ...any) error {
	return t.Call(ctx, func(c *Conn) error {
		return t.transact(ctx, c, Session{}, func() error {
			_, err := c.Exec(ctx, sql, args...)
			return err
		})
	})
}

// hasCheckpoints reports whether the checkpoint table exists.
func (t *target) hasCheckpoints(ctx context.Context) (bool, error) {
	entry, err := t.lookUp(ctx, t.schema, checkpointTable)
	if entry == nil {
		return false, err
	}
	return true, entry.Unfit
}

// createCheckpoints creates the table only if it is missing, so that an account
// which may not create one can use one that was made for it.
func (t *target) createCheckpoints(ctx context.Context) error {
	if exists, err := t.hasCheckpoints(ctx); exists || err != nil {
		return err
	}
	ddl := "create table if not exists " + t.checkpoints + checkpointColumns + t.traits.Options
	err := t.alter(ctx, ddl)
	if fault.Fatal.Has(err) {
		return fmt.Errorf("%w; have an account that may do so run: %s", err, ddl)
	}
	return err
}

// begun reports whether any lane has committed a record.
func (t *target) begun(ctx context.Context) (bool, error) {
	if exists, err := t.hasCheckpoints(ctx); !exists {
		return false, err
	}
	found, err := t.rows(ctx, "select 1 from "+t.checkpoints+" where step = ? and `position` > 0 limit 1", t.step)
	return len(found) > 0, err
}

func (t *target) Claim(ctx context.Context, owner artifact.Owner) (claim artifact.Claim, err error) {
	if err = t.createCheckpoints(ctx); err == nil {
		claim, err = t.claim(ctx, owner)
	}
	for _, staging := range t.stagings() {
		if err == nil {
			err = staging.prepare(ctx, t)
		}
	}
	return claim, database.NoRecord(err)
}

func (t *target) claim(ctx context.Context, owner artifact.Owner) (claim artifact.Claim, err error) {
	lane, tags := int64(owner.Lane), t.tags(owner)
	// Tags do not say which epoch is the higher, so the row is asked first.
	switch later, err := t.rows(ctx, "select 1 from "+t.checkpoints+ofLane+" and epoch > ?", t.step, lane, owner.Epoch); {
	case err != nil:
		return claim, err
	case len(later) > 0:
		return claim, database.ErrOvertaken(owner)
	}
	if err := t.endSessions(ctx, tags[1], tags[2]); err != nil {
		return claim, err
	}
	err = t.Call(ctx, func(c *Conn) error {
		return t.transact(ctx, c, Session{Tags: tags[:3], Impatient: t.Concurrent()}, func() error {
			claim, err = t.raise(ctx, c, owner)
			return err
		})
	})
	if fault.Duplicate.Has(err) || fault.Transient.Has(err) { // a rival came in between
		err = fault.Interrupted.Wrap(err)
	}
	return claim, err
}

// raise records owner's epoch in its lane's row.
func (t *target) raise(ctx context.Context, c *Conn, owner artifact.Owner) (artifact.Claim, error) {
	lane := int64(owner.Lane)
	raised, err := c.Exec(ctx, "update "+t.checkpoints+" set epoch = ?"+ofLane+" and epoch <= ?", owner.Epoch, t.step, lane, owner.Epoch)
	if err != nil {
		return artifact.Claim{}, err
	}
	if raised == 0 {
		_, err = c.Exec(ctx, "insert into "+t.checkpoints+" (step, lane, epoch, `position`, checkpoint) values (?, ?, ?, 0, '')", t.step, lane, owner.Epoch)
		return artifact.Claim{New: true}, err
	}
	found, err := c.Rows(ctx, "select checkpoint from "+t.checkpoints+ofLane, t.step, lane)
	if err != nil {
		return artifact.Claim{}, err
	}
	return artifact.Claim{Checkpoint: []byte(found[0][0])}, nil
}

// advance is the fence on which exactly-once rests: a chunk commits only if its
// lane still has the owner's epoch and stands where the chunk starts.
func (t *target) advance(ctx context.Context, c *Conn, owner artifact.Owner, commit artifact.Commit) error {
	moved, err := c.Exec(ctx, "update "+t.checkpoints+" set `position` = ?, checkpoint = unhex(?)"+ofLane+" and epoch = ? and `position` = ?",
		commit.To, hex.EncodeToString(commit.Checkpoint), t.step, int64(owner.Lane), owner.Epoch, commit.From)
	if err == nil && moved != 1 {
		return database.ErrFenced(commit)
	}
	return database.NoRecord(err)
}

func (t *target) Evict(ctx context.Context, owner artifact.Owner) error {
	return t.endSessions(ctx, t.tags(owner)[3], "")
}

func (t *target) Publish(ctx context.Context) error {
	var ready []*staging
	for _, staging := range t.stagings() {
		if !staging.wanted {
			continue
		}
		exists, err := staging.exists(ctx, t)
		if err != nil {
			return err
		}
		if exists {
			ready = append(ready, staging)
		}
	}
	if len(ready) == 0 {
		return nil
	}
	// The lanes are done, so a session that remains is a stray that would block us.
	if err := t.endSessions(ctx, t.step, ""); err != nil {
		return err
	}
	err := t.Call(ctx, func(c *Conn) error {
		return t.transact(ctx, c, Session{Tags: []string{t.step}}, func() error {
			// The lock on the lanes' rows keeps a second master from moving the same rows.
			_, err := c.Exec(ctx, "update "+t.checkpoints+" set epoch = epoch where step = ?", t.step)
			for _, staging := range ready {
				if err == nil {
					err = staging.move(ctx, c, t.dialect)
				}
			}
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("publish the staged rows: %w", database.NoRecord(err))
	}
	return nil
}

func (t *target) Forget(ctx context.Context) error {
	if exists, err := t.hasCheckpoints(ctx); !exists { // no lane was ever claimed
		return err
	}
	err := t.endSessions(ctx, t.step, "")
	if err == nil {
		// The checkpoints go first: without its staging table, they would look like a loss.
		err = t.alter(ctx, "delete from "+t.checkpoints+" where step = ?", t.step)
	}
	for _, staging := range t.stagings() {
		var entry *Table
		if err == nil {
			entry, err = t.lookUp(ctx, staging.direct.Table.Schema, staging.name)
		}
		if entry != nil {
			err = t.alter(ctx, "drop table if exists "+staging.sql())
		}
	}
	if err != nil {
		return fmt.Errorf("delete the step's checkpoints: %w", database.NoRecord(err))
	}
	return nil
}
