package database

import (
	"bytes"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// Decoder reads the values of one type, as its database spells them.
type Decoder struct {
	Kind record.Kind
	// Decode appends the canonical spelling. It is nil if the database's is that.
	Decode func(dst, value []byte) ([]byte, error)
	// Exact means that values are equal only if they are spelled alike.
	Exact bool
}

// Shape describes the rows of a sorted query.
type Shape struct {
	Schema   record.Schema
	Decoders []Decoder
	Key      []int
	// Identity holds the columns of a result whose bytes are equal exactly in a
	// tie. They may lie beyond the schema's.
	Identity []int
}

// ErrRetyped is the error of a column that is no longer of its kind.
func ErrRetyped(field record.Field) error {
	return fault.Fatal.Errorf("the query's column %q has changed its type since the step began with it as %s", field.Name, field.Kind)
}

// ErrNullKey is the error of a key that is NULL in some row.
func (s *Shape) ErrNullKey() error {
	return fault.Fatal.Errorf("the key (%s) is NULL in some rows, which paging would miss; "+
		"choose another key, or leave those rows out of the query", s.keyNames())
}

func (s *Shape) keyNames() string {
	names := make([]string, len(s.Key))
	for i, column := range s.Key {
		names[i] = s.Schema[column].Name
	}
	return strings.Join(names, ", ")
}

// PageBuilder turns the rows of a result, in which nil is NULL, into a page.
type PageBuilder struct {
	*Shape
	Size Size
	Page Page

	rows, bytes        int
	previous, identity []byte
}

// Next takes the next row in the key's order, and sets Page.More instead if the
// page is full.
func (b *PageBuilder) Next(values [][]byte) error {
	if err := b.checkKey(values); err != nil {
		return err
	}
	if b.Page.More = b.rows == b.Size.Rows || b.bytes >= b.Size.Bytes; !b.Page.More {
		return b.Append(values)
	}
	return nil
}

func (b *PageBuilder) checkKey(values [][]byte) error {
	for _, column := range b.Key {
		if values[column] == nil {
			return b.ErrNullKey()
		}
	}
	b.previous, b.identity = b.identity, b.previous[:0]
	for _, column := range b.Identity {
		b.identity = append(append(b.identity, values[column]...), 0, byte(len(values[column])))
	}
	if !bytes.Equal(b.identity, b.previous) {
		return nil
	}
	tie := make([]string, len(b.Key))
	for i, column := range b.Key {
		tie[i] = strings.ToValidUTF8(string(values[column]), "?")
	}
	return fault.Fatal.Errorf("two rows have the key (%s) = (%.200s), so paging could miss one; "+
		"add a column to `key` that tells them apart", b.keyNames(), strings.Join(tie, ", "))
}

// Append takes a row whatever its key and the page's size.
func (b *PageBuilder) Append(values [][]byte) error {
	for i := range b.Page.Batch {
		column, value, decode := &b.Page.Batch[i], values[i], b.Decoders[i].Decode
		b.bytes += len(value)
		switch {
		case value == nil:
			column.AppendNull()
		case decode == nil:
			column.AppendBuilt(append(column.Buffer(), value...))
		default:
			spelled, err := decode(column.Buffer(), value)
			if err != nil {
				text := strings.ToValidUTF8(string(value), "?")
				spelled = append(column.Buffer(), text...)
				b.refuse(&record.ValueError{Column: b.Schema[i].Name, Value: text, Err: err})
			}
			column.AppendBuilt(spelled)
		}
	}
	if b.rows++; b.bytes > record.MaxBatchBytes {
		return fault.Fatal.Errorf("the rows of one chunk take more than %d MB; use a smaller `chunk`", record.MaxBatchBytes>>20)
	}
	return nil
}

// refuse notes the first error of a row.
func (b *PageBuilder) refuse(err error) {
	if b.Page.Bad == nil {
		b.Page.Bad = map[int]error{}
	}
	if b.Page.Bad[b.rows] == nil {
		b.Page.Bad[b.rows] = fault.Parse.Wrap(err)
	}
}
