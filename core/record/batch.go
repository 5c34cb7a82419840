package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// MaxBatchBytes bounds the text of one chunk, whether read, sent or written.
const MaxBatchBytes = 256 << 20

// Batch is a run of records, held by column in the order of their schema. All
// columns have the same length. A batch is immutable.
type Batch []Column

// NewBatch returns empty columns for schema, with room for so many records.
func NewBatch(schema Schema, records int) Batch {
	b := make(Batch, len(schema))
	for i := range b {
		b[i] = NewColumn(records, 0)
	}
	return b
}

// Len returns the number of records.
func (b Batch) Len() int {
	if len(b) == 0 {
		return 0
	}
	return b[0].Len()
}

// Size returns the bytes of all values together.
func (b Batch) Size() int {
	size := 0
	for i := range b {
		size += b[i].Size()
	}
	return size
}

// Slice returns the records from start up to end.
func (b Batch) Slice(start, end int) Batch {
	out := make(Batch, len(b))
	for i := range b {
		out[i] = b[i].withSpans(b[i].spans[start:end:end])
	}
	return out
}

// Select returns the records at rows, in that order.
func (b Batch) Select(rows []int32) Batch {
	out := make(Batch, len(b))
	for i := range b {
		out[i] = b[i].Select(rows)
	}
	return out
}

// AppendRow copies one record of from to a batch that is being built.
func (b Batch) AppendRow(from Batch, row int) {
	for i := range b {
		b[i].appendFrom(&from[i], row)
	}
}

// Fits returns an error unless b can be records of schema. Whoever takes a
// batch from another process checks it with this.
func (b Batch) Fits(schema Schema) error {
	if len(b) != 0 && len(b) != len(schema) {
		return fmt.Errorf("a batch has %d columns, and its schema has %d", len(b), len(schema))
	}
	return nil
}

// RowJSON returns one record as a JSON object of texts and nulls: the raw form
// of a record that did not come from a file.
func (b Batch) RowJSON(schema Schema, row int) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	put := func(value *string, then byte) {
		_ = encoder.Encode(value) // text always encodes
		out.Bytes()[out.Len()-1] = then
	}
	out.WriteByte('{')
	for i := range schema {
		put(&schema[i].Name, ':')
		if text, ok := b[i].At(row); ok {
			put(&text, ',')
		} else {
			put(nil, ',')
		}
	}
	return append(out.Bytes()[:out.Len()-1], '}')
}

// ParseRowJSON undoes [Batch.RowJSON], perhaps after someone mended a value.
func ParseRowJSON(schema Schema, data []byte) (Batch, error) {
	var values map[string]*string
	if err := json.Unmarshal(data, &values); err != nil {
		return nil, fmt.Errorf("not a JSON object of quoted values: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(schema.Names(), name) {
			return nil, &UnknownColumnError{Name: name, Schema: schema}
		}
	}
	b := NewBatch(schema, 1)
	for i, field := range schema {
		value, present := values[field.Name]
		switch {
		case !present:
			return nil, &ValueError{Column: field.Name, Err: errors.New("missing; write null for no value")}
		case value == nil:
			b[i].AppendNull()
		default:
			text, err := field.Kind.Normalize(*value)
			if err != nil {
				return nil, &ValueError{Column: field.Name, Value: *value, Err: err}
			}
			b[i].Append(text)
		}
	}
	return b, nil
}
