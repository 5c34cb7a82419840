package sql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// maxParameters is how many values of keys every database takes in one query.
const maxParameters = 32_000

// finder keeps a query described, so that a look-up costs one round trip.
type finder struct {
	mu      sync.Mutex
	schema  record.Schema
	columns []int
	rows    database.Rows
}

func (f *finder) rowsBy(ctx context.Context, query database.Query, schema record.Schema, columns []int) (database.Rows, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.rows == nil || !slices.Equal(schema, f.schema) || !slices.Equal(columns, f.columns) {
		columns = slices.Clone(columns)
		rows, err := query.Sorted(ctx, schema, columns)
		if err != nil {
			return nil, err
		}
		f.schema, f.columns, f.rows = schema, columns, rows
	}
	return f.rows, nil
}

// Find implements artifact.Finder.
func (r *reader) Find(ctx context.Context, schema record.Schema, columns []int, keys record.Batch) (record.Batch, error) {
	if keys.Len() == 0 {
		return record.NewBatch(schema, 0), nil
	}
	if half := keys.Len() / 2; keys.Len()*len(keys) > maxParameters {
		all := record.NewBatch(schema, keys.Len())
		for _, part := range []record.Batch{keys.Slice(0, half), keys.Slice(half, keys.Len())} {
			found, err := r.Find(ctx, schema, columns, part)
			if err != nil {
				return nil, err
			}
			for row := range found.Len() {
				all.AppendRow(found, row)
			}
		}
		return all, nil
	}
	rows, err := r.finder.rowsBy(ctx, r.query, schema, columns)
	if err != nil {
		return nil, r.secrets.Hide(err)
	}
	page, err := rows.Find(ctx, keys, record.NewBatch(schema, keys.Len()))
	if err != nil {
		return nil, r.secrets.Hide(err)
	}
	matches := spelledAlike(page.Batch, schema, columns, keys)
	for _, row := range slices.Sorted(maps.Keys(page.Bad)) {
		if _, matched := slices.BinarySearch(matches, int32(row)); matched {
			return nil, r.secrets.Hide(fmt.Errorf("in a row that was looked up: %w", page.Bad[row]))
		}
	}
	return page.Batch.Select(matches), nil
}

// spelledAlike returns the rows whose texts are those of a key. A collation may
// have matched others too, which a look-up in a file would not.
func spelledAlike(found record.Batch, schema record.Schema, columns []int, keys record.Batch) []int32 {
	var texts []byte
	spell := func(row int, column func(i int) *record.Column) []byte {
		texts = texts[:0]
		for i := range columns {
			if schema[columns[i]].Kind == record.KindText {
				value, _ := column(i).At(row)
				texts = append(append(texts, value...), 0xff) // which no text holds
			}
		}
		return texts
	}
	wanted := map[string]bool{}
	for row := range keys.Len() {
		wanted[string(spell(row, func(i int) *record.Column { return &keys[i] }))] = true
	}
	matches := make([]int32, 0, found.Len())
	for row := range found.Len() {
		if wanted[string(spell(row, func(i int) *record.Column { return &found[columns[i]] }))] {
			matches = append(matches, int32(row))
		}
	}
	return matches
}
