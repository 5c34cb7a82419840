package generic

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// Table is a table's entry in the catalog.
type Table struct {
	Schema, Name string
	Columns      []Column
	Uniques      []Unique
	// Parents holds the tables that its foreign keys refer to.
	Parents []string
	// Reacts means that it has triggers.
	Reacts bool
	// Unfit, unless nil, says why it cannot be written exactly once.
	Unfit error
}

// Column is a column's entry in the catalog.
type Column struct {
	Name string
	// Type is as it was declared, and Collation may be empty.
	Type, Collation string
	Generated       bool
}

// Unique is a primary key or a unique index.
type Unique struct {
	// Columns names what it holds, and Parts defines that in SQL.
	Columns, Parts []string
	// Partial means that it covers only some rows, or only the start of a value.
	Partial bool
}

// SQL returns the quoted and qualified name.
func (t *Table) SQL() string { return Quote(t.Schema) + "." + Quote(t.Name) }

// Ordered reports whether writing a row may depend on the rows before it.
func (t *Table) Ordered() bool { return t.Reacts || t.refersTo(t) }

func (t *Table) refersTo(parent *Table) bool {
	return slices.ContainsFunc(t.Parents, func(name string) bool { return strings.EqualFold(name, parent.Name) })
}

// within reports whether the index has no other columns than these.
func (u Unique) within(columns []string) bool {
	return !slices.ContainsFunc(u.Columns, func(name string) bool { return !slices.Contains(columns, name) })
}

// table implements database.Table.
type table struct {
	*db
	entry *Table
}

func (d *db) lookUp(ctx context.Context, schema, name string) (entry *Table, err error) {
	err = d.Call(ctx, func(c *Conn) error {
		entry, err = d.dialect.LookUp(ctx, c, schema, name)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("look up the table %s: %w", name, database.NoRecord(err))
	}
	return entry, nil
}

func (d *db) Table(ctx context.Context, name string) (database.Table, error) {
	spellings, err := database.Spellings(name)
	if err != nil {
		return nil, err
	}
	for _, spelling := range spellings {
		entry, err := d.lookUp(ctx, spelling.Schema, spelling.Table)
		if err != nil {
			return nil, err
		}
		if entry != nil {
			return &table{d, entry}, nil
		}
	}
	found, _ := d.rows(ctx, d.traits.TablesSQL) // the hint can be done without
	return nil, database.ErrNoTable(name, slices.Concat(found...))
}

func (t *table) Columns() record.Schema {
	schema := make(record.Schema, len(t.entry.Columns))
	for i, column := range t.entry.Columns {
		schema[i].Name = column.Name
	}
	return schema
}

func (t *table) Ordered() bool { return t.entry.Ordered() }

// plan returns the INSERT of a load into the table itself.
func (t *table) plan(load database.Load) (Insert, error) {
	insert := Insert{Table: t.entry, Into: t.entry.SQL(), Key: load.Key}
	for _, pair := range load.Columns {
		column := &t.entry.Columns[pair.Target]
		if column.Generated {
			return insert, property.Errorf("columns", "the column %q is generated; list the `columns` without it", column.Name)
		}
		insert.Values = append(insert.Values, Value{Name: column.Name, Source: pair.Source, Kind: pair.Kind, Column: column})
	}
	var key []string
	for _, at := range load.Key {
		key = append(key, insert.Values[at].Name)
	}
	if len(key) > 0 && !slices.ContainsFunc(t.entry.Uniques, func(u Unique) bool { return !u.Partial && len(u.Columns) == len(key) && u.within(key) }) {
		return insert, database.ErrNoIndex(t.entry.Name)
	}
	return insert, t.entry.Unfit
}

func (t *table) Target(ctx context.Context, load database.Load) (database.Target, error) {
	direct, err := t.plan(load)
	if err != nil {
		return nil, err
	}
	bound := t.newTarget(t.entry.Schema, load.Step, t.dialect.Inserter(direct))
	bound.staging = &staging{direct: direct, name: database.StagingName(load.Step, t.entry.Name), wanted: load.Atomic}
	if load.Atomic {
		// Rows that depend on earlier ones would fail for the lack of them.
		if !t.Ordered() {
			bound.rehearsal = bound.loader
		}
		bound.loader = t.dialect.Inserter(bound.staging.insert())
	}
	trial := "insert into " + direct.Head() + " values (" + Repeated("?", len(direct.Values)) + ")" + t.dialect.OnConflict(direct)
	if err := t.Call(ctx, func(c *Conn) error { return c.Check(ctx, trial) }); err != nil {
		return nil, fmt.Errorf("write to %s: %w", t.entry.Name, database.NoRecord(err))
	}
	return bound, nil
}

func (d *db) Own(ctx context.Context, own database.Own) (database.Target, error) {
	entry := &Table{}
	if known, ok := own.Table.(*table); ok {
		entry = known.entry
	}
	if entry.Unfit != nil {
		return nil, entry.Unfit
	}
	values := make([]Value, len(own.Fields))
	for i, field := range own.Fields {
		values[i] = Value{Name: own.Statement.Parameters[field.Target].Field, Source: field.Source, Kind: field.Kind}
		if column, assigned := own.Assigned[field.Target]; assigned {
			values[i].Column = &entry.Columns[column]
		}
	}
	var loader Loader
	err := d.Call(ctx, func(c *Conn) (err error) {
		if loader, err = d.dialect.Runner(ctx, c, own, values); fault.Fatal.Has(err) {
			return property.At(err, "statement")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return d.newTarget(entry.Schema, own.Step, loader), nil
}
