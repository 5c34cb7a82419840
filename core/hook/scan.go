package hook

import (
	"cmp"
	"fmt"

	"github.com/millrace/millrace/core/record"
)

// scanned is a batch as items. Where a record does not fit T, misfits says why.
type scanned[T any] struct {
	items   []T
	misfits []error
}

// scan fails only if the schema itself does not fit T.
func scan[T any](layout *record.Layout[T], schema record.Schema, batch record.Batch) (scanned[T], error) {
	s := scanned[T]{make([]T, batch.Len()), make([]error, batch.Len())}
	if batch.Len() == 0 {
		return s, nil
	}
	scanner, err := layout.Scanner(schema)
	if err != nil {
		return s, misfit[T](err)
	}
	scanner.ScanAll(batch, 0, s.items, s.misfits)
	return s, nil
}

// at returns the item at row, or nil if it does not fit.
func (s scanned[T]) at(row int) *T {
	if s.misfits[row] != nil {
		return nil
	}
	return &s.items[row]
}

// fitting returns the items that fit.
func (s scanned[T]) fitting() []T {
	items := make([]T, 0, len(s.items))
	for row, item := range s.items {
		if s.misfits[row] == nil {
			items = append(items, item)
		}
	}
	return items
}

// each calls visit with what at returns for each row, until it fails.
func (s scanned[T]) each(visit func(*T) error) error {
	for row := range s.items {
		if err := visit(s.at(row)); err != nil {
			return err
		}
	}
	return nil
}

// check returns the first misfit.
func (s scanned[T]) check() error { return misfit[T](cmp.Or(s.misfits...)) }

// misfit blames the listener's type T for err, unless that is nil.
func misfit[T any](err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the listener's %T does not fit the step's records: %w", *new(T), err)
}
