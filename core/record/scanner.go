package record

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"
)

// Scanner fills a T from records of one schema. It is safe for concurrent use.
type Scanner[T any] struct {
	fields []scannedField
}

type scannedField struct {
	layoutField
	// name is the field's own, and source the column that it was matched with.
	name   string
	source Field
	column int
}

// Scanner matches T's fields with the columns of schema, by [Schema.Find]. A
// field that has no column is an error, unless it has the tag option optional.
func (l *Layout[T]) Scanner(schema Schema) (*Scanner[T], error) {
	s := &Scanner[T]{}
	for i, field := range l.schema {
		column, err := schema.Find(field.Name)
		if _, unknown := errors.AsType[*UnknownColumnError](err); unknown && l.fields[i].optional {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("a field of %s: %w", reflect.TypeFor[T](), err)
		}
		s.fields = append(s.fields, scannedField{l.fields[i], field.Name, schema[column], column})
	}
	return s, nil
}

// Scan fills the zero item from one record. An error is a [*ValueError].
func (s *Scanner[T]) Scan(batch Batch, row int, item *T) error {
	var errs [1]error
	s.ScanAll(batch, row, unsafe.Slice(item, 1), errs[:])
	return errs[0]
}

// ScanAll fills zero items from the records from start on. If items[i] cannot
// be filled, errs[i], which must be nil, becomes a [*ValueError].
func (s *Scanner[T]) ScanAll(batch Batch, start int, items []T, errs []error) {
	if len(items) == 0 {
		return
	}
	for i := range s.fields {
		f := &s.fields[i]
		column, into := &batch[f.column], fieldOf(items, f.offset)
		if f.codec.parseAll != nil && f.codec.parseAll(column, start, into) {
			continue
		}
		for row := range items {
			if errs[row] == nil {
				errs[row] = f.scan(column, start+row, into.at(row))
			}
		}
	}
}

var errRequired = errors.New("a value is required; make the field a pointer to allow none")

func (f *scannedField) scan(column *Column, row int, into unsafe.Pointer) error {
	var err error
	text, present := column.At(row)
	if present {
		err = f.codec.parse(text, into)
	} else if !f.codec.nullable {
		err = errRequired
	}
	if err != nil {
		return &ValueError{Column: f.source.Name, Value: text, Err: err}
	}
	return nil
}
