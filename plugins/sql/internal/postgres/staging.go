package postgres

import (
	"context"
	"fmt"
	"slices"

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
	name := t.schema + "." + identifier(database.StagingName(load.Step, t.name))
	return staging{table: t, direct: direct, checkpoints: checkpoints, name: name, wanted: load.Atomic}
}

// exists fails if the table's presence is at odds with what the step has
// committed, since to go on would lose rows.
func (s staging) exists(ctx context.Context) (bool, error) {
	if s.name == "" { // a user's statement has none
		return false, nil
	}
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
	exists := isTrue(found[0][0])
	return exists, database.CheckStaging(s.name, s.wanted, exists, begun)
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

// move returns the script that moves all rows to the real table, so that a repeat finds none.
func (s staging) move() string {
	move := s.direct.into + "select " + commas(s.direct.names()) + " from " + s.name
	if s.table.Ordered() {
		move += " order by " + arrival
	}
	return "lock table " + s.name + "; " + move + s.direct.onConflict + "; truncate " + s.name + ";"
}

func (s staging) drop() statement { return once("drop table if exists " + s.name) }
