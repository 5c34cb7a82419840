package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

// query implements database.Query.
type query struct {
	pool *connections
	// from is the user's query as a FROM clause, and args are its parameters.
	from string
	args parameters
}

func (d *db) Query(text sqltext.Statement) database.Query {
	return &query{pool: d.connections, from: " from (" + text.SQL(placeholder) + ") q", args: text.Values()}
}

func (q *query) Schema(ctx context.Context) (record.Schema, error) {
	fields, err := q.describe(ctx, "*")
	schema := make(record.Schema, len(fields))
	for i, field := range fields {
		schema[i] = record.Field{Name: field.Name, Kind: decoderOf(field.DataTypeOID).Kind}
	}
	return schema, err
}

func (q *query) describe(ctx context.Context, columns string) (fields []pgconn.FieldDescription, err error) {
	err = q.pool.Call(ctx, func(c *conn) error {
		described, err := c.pg.Prepare(ctx, "", "select "+columns+q.from, nil)
		if err == nil {
			fields = described.Fields
		}
		return classify(err)
	})
	switch {
	case codeOf(err) != syntaxError:
		return fields, database.QueryFailed(err)
	case len(q.args) > 0:
		return nil, property.Errorf("query", "%w; %s", err, sqltext.OnlyValues)
	}
	return nil, property.At(err, "query")
}

func (q *query) Sorted(ctx context.Context, schema record.Schema, key []int) (database.Rows, error) {
	s := &sorted{query: q, Shape: database.Shape{Schema: schema, Key: key, Identity: key}}
	names := make([]string, len(schema))
	for i, field := range schema {
		names[i] = "q." + identifier(field.Name)
	}
	s.columns = commas(names)
	var err error
	if s.fields, err = q.describe(ctx, s.columns); err != nil {
		return nil, err
	}
	for i, field := range s.fields {
		if s.Decoders = append(s.Decoders, decoderOf(field.DataTypeOID)); s.Decoders[i].Kind != schema[i].Kind {
			return nil, database.ErrRetyped(schema[i])
		}
	}
	for _, column := range key {
		s.order = append(s.order, names[column])
	}
	if slices.ContainsFunc(key, func(column int) bool { return !s.Decoders[column].Exact }) {
		// Only the server knows that 1.0 ties with 1.00, or a with A in some collations.
		s.rank = ", rank() over (order by " + commas(s.order) + ")"
		s.Identity = []int{len(schema)}
	}
	return s, nil
}

// sorted implements database.Rows.
type sorted struct {
	*query
	database.Shape
	fields []pgconn.FieldDescription

	columns string   // the select list
	rank    string   // what a page adds to it to show ties
	order   []string // the key's columns in SQL
}

func (s *sorted) RefuseNullKeys(ctx context.Context) error {
	tests := make([]string, len(s.order))
	for i, column := range s.order {
		tests[i] = column + " is null"
	}
	// Counting, unlike a limit, gives the planner no hope of an early match for
	// which it would pass over the key's index.
	found, err := s.pool.query(ctx, once("select count(*)"+s.from+" where "+strings.Join(tests, " or "), s.args...))
	if err != nil || found[0][0] == "0" {
		return database.QueryFailed(err)
	}
	return s.ErrNullKey()
}

func (s *sorted) Extremes(ctx context.Context, within database.Range) (least, greatest string, err error) {
	where, args := s.where(within)
	found, err := s.pool.query(ctx, once("select min("+s.order[0]+"), max("+s.order[0]+")"+s.from+where, args...))
	if err != nil {
		return "", "", database.QueryFailed(err)
	}
	return found[0][0], found[0][1], nil
}

func (s *sorted) Quantiles(ctx context.Context, parts int) ([]string, error) {
	fractions := fmt.Sprintf("array(select n::float8 / %d from generate_series(0, %d) n)", parts, parts-1)
	found, err := s.pool.query(ctx, once(
		"select distinct unnest(percentile_disc("+fractions+") within group (order by "+s.order[0]+"))"+s.from+" order by 1", s.args...))
	var bounds []string
	for _, row := range found[min(len(found), 1):] { // nothing is below the least value
		bounds = append(bounds, row[0])
	}
	return bounds, database.QueryFailed(err)
}

// where returns the clause that selects a range, and all parameters of the statement.
func (s *sorted) where(within database.Range) (string, parameters) {
	args := s.args
	conditions := []string{"true"}
	switch {
	case within.After != nil:
		after := make([]string, len(within.After))
		for i, value := range within.After {
			after[i] = args.add(value)
		}
		conditions[0] = "(" + commas(s.order) + ") > (" + commas(after) + ")"
	case within.From != nil:
		conditions[0] = s.order[0] + " >= " + args.add(*within.From)
	}
	if within.Below != nil {
		// ANY keeps the planner from pairing the two bounds. On a table without
		// statistics it takes such a pair to hold next to nothing, and would fetch
		// and sort the whole partition for every page.
		below := "{" + element(*within.Below) + "}"
		conditions = append(conditions, s.order[0]+" < any ("+args.add(below)+")")
	}
	return " where " + strings.Join(conditions, " and "), args
}
