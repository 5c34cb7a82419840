package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// arrival is the staging table's column that keeps the order of its rows.
const arrival = "millrace_arrival"

// staging is the table in which an atomic load collects its rows. It has the
// written columns of the real table, with their checks and indexes.
type staging struct {
	table       *table
	direct      *loader // of the real table
	checkpoints checkpoints
	name        string
	// wanted is false for a load that is not atomic.
	wanted bool
}

func newStaging(t *table, load database.Load, direct *loader, checkpoints checkpoints) staging {
	name := t.schema + "." + identifier("millrace_staging_"+load.Step)
	return staging{table: t, direct: direct, checkpoints: checkpoints, name: name, wanted: load.Atomic}
}

// exists fails if the table's presence is at odds with what the step has
// committed, since to go on would lose rows.
func (s staging) exists(ctx context.Context) (bool, error) {
	const wayOut = "start over with --new"
	// The table is made before the first commit, so it is looked for second.
	var begun bool
	var err error
	if s.wanted {
		if begun, err = s.checkpoints.begun(ctx); err != nil {
			return false, err
		}
	}
	found, err := s.table.pool.query(ctx, kept("select to_regclass($1) is not null", s.name))
	if err != nil {
		return false, err
	}
	switch exists := isTrue(found[0][0]); {
	case exists && !s.wanted:
		return true, fault.Fatal.Errorf("the step was begun with `atomic: true`; put that back, or %s", wayOut)
	case !exists && begun:
		return false, fault.Fatal.Errorf("the step has committed records that are not in %s: "+
			"it was begun without `atomic: true`, or that table was dropped; %s", s.name, wayOut)
	default:
		return exists, nil
	}
}

// prepare makes the table if it is wanted and missing.
func (s staging) prepare(ctx context.Context) error {
	if exists, err := s.exists(ctx); err != nil || exists || !s.wanted {
		return err
	}
	statements := []statement{once("create table " + s.name + " (like " + s.table.name +
		" including constraints including indexes, " + arrival + " bigint generated always as identity)")}
	written := s.direct.names()
	for _, column := range s.table.columns {
		if name := identifier(column.name); !slices.Contains(written, name) {
			statements = append(statements, once("alter table "+s.name+" drop column "+name))
		}
	}
	if err := s.table.pool.createOnce(ctx, s.name, statements...); err != nil {
		return fmt.Errorf("create the staging table: %w", err)
	}
	return nil
}

// publish moves all rows to the real table in one transaction, so a repeat finds none.
func (s staging) publish(ctx context.Context) error {
	if exists, err := s.exists(ctx); err != nil || !exists {
		return err
	}
	move := s.direct.into + "select " + commas(s.direct.names()) + " from " + s.name
	if s.table.Ordered() {
		move += " order by " + arrival
	}
	err := s.table.pool.call(ctx, func(c *conn) error {
		return classify(c.pg.Exec(ctx, "lock table "+s.name+"; "+move+s.direct.onConflict+"; truncate "+s.name).Close())
	})
	if err != nil {
		return fmt.Errorf("publish the rows of %s: %w", s.name, noRecord(err))
	}
	return nil
}

func (s staging) drop() statement { return once("drop table if exists " + s.name) }
