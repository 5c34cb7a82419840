package lookup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/inner"
	"github.com/millrace/millrace/plugins/property"
)

func (p *processor) Bind(ctx context.Context, input record.Schema) (_ record.Schema, err error) {
	if p.on, err = inner.Columns(input, "on", p.config.On); err != nil {
		return nil, err
	}
	if p.rows, err = p.from.Schema(ctx); err != nil {
		return nil, inner.Under(err, "from")
	}
	if len(p.rows) == 0 {
		return nil, fault.Fatal.Errorf("lookup: there is no input to look in, so its columns are unknown")
	}
	if len(p.config.Match) > 0 {
		p.match, err = inner.Columns(p.rows, "match", p.config.Match)
	} else if p.match, err = inner.Columns(p.rows, "on", p.config.On); err != nil {
		err = property.Errorf("on", "in `from`: %w (if it has another name there, give that in `match`)", errors.Unwrap(err))
	}
	if err != nil {
		return nil, err
	}
	for i, column := range p.on {
		if err := matchable(input[column], p.rows[p.match[i]]); err != nil {
			return nil, property.At(err, "on", strconv.Itoa(i))
		}
	}
	if p.add, err = inner.Columns(p.rows, "add", p.config.Add); err != nil {
		return nil, err
	}
	p.input = input
	return p.output()
}

// matchable refuses a column whose values have no one spelling in the kind of the
// row's: 7 is the text 007 as much as 7, and no index of a table finds both.
func matchable(own, row record.Field) error {
	isNumber := func(k record.Kind) bool {
		return k == record.KindInt || k == record.KindDecimal || k == record.KindFloat
	}
	if own.Kind == row.Kind || own.Kind == record.KindText || isNumber(own.Kind) && isNumber(row.Kind) {
		return nil
	}
	return fmt.Errorf("the record's %s is %s, but %s in `from` is %s; make that %[2]s too, in the reader's types or its query, or convert the record's first",
		own.Name, own.Kind, row.Name, row.Kind)
}

// output returns the input's columns, then the added ones under their new names.
func (p *processor) output() (record.Schema, error) {
	added := make(record.Schema, len(p.add))
	for i, column := range p.add {
		added[i] = p.rows[column]
	}
	output := slices.Concat(p.input, added)
	for _, pair := range p.config.Rename {
		i, err := added.Find(pair.Key)
		if err == nil && strings.TrimSpace(pair.Value) == "" {
			err = errors.New("a column's name cannot be empty")
		}
		if err != nil {
			return nil, property.At(err, "rename", pair.Key)
		}
		output[len(p.input)+i].Name = pair.Value
	}
	for i, field := range output[len(p.input):] {
		if slices.ContainsFunc(output[:len(p.input)+i], func(f record.Field) bool { return record.Fold(f.Name) == record.Fold(field.Name) }) {
			return nil, property.At(fmt.Errorf("the record has a column %q already; `rename` the added one", field.Name), "add", strconv.Itoa(i))
		}
	}
	return output, nil
}
