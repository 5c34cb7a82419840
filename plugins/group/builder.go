package group

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/inner"
	"github.com/millrace/millrace/plugins/property"
)

// builder makes a batch of groups.
type builder struct {
	schema     record.Schema
	by         []int // in the rows' schema
	aggregates []aggregate

	batch record.Batch
	open  bool // the last group has its key in batch, and not yet its aggregates
}

func newBuilder(rows record.Schema, by []string, calls []call) (*builder, error) {
	b := &builder{}
	var err error
	if b.by, err = inner.Columns(rows, "by", by); err != nil {
		return nil, err
	}
	for _, column := range b.by {
		b.schema = append(b.schema, rows[column])
	}
	for _, c := range calls {
		a, kind, err := c.bind(rows)
		if strings.TrimSpace(c.name) == "" || slices.Contains(b.schema.Names(), c.name) {
			err = errors.New("each column of a group needs a name of its own")
		}
		if err != nil {
			return nil, property.At(err, "aggregates", c.name)
		}
		b.schema, b.aggregates = append(b.schema, record.Field{Name: c.name, Kind: kind}), append(b.aggregates, a)
	}
	b.batch = record.NewBatch(b.schema, 0)
	return b, nil
}

// begin starts a group with the key of a row.
func (b *builder) begin(rows record.Batch, row int) {
	b.end()
	for i, column := range b.by {
		text, present := rows[column].At(row)
		put(&b.batch[i], text, present)
	}
	b.open = true
}

func put(column *record.Column, text string, present bool) {
	if present {
		column.Append(text)
	} else {
		column.AppendNull()
	}
}

// add adds the rows from start up to end to the open group.
func (b *builder) add(rows record.Batch, start, end int) error {
	for _, a := range b.aggregates {
		if err := a.add(rows, start, end); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) end() {
	for i := 0; b.open && i < len(b.aggregates); i++ {
		b.aggregates[i].end(&b.batch[len(b.by)+i])
	}
	b.open = false
}

// size returns the bytes of the groups so far.
func (b *builder) size() (size int) {
	for i := range b.batch {
		size += len(b.batch[i].Buffer())
	}
	return size
}

// take returns the groups, and makes room for as many again.
func (b *builder) take() record.Batch {
	b.end()
	full := b.batch
	b.batch = make(record.Batch, len(full))
	for i := range full {
		values, bytes := full[i].Len(), len(full[i].Buffer())
		b.batch[i] = record.NewColumn(values+values/8, bytes+bytes/8)
	}
	return full
}
