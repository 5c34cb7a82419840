package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
)

const (
	ofTable  = " where table_schema = ? and table_name = ?"
	tableSQL = `select table_schema, table_name, t.engine, e.transactions = 'YES' and e.savepoints = 'YES'
		from information_schema.tables t left join information_schema.engines e on e.engine = t.engine` + ofTable
	columnsSQL = "select column_name, column_type, collation_name, generation_expression <> '' from information_schema.columns" +
		ofTable + " order by ordinal_position"
	uniquesSQL = "select seq_in_index, column_name, sub_part from information_schema.statistics" +
		ofTable + " and non_unique = 0 order by index_name, seq_in_index"
	parentsSQL  = "select referenced_table_name from information_schema.key_column_usage" + ofTable + " and referenced_table_name is not null"
	triggersSQL = "select 1 from information_schema.triggers where event_object_schema = ? and event_object_table = ?"
)

func (d dialect) LookUp(ctx context.Context, c *generic.Conn, schema, name string) (*generic.Table, error) {
	results, err := c.Catalog(ctx, []string{tableSQL, columnsSQL, uniquesSQL, parentsSQL, triggersSQL}, cmp.Or(schema, d.schema), name)
	if results == nil {
		return nil, err
	}
	entry := results[0][0]
	t := &generic.Table{Schema: entry[0], Name: entry[1], Uniques: uniquesOf(results[2]), Parents: slices.Concat(results[3]...), Reacts: len(results[4]) > 0}
	switch {
	case entry[2] == "":
		t.Unfit = fault.Fatal.Errorf("%s is a view, whose tables may have no transactions; write to the table itself", name)
	case entry[3] != "1":
		t.Unfit = fault.Fatal.Errorf("the table %s has the engine %s, which cannot roll back, so a crash could write records twice; "+
			"run: alter table %s engine = InnoDB", name, entry[2], t.SQL())
	}
	for _, row := range results[1] {
		t.Columns = append(t.Columns, generic.Column{Name: row[0], Type: row[1], Collation: row[2], Generated: row[3] == "1"})
	}
	return t, nil
}

func uniquesOf(rows [][]string) (uniques []generic.Unique) {
	for _, row := range rows {
		if row[0] == "1" {
			uniques = append(uniques, generic.Unique{})
		}
		unique, part := &uniques[len(uniques)-1], generic.Quote(row[1])
		if row[2] != "" {
			unique.Partial, part = true, part+"("+row[2]+")"
		}
		unique.Columns, unique.Parts = append(unique.Columns, row[1]), append(unique.Parts, part)
	}
	return uniques
}

func (dialect) Verb(*generic.Table) string { return "insert into " }

// overflow is the greatest whole number, to which adding 1 is an error.
const overflow = "18446744073709551615"

// OnConflict guards the clause, which acts on a conflict in any unique index: it
// fails by an overflow unless the row that it has met has the record's key.
func (dialect) OnConflict(insert generic.Insert) string {
	if len(insert.Key) == 0 {
		return ""
	}
	var same, updates []string
	names := insert.Names()
	for i, name := range names {
		if slices.Contains(insert.Key, i) {
			same = append(same, name+" <=> values("+name+")")
		} else {
			updates = append(updates, name+" = values("+name+")")
		}
	}
	guard := fmt.Sprintf("%s = if(%s + if(%s, 0, 1) > 0, %[1]s, null)", names[insert.Key[0]], overflow, strings.Join(same, " and "))
	return " on duplicate key update " + generic.Commas(append([]string{guard}, updates...))
}
