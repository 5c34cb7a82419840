package generic

import (
	"context"
	"fmt"
	"strconv"

	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// arrival is the staging table's column that keeps the order of its rows.
const arrival = "millrace_arrival"

// staging is the table in which an atomic load collects its rows. It has the
// written columns of the real table, and the unique indexes on them.
type staging struct {
	direct Insert // into the real table
	name   string
	// wanted is false for a load that is not atomic.
	wanted bool
}

func (s *staging) sql() string { return Quote(s.direct.Table.Schema) + "." + Quote(s.name) }

func (s *staging) insert() Insert {
	insert := s.direct
	insert.Into = s.sql()
	return insert
}

// exists fails if the table's presence is at odds with what the step has committed.
func (s *staging) exists(ctx context.Context, t *target) (bool, error) {
	// The table is made before the first commit, so it is looked for second.
	begun, err := t.begun(ctx)
	if err != nil {
		return false, err
	}
	entry, err := t.lookUp(ctx, s.direct.Table.Schema, s.name)
	if err != nil {
		return false, err
	}
	return entry != nil, database.CheckStaging(s.name, s.wanted, entry != nil, begun)
}

// prepare makes the table if it is wanted and missing.
func (s *staging) prepare(ctx context.Context, t *target) error {
	if exists, err := s.exists(ctx, t); err != nil || exists || !s.wanted {
		return err
	}
	parts, written := []string{arrival + " " + t.traits.Serial}, []string{}
	for _, value := range s.direct.Values {
		part := Quote(value.Name) + " " + value.Column.Type
		if value.Column.Collation != "" {
			part += " collate " + Quote(value.Column.Collation)
		}
		parts, written = append(parts, part+" null"), append(written, value.Name)
	}
	for _, unique := range s.direct.Table.Uniques {
		if unique.within(written) && len(unique.Parts) > 0 {
			parts = append(parts, "unique ("+Commas(unique.Parts)+")")
		}
	}
	if err := t.alter(ctx, "create table if not exists "+s.sql()+" ("+Commas(parts)+")"+t.traits.Options); err != nil {
		return fmt.Errorf("create the staging table: %w", err)
	}
	return nil
}

// move moves all rows to the real table, so that a repeat finds none.
func (s *staging) move(ctx context.Context, c *Conn, dialect Dialect) error {
	// Under other names, the staged columns cannot be mistaken for the table's in an upsert.
	var renamed, aliases []string
	for i, name := range s.direct.Names() {
		alias := "millrace_" + strconv.Itoa(i)
		renamed, aliases = append(renamed, name+" as "+alias), append(aliases, alias)
	}
	rows := fmt.Sprintf("select %s from (select %s, %s from %s) staged where true order by %[3]s", Commas(aliases), Commas(renamed), arrival, s.sql())
	return c.Do(ctx, dialect.Verb(s.direct.Table)+s.direct.Head()+" "+rows+dialect.OnConflict(s.direct)+"; delete from "+s.sql())
}
