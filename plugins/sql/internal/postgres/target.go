package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// target implements database.Target.
type target struct {
	*table
	sessions    sessions
	checkpoints checkpoints
	staging     staging

	// loader writes the table, or the staging table of an atomic load.
	loader *loader
	// rehearsal, which may be nil, tries an atomic load's records on the table
	// itself. That finds the keys it holds and the foreign keys that are broken
	// while their records can still be skipped.
	rehearsal *loader
	// own, unless nil, takes the place of both.
	own *own

	joined []*target
}

func (t *table) Target(ctx context.Context, load database.Load) (database.Target, error) {
	if load.Atomic && !t.plain && len(load.Key) > 0 {
		return nil, property.Errorf("atomic", "an atomic upsert needs a table without rules or row security")
	}
	direct := newLoader(t, t.name, load)
	bound := &target{table: t, sessions: sessions{t.pool, load.Step}, checkpoints: newCheckpoints(t, load.Step), loader: direct}
	bound.staging = newStaging(t, load, direct, bound.checkpoints)
	if load.Atomic {
		bound.loader = newLoader(t, bound.staging.name, load)
		// Rows that depend on earlier ones would fail for the lack of them.
		if !t.Ordered() {
			bound.rehearsal = direct
		}
	}
	return bound, t.check(ctx, direct)
}

// check has the server plan the INSERT, which tests rights, columns and key.
func (t *table) check(ctx context.Context, l *loader) error {
	_, err := t.pool.query(ctx, statement{sql: "explain " + l.insertSQL, args: make([][]byte, len(l.columns))})
	switch {
	case err == nil:
		return nil
	case codeOf(err) == noMatchingIndex:
		return database.ErrNoIndex(t.name)
	case codeOf(err) == generatedAlways:
		return property.At(err, "columns")
	}
	return fmt.Errorf("write to %s: %w", t.name, database.NoRecord(err))
}

func (t *target) Lead(others []database.Target) {
	t.joined = nil
	for _, other := range others {
		joined, _ := other.(*target)
		joined.staging.checkpoints, t.defers = t.checkpoints, t.defers || joined.defers
		t.joined = append(t.joined, joined)
	}
	for _, child := range t.members() {
		for _, parent := range t.members() {
			if parent.staging.wanted && slices.Contains(child.parents, parent.oid) {
				child.rehearsal = nil // the rows that it refers to are not there yet
			}
		}
	}
}

func (t *target) members() []*target { return append([]*target{t}, t.joined...) }

func (t *target) Claim(ctx context.Context, owner artifact.Owner) (artifact.Claim, error) {
	if err := t.sessions.endBefore(ctx, owner); err != nil {
		return artifact.Claim{}, err
	}
	claim, err := t.checkpoints.claim(ctx, owner)
	for _, member := range t.members() {
		if err == nil {
			err = member.staging.prepare(ctx)
		}
	}
	return claim, database.NoRecord(err)
}

func (t *target) Evict(ctx context.Context, owner artifact.Owner) error {
	return t.sessions.endOf(ctx, owner)
}

func (t *target) Publish(ctx context.Context) error {
	var moves []string
	for _, member := range t.members() {
		if !member.staging.wanted {
			continue
		}
		exists, err := member.staging.exists(ctx)
		if err != nil {
			return err
		}
		if exists {
			moves = append(moves, member.staging.move())
		}
	}
	if len(moves) == 0 {
		return nil
	}
	// The lanes are done, so a session that remains is a stray that would block us.
	if err := t.sessions.endAll(ctx); err != nil {
		return err
	}
	script := strings.Join(moves, " ")
	if err := t.pool.Call(ctx, func(c *conn) error { return classify(c.pg.Exec(ctx, script).Close()) }); err != nil {
		return fmt.Errorf("publish the staged rows: %w", database.NoRecord(err))
	}
	return nil
}

func (t *target) Forget(ctx context.Context) error {
	if err := t.sessions.endAll(ctx); err != nil {
		return err
	}
	var statements []statement
	for _, member := range t.members() {
		if member.own == nil {
			statements = append(statements, member.staging.drop())
		}
	}
	_, err := t.pool.query(ctx, append(statements, t.checkpoints.forget())...)
	if err == nil || codeOf(err) == undefinedTable { // no lane was ever claimed
		return nil
	}
	return fmt.Errorf("delete the step's checkpoints: %w", database.NoRecord(err))
}

// createOnce runs statements that make a table, unless another session has made
// it. The lock does what IF NOT EXISTS does not: it settles a race.
func (p *connections) createOnce(ctx context.Context, name string, statements ...statement) error {
	lock := once("select pg_advisory_xact_lock(hashtext($1))", name)
	_, err := p.query(ctx, append([]statement{lock}, statements...)...)
	if codeOf(err) == duplicateTable {
		return nil
	}
	return err
}
