package generic

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

// Field is a column of a query's result.
type Field struct {
	Name string
	Type
	// As, unless nil, means that the column has no declared type, and so takes any kind.
	As func(record.Kind) Type
}

// Type says how a column's values are read, and how they are compared with keys.
type Type struct {
	database.Decoder
	// SpellKey appends a value as a position holds it, from which Key makes the same value again.
	SpellKey func(dst []byte, value driver.Value) []byte
	Key      func(spelled string) any
	// Sought makes a parameter of a value in its canonical spelling.
	Sought func(value string) any
	// Parameter is the SQL for either, and Compared the format in which a look-up
	// compares both sides.
	Parameter, Compared string
	// Unordered means that the type sorts by another rule than it compares.
	Unordered bool
}

// query implements database.Query.
type query struct {
	*db
	// from is the user's query as a FROM clause, and args are its parameters.
	from string
	args []any
}

func (d *db) Query(text sqltext.Statement) database.Query { return d.query(text) }

func (d *db) query(text sqltext.Statement) *query {
	return &query{db: d, from: " from (" + text.SQL(Placeholder) + ") q", args: Variables(text, d.traits.Bare)}
}

func (q *query) describe(ctx context.Context) (fields []Field, err error) {
	err = q.Call(ctx, func(c *Conn) error {
		fields, err = q.dialect.Describe(ctx, c, q.from, q.args)
		return err
	})
	switch {
	case !Misspelled.Has(err):
		return fields, database.QueryFailed(err)
	case len(q.args) > 0:
		return nil, property.Errorf("query", "%w; %s", err, sqltext.OnlyValues)
	}
	return nil, property.At(err, "query")
}

// Misspelled is the class of a syntax error.
var Misspelled = fault.Fatal.Sub("syntax")

func (q *query) Schema(ctx context.Context) (record.Schema, error) {
	fields, err := q.describe(ctx)
	return schemaOf(fields), err
}

func schemaOf(fields []Field) record.Schema {
	schema := make(record.Schema, len(fields))
	for i, field := range fields {
		schema[i] = record.Field{Name: field.Name, Kind: field.Kind}
	}
	return schema
}

// sorted implements database.Rows.
type sorted struct {
	*query
	shape database.Shape
	types []Type // of the key's columns
	// columns and order are all columns, and those of the key, in SQL.
	columns, order []string
}

func (q *query) Sorted(ctx context.Context, schema record.Schema, key []int) (database.Rows, error) {
	fields, err := q.describe(ctx)
	if err != nil {
		return nil, err
	}
	s := &sorted{query: q, shape: database.Shape{Schema: schema, Key: key, Identity: key}}
	types := make([]Type, len(schema))
	for i, column := range schema {
		at := slices.IndexFunc(fields, func(field Field) bool { return field.Name == column.Name })
		if at < 0 {
			return nil, fault.Fatal.Errorf("the query has lost its column %q since the step began", column.Name)
		}
		if types[i] = fields[at].Type; fields[at].As != nil {
			types[i] = fields[at].As(column.Kind)
		}
		if types[i].Kind != column.Kind {
			return nil, database.ErrRetyped(column)
		}
		s.columns, s.shape.Decoders = append(s.columns, "q."+Quote(column.Name)), append(s.shape.Decoders, types[i].Decoder)
	}
	for _, column := range key {
		s.order, s.types = append(s.order, s.columns[column]), append(s.types, types[column])
		if !types[column].Exact {
			s.shape.Identity = []int{len(schema)}
		}
	}
	return s, nil
}

// selection returns the start of a statement whose result is read.
func (q *query) selection(columns ...string) string {
	selected := make([]string, len(columns))
	for i, column := range columns {
		selected[i] = fmt.Sprintf(q.traits.Selected, column)
	}
	return "select " + Commas(selected)
}

func (s *sorted) checkOrder() error {
	for i, column := range s.shape.Key {
		if s.types[i].Unordered {
			return property.Errorf("key", "the database cannot page by the type of %q; select it with a cast to text or to a number", s.shape.Schema[column].Name)
		}
	}
	return nil
}

func (s *sorted) RefuseNullKeys(ctx context.Context) error {
	found, err := s.rows(ctx, "select 1"+s.from+" where "+strings.Join(s.order, " is null or ")+" is null limit 1", s.args...)
	if len(found) > 0 {
		return s.shape.ErrNullKey()
	}
	return database.QueryFailed(err)
}

// firstKeys runs a query for values of the key's first column.
func (s *sorted) firstKeys(ctx context.Context, sql string, args []any) (keys []string, err error) {
	err = s.Call(ctx, func(c *Conn) error {
		return c.Query(ctx, sql, args, func(result *Result) error {
			for result.Next() {
				keys = append(keys, string(s.types[0].SpellKey(nil, result.Values[0])))
			}
			return nil
		})
	})
	return keys, database.QueryFailed(err)
}

func (s *sorted) Extremes(ctx context.Context, within database.Range) (least, greatest string, err error) {
	where, args := s.where(within)
	var ends [2]string
	for i, direction := range []string{"asc", "desc"} {
		found, err := s.firstKeys(ctx, fmt.Sprintf("%s%s%s and %s is not null order by %[4]s %s limit 1",
			s.selection(s.order[0]), s.from, where, s.order[0], direction), args)
		if len(found) == 0 {
			return "", "", err
		}
		ends[i] = found[0]
	}
	return ends[0], ends[1], nil
}

func (s *sorted) Quantiles(ctx context.Context, parts int) ([]string, error) {
	if err := s.checkOrder(); err != nil {
		return nil, err
	}
	count, err := s.rows(ctx, "select count(*)"+s.from, s.args...)
	if err != nil {
		return nil, database.QueryFailed(err)
	}
	ranked := fmt.Sprintf("select %s as k, row_number() over (order by %[1]s) - 1 as n%s where %[1]s is not null", s.order[0], s.from)
	bounds, err := s.firstKeys(ctx, fmt.Sprintf("%s from (%s) r where n %% %d = 0 order by n", s.selection("k"), ranked, Integer(count[0][0])/parts+1), s.args)
	bounds = slices.Compact(bounds)
	return bounds[min(len(bounds), 1):], err // nothing is below the least value
}

// where returns the clause that selects a range, and all parameters of the statement.
func (s *sorted) where(within database.Range) (string, []any) {
	args := slices.Clone(s.args)
	bind := func(column int, value string) string {
		args = append(args, s.types[column].Key(value))
		return s.types[column].Parameter
	}
	condition := "1 = 1"
	switch {
	case within.After != nil && s.traits.SeeksRows:
		after := make([]string, len(within.After))
		for i, value := range within.After {
			after[i] = bind(i, value)
		}
		condition = "(" + Commas(s.order) + ") > (" + Commas(after) + ")"
	case within.After != nil:
		branches := make([]string, len(within.After))
		for last, value := range within.After {
			for i := range last {
				branches[last] += s.order[i] + " = " + bind(i, within.After[i]) + " and "
			}
			branches[last] += s.order[last] + " > " + bind(last, value)
		}
		condition = "(" + strings.Join(branches, " or ") + ")"
	case within.From != nil:
		condition = s.order[0] + " >= " + bind(0, *within.From)
	}
	if within.Below != nil {
		condition += " and " + s.order[0] + " < " + bind(0, *within.Below)
	}
	return " where " + condition, args
}
