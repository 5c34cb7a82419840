package record

import "slices"

// Derivation builds a batch of O's, one for each record of an input batch that
// was scanned into I's.
//
// Most fields come through a processor as they went in. For as long as all of a
// field's values do, the output shares the input's column, and nothing is
// spelled or copied.
type Derivation[I, O any] struct {
	layout *Layout[O]
	input  Batch
	output Batch
	// shared holds, for each field of O, the field of I that it has equalled so far, or nil.
	shared []*scannedField
	added  int
}

// Derive starts the batch that is made from input, which from can scan.
func Derive[I, O any](input Batch, from *Scanner[I], to *Layout[O]) *Derivation[I, O] {
	d := &Derivation[I, O]{layout: to, input: input, output: make(Batch, len(to.fields)), shared: make([]*scannedField, len(to.fields))}
	for i, field := range to.fields {
		twin := slices.IndexFunc(from.fields, func(f scannedField) bool {
			return f.name == to.schema[i].Name && f.goType == field.goType && f.source.Kind == field.codec.kind
		})
		if twin >= 0 && field.codec.unchanged != nil && input.Len() > 0 {
			d.shared[i] = &from.fields[twin]
			d.output[i] = input[d.shared[i].column]
		} else {
			const guess = 12 // bytes of a value
			d.output[i] = NewColumn(input.Len(), guess*input.Len())
		}
	}
	return d
}

// Add takes the next records: items as they were scanned, and the result of
// each. It passes over those that have an error in errs, and gives one to each
// result that cannot be a record.
func (d *Derivation[I, O]) Add(items []I, results []O, errs []error) {
	if len(items) == 0 {
		return
	}
	for i := range d.layout.fields {
		field, column := &d.layout.fields[i], &d.output[i]
		values := fieldOf(results, field.offset)
		if twin := d.shared[i]; twin != nil {
			if field.codec.unchanged(column.spans[d.added:], fieldOf(items, twin.offset), values, errs) {
				continue
			}
			d.shared[i], *column = nil, column.copyOfFirst(d.added)
		}
		for row := range results {
			if errs[row] != nil {
				column.AppendNull()
			} else if err := field.codec.append(column, values.at(row)); err != nil {
				errs[row] = d.layout.misfit(i, err)
				column.AppendNull()
			}
		}
	}
	d.added += len(items)
}

// Batch returns the given records, once all have been added. rows ascends, and
// leaves out those that had an error.
func (d *Derivation[I, O]) Batch(rows []int32) Batch {
	if len(rows) == d.input.Len() {
		return d.output
	}
	return d.output.Select(rows)
}

// copyOfFirst returns a column of the first n values, with room for as much as c holds.
func (c *Column) copyOfFirst(n int) Column {
	first := NewColumn(c.Len(), c.Size())
	for row := range n {
		first.appendFrom(c, row)
	}
	return first
}

// unchanged is a codec's method of that name for a type whose values hold
// nothing that a processor could change in place. Empty text is never
// unchanged, since it comes back as NULL.
func unchanged[V comparable](spans []span, before, after strided, errs []error) bool {
	for i, s := range spans[:len(errs)] {
		if (*(*V)(before.at(i)) != *(*V)(after.at(i)) || s.start == s.end) && errs[i] == nil {
			return false
		}
	}
	return true
}
