package sql

import (
	"context"
	"io"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/secret"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// keyAfter prefixes the name of each column of the last key in a position.
const keyAfter = "after."

// reader implements artifact.Reader, Partitioner, GroupPartitioner and Finder.
type reader struct {
	query    database.Query
	keyNames []string
	secrets  secret.Set

	finder finder
	pager  *pager
	// extent is that of the lane's keys, if they are whole numbers.
	extent extent
}

func (d *databases) newReader(ctx context.Context, config ReaderConfig) (artifact.Reader, error) {
	db, secrets, err := d.at(ctx, config.URL)
	if err != nil {
		return nil, err
	}
	text, err := db.Syntax().Parse(config.Query)
	if err != nil {
		return nil, property.At(err, "query")
	}
	return &reader{query: db.Query(text), keyNames: config.Key, secrets: secrets}, nil
}

func (r *reader) Schema(ctx context.Context) (record.Schema, error) {
	schema, err := r.query.Schema(ctx)
	if err != nil {
		return nil, r.secrets.Hide(err)
	}
	seen := make(map[string]bool, len(schema))
	for _, field := range schema {
		if seen[field.Name] {
			return nil, r.secrets.Hide(property.Errorf("query", "two columns are called %q; rename one with AS", field.Name))
		}
		seen[field.Name] = true
	}
	_, err = findColumns(schema, "the query", "key", r.keyNames)
	return schema, r.secrets.Hide(err)
}

// sorted returns the query's rows in the order of the key, and the key's columns.
func (r *reader) sorted(ctx context.Context, schema record.Schema) (database.Rows, []int, error) {
	if len(r.keyNames) == 0 {
		return nil, nil, property.Errorf("key", "reading a query needs a `key`: the column or columns that order it")
	}
	key, err := findColumns(schema, "the query", "key", r.keyNames)
	if err != nil {
		return nil, nil, err
	}
	rows, err := r.query.Sorted(ctx, schema, key)
	return rows, key, err
}

func (r *reader) Open(ctx context.Context, start artifact.Start) error {
	return r.secrets.Hide(r.open(ctx, start))
}

func (r *reader) open(ctx context.Context, start artifact.Start) error {
	rows, key, err := r.sorted(ctx, start.Schema)
	if err != nil {
		return err
	}
	rest := rangeOf(start.Partition)
	if start.Schema[key[0]].Kind == record.KindInt {
		if r.extent, err = extentOf(ctx, rows, rest); err != nil {
			return err
		}
	}
	if !start.Position.Empty() {
		for _, column := range key {
			value, ok := start.Position.Text(keyAfter + start.Schema[column].Name)
			if !ok || len(start.Position.Keys()) != len(key) {
				return fault.Fatal.Errorf("the step was begun with another `key`; put that back, or start over with --new")
			}
			rest.After = append(rest.After, value)
		}
	}
	r.pager = &pager{rows: rows, schema: start.Schema, key: key, rest: rest}
	// A NULL key lies in no range, so the first partition looks for all of them.
	if rest.From != nil {
		return nil
	}
	return rows.RefuseNullKeys(ctx)
}

func (r *reader) Next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	cut, err := r.pager.next(ctx, limit)
	switch {
	case err != nil:
		return cut, r.secrets.Hide(err)
	case cut.Count == 0:
		return cut, io.EOF
	}
	entries := make([]executioncontext.Entry, len(r.pager.key))
	for i, column := range r.pager.key {
		entries[i] = executioncontext.Set(keyAfter+r.pager.schema[column].Name, r.pager.rest.After[i])
	}
	cut.Position, cut.Progress = executioncontext.New(entries...), r.extent.partUpTo(r.pager.rest.After[0])
	return cut, nil
}
