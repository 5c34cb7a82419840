package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// query implements database.Query.
type query struct {
	pool *pool
	// from is the user's query as a FROM clause, and args are its parameters.
	from string
	args parameters
}

func (d *db) Query(text property.Template) (database.Query, error) {
	sql, args, err := bindVariables(text)
	if err != nil {
		return nil, err
	}
	return &query{pool: d.pool, from: " from (" + sql + ") q", args: slices.Clip(args)}, nil
}

func (q *query) Schema(ctx context.Context) (record.Schema, error) {
	fields, err := q.describe(ctx, "*")
	schema := make(record.Schema, len(fields))
	for i, field := range fields {
		schema[i] = record.Field{Name: field.Name, Kind: decoderOf(field.DataTypeOID).kind}
	}
	return schema, err
}

func (q *query) describe(ctx context.Context, columns string) (fields []pgconn.FieldDescription, err error) {
	err = q.pool.call(ctx, func(c *conn) error {
		described, err := c.pg.Prepare(ctx, "", "select "+columns+q.from, nil)
		if err == nil {
			fields = described.Fields
		}
		return classify(err)
	})
	switch {
	case codeOf(err) != syntaxError:
		return fields, q.failed(err)
	case len(q.args) > 0:
		return nil, property.Errorf("query", "%w; %s", err, onlyValues)
	}
	return nil, property.At(err, "query")
}

// failed words the error of running the query. It returns nil for nil.
func (q *query) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("query: %w", noRecord(err))
}

func (q *query) Sorted(ctx context.Context, schema record.Schema, key []int) (database.Rows, error) {
	s := &sorted{query: q, schema: schema, key: key}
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
		if s.decoders = append(s.decoders, decoderOf(field.DataTypeOID)); s.decoders[i].kind != schema[i].Kind {
			return nil, errRetyped(schema[i])
		}
	}
	for _, column := range key {
		s.order = append(s.order, names[column])
	}
	s.identity = key
	if slices.ContainsFunc(key, func(column int) bool { return !s.decoders[column].exact }) {
		// Only the server knows that 1.0 ties with 1.00, or a with A in some collations.
		s.columns += ", rank() over (order by " + commas(s.order) + ")"
		s.identity = []int{len(schema)}
	}
	return s, nil
}

func errRetyped(field record.Field) error {
	return fault.Fatal.Errorf("the query's column %q has changed its type since the step began with it as %s", field.Name, field.Kind)
}

// sorted implements database.Rows.
type sorted struct {
	*query
	schema   record.Schema
	key      []int
	fields   []pgconn.FieldDescription
	decoders []decoder

	columns  string   // the select list of a page
	order    []string // the key's columns in SQL
	identity []int    // the columns of a page whose bytes are equal exactly in a tie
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
		return s.failed(err)
	}
	return s.errNullKey()
}

func (s *sorted) errNullKey() error {
	return fault.Fatal.Errorf("the key (%s) is NULL in some rows, which paging would miss; "+
		"choose another key, or leave those rows out of the query", s.keyNames())
}

func (s *sorted) keyNames() string {
	names := make([]string, len(s.key))
	for i, column := range s.key {
		names[i] = s.schema[column].Name
	}
	return commas(names)
}

func (s *sorted) Extremes(ctx context.Context, within database.Range) (least, greatest string, err error) {
	where, args := s.where(within)
	found, err := s.pool.query(ctx, once("select min("+s.order[0]+"), max("+s.order[0]+")"+s.from+where, args...))
	if err != nil {
		return "", "", s.failed(err)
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
	return bounds, s.failed(err)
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
		below := `{"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(*within.Below) + `"}`
		conditions = append(conditions, s.order[0]+" < any ("+args.add(below)+")")
	}
	return " where " + strings.Join(conditions, " and "), args
}
