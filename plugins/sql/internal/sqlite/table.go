package sqlite

import (
	"context"
	"slices"

	client "modernc.org/sqlite"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
)

const (
	tableSQL = `select name, type = 'table' and sql not like 'create virtual%',
		exists (select 1 from sqlite_schema where type = 'trigger' and tbl_name = ?1 collate nocase)
		from sqlite_schema where type in ('table', 'view') and name = ?1 collate nocase`
	columnsSQL = "select name, type, hidden, pk from pragma_table_xinfo(?)"
	uniquesSQL = `select x.seqno, x.name, x.coll, l.partial from pragma_index_list(?) l, pragma_index_xinfo(l.name) x
		where l."unique" and x.key order by l.seq, x.seqno`
	parentsSQL = `select "table" from pragma_foreign_key_list(?)`
)

func (*dialect) LookUp(ctx context.Context, c *generic.Conn, schema, name string) (*generic.Table, error) {
	if schema != "" && schema != "main" {
		return nil, nil
	}
	results, err := c.Catalog(ctx, []string{tableSQL, columnsSQL, uniquesSQL, parentsSQL}, name)
	if results == nil {
		return nil, err
	}
	entry := results[0][0]
	t := &generic.Table{Schema: "main", Name: entry[0], Reacts: entry[2] == "1", Parents: slices.Concat(results[3]...)}
	if entry[1] != "1" {
		t.Reacts = true // a view or a virtual table, behind which anything may happen
	}
	var primary []string
	for _, row := range results[1] {
		if t.Columns = append(t.Columns, generic.Column{Name: row[0], Type: row[1], Generated: row[2] != "0"}); row[3] != "0" {
			primary = append(primary, row[0])
		}
	}
	for _, row := range results[2] {
		if row[0] == "0" {
			t.Uniques = append(t.Uniques, generic.Unique{Partial: row[3] == "1"})
		}
		unique := &t.Uniques[len(t.Uniques)-1]
		if unique.Columns = append(unique.Columns, row[1]); !unique.Partial {
			unique.Parts = append(unique.Parts, generic.Quote(row[1])+" collate "+generic.Quote(row[2]))
		}
	}
	// An INTEGER PRIMARY KEY has no index.
	if len(primary) == 1 && !slices.ContainsFunc(t.Uniques, func(u generic.Unique) bool { return !u.Partial && slices.Equal(u.Columns, primary) }) {
		t.Uniques = append(t.Uniques, generic.Unique{Columns: primary, Parts: []string{generic.Quote(primary[0])}})
	}
	return t, nil
}

func (*dialect) OnConflict(insert generic.Insert) string {
	return database.OnConflict(insert.Names(), insert.Key)
}

// Verb overrides a column's ON CONFLICT IGNORE or REPLACE, which would drop rows
// silently, unless that would override the statements of triggers too.
func (*dialect) Verb(t *generic.Table) string {
	if t.Reacts {
		return "insert into "
	}
	return "insert or abort into "
}

// rowsAtOnce spreads the cost of a statement, and keeps the widest table within
// the limit on parameters.
const rowsAtOnce = 16

func (d *dialect) Inserter(insert generic.Insert) generic.Loader {
	sql := func(rows int) string {
		return d.Verb(insert.Table) + insert.Head() + " values " +
			generic.Repeated("("+generic.Repeated("?", len(insert.Values))+")", rows) + d.OnConflict(insert)
	}
	one, many, parameters := sql(1), sql(rowsAtOnce), parametersOf(insert.Values)
	// Within one statement a row may refer to a later one, which would succeed or fail by chunk size.
	singly := insert.Table.Ordered()
	return func(ctx context.Context, c *generic.Conn, batch record.Batch) (err error) {
		args := make([]any, 0, rowsAtOnce*len(parameters))
		for row := 0; row < batch.Len(); {
			statement, end := many, row+rowsAtOnce
			if singly || end > batch.Len() {
				statement, end = one, row+1
			}
			for args = args[:0]; row < end; row++ {
				if args, err = parameters.append(args, batch, row); err != nil {
					return err
				}
			}
			if _, err := c.Exec(ctx, statement, args...); err != nil {
				return err
			}
			if singly {
				if err := checkDeferred(c); err != nil {
					return fault.AtItem(row-1, err)
				}
			}
		}
		return checkDeferred(c)
	}
}

func (*dialect) Runner(ctx context.Context, c *generic.Conn, own database.Own, values []generic.Value) (generic.Loader, error) {
	sql, parameters := own.Statement.SQL(generic.Placeholder), parametersOf(values)
	return func(ctx context.Context, c *generic.Conn, batch record.Batch) (err error) {
		args, fields := generic.Variables(own.Statement, numberOrText), make([]any, 0, len(values))
		for row := range batch.Len() {
			if fields, err = parameters.append(fields[:0], batch, row); err != nil {
				return err
			}
			for i, field := range own.Fields {
				args[field.Target] = fields[i]
			}
			changed, err := c.Exec(ctx, sql, args...)
			if err == nil {
				err = checkDeferred(c)
			}
			switch {
			case err != nil:
				return fault.AtItem(row, err)
			case changed == 0 && own.MustChange:
				return database.ErrNoRows(row)
			}
		}
		return nil
	}, c.Check(ctx, sql)
}

// checkDeferred finds broken foreign keys now. At the commit it would be too late
// to tell which record is to blame.
func checkDeferred(c *generic.Conn) error {
	status, _ := c.Driver.(client.DBStatus)
	broken, _, err := status.Status(client.DBStatusDeferredFKs, false)
	if err == nil && broken > 0 {
		return fault.Constraint.Errorf("FOREIGN KEY constraint failed")
	}
	return fault.Fatal.Wrap(err)
}
