package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// tableSQL finds a table by either of two spellings. Its partitions count as
// part of it.
const tableSQL = `
	select c.oid, n.nspname, c.relname,
		c.relkind in ('r', 'p') and not c.relhasrules and not row_security_active(c.oid),
		exists (select from pg_trigger where tgrelid = any (tree) and not tgisinternal and tgenabled <> 'D'),
		exists (select from pg_constraint where conrelid = any (tree) and confrelid = any (tree)),
		exists (select from pg_trigger where tgrelid = any (tree) and tginitdeferred),
		array_to_string(array(select confrelid from pg_constraint where conrelid = any (tree) and contype = 'f'), ' ')
	from pg_class c
	join pg_namespace n on n.oid = c.relnamespace,
	array_append(array(select relid::oid from pg_partition_tree(c.oid)), c.oid) tree
	where c.oid = coalesce(to_regclass($1), to_regclass($2)) and c.relkind in ('r', 'p', 'v', 'f')`

// columnsSQL lists a table's columns, with domains resolved to their base types.
const columnsSQL = `
	with recursive typed (position, name, type, modifier) as (
		select attnum, attname, atttypid, atttypmod from pg_attribute
		where attrelid = $1 and attnum > 0 and not attisdropped
		union all
		select position, name, typbasetype, typtypmod from typed
		join pg_type t on t.oid = type and typtype = 'd')
	select name, type, modifier, format_type(type, -1), case when typcategory = 'A' then typelem else 0 end
	from typed join pg_type t on t.oid = type and typtype <> 'd'
	order by position`

const tableNamesSQL = `
	select oid::regclass from pg_class
	where relkind in ('r', 'p', 'v', 'f') and not relispartition
		and relnamespace not in ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
	order by relname limit 10000`

// table implements database.Table.
type table struct {
	pool *connections
	// schema and name are quoted, and name is qualified.
	schema, name string
	columns      []tableColumn
	// plain means a table on which COPY does what INSERT does: no view, foreign
	// table, rules or row security.
	plain bool
	// reacts means that it has users' triggers.
	reacts bool
	// recursive means that it has a foreign key to itself.
	recursive bool
	// defers means that it has constraints that wait for the commit.
	defers bool
	// oid identifies it, and parents the tables that its foreign keys refer to.
	oid     string
	parents []string
}

type tableColumn struct {
	name string
	columnType
}

func (d *db) Table(ctx context.Context, name string) (database.Table, error) {
	spellings, err := database.Spellings(name)
	if err != nil {
		return nil, err
	}
	t, err := d.lookUp(ctx, qualified(spellings[0]), qualified(spellings[1]))
	switch {
	case err != nil:
		return nil, fmt.Errorf("look up the table %s: %w", name, database.NoRecord(err))
	case t == nil:
		return nil, d.errNoTable(ctx, name)
	}
	return t, nil
}

// lookUp returns nil if there is no such table.
func (d *db) lookUp(ctx context.Context, exact, folded string) (*table, error) {
	found, err := d.query(ctx, kept(tableSQL, exact, folded))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	row := found[0]
	t := &table{
		pool: d.connections, schema: identifier(row[1]),
		plain: isTrue(row[3]), reacts: isTrue(row[4]), recursive: isTrue(row[5]), defers: isTrue(row[6]),
		oid: row[0], parents: strings.Fields(row[7]),
	}
	t.name = t.schema + "." + identifier(row[2])
	found, err = d.query(ctx, kept(columnsSQL, row[0]))
	for _, row := range found {
		t.columns = append(t.columns, tableColumn{row[0], columnType{
			oid: uint32(integer(row[1])), modifier: int(integer(row[2])), sql: row[3], element: uint32(integer(row[4])),
		}})
	}
	return t, err
}

func integer(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // the server spelled it
	return n
}

func (d *db) errNoTable(ctx context.Context, name string) error {
	found, _ := d.query(ctx, once(tableNamesSQL)) // the hint can be done without
	names := make([]string, len(found))
	for i, row := range found {
		names[i] = row[0]
	}
	return database.ErrNoTable(name, names)
}

func qualified(name database.Name) string {
	if name.Schema == "" {
		return identifier(name.Table)
	}
	return identifier(name.Schema) + "." + identifier(name.Table)
}

func (t *table) Columns() record.Schema {
	schema := make(record.Schema, len(t.columns))
	for i, column := range t.columns {
		schema[i].Name = column.name
	}
	return schema
}

func (t *table) Ordered() bool { return !t.plain || t.reacts || t.recursive }
