package spelling

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
)

// With returns c as the properties decimal-mark and date-order overrule it.
func (c Convention) With(decimalMark, dateOrder string) Convention {
	switch decimalMark {
	case "point":
		c.Mark = Point
	case "comma":
		c.Mark = Comma
	}
	if dateOrder != "" {
		c.Order, c.Stated = Order(dateOrder), true
	}
	return c
}

// AppendValue appends text to the column of a field that is not text. Blank text is
// NULL, and so is one for which it returns an error.
func (c Convention) AppendValue(column *record.Column, field record.Field, text string) error {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" {
		column.AppendNull()
		return nil
	}
	built, err := c.Append(column.Buffer(), field.Kind, trimmed)
	if err != nil {
		column.AppendNull()
		return &record.ValueError{Column: field.Name, Value: strings.Clone(text), Err: err}
	}
	column.AppendBuilt(built)
	return nil
}

// StatedKinds returns the kind that the property types gives each column, which is
// empty if it gives none. hint may add to the error of a column that is not found.
func StatedKinds(schema record.Schema, types property.Map[record.Kind], hint func(error) error) ([]record.Kind, error) {
	kinds := make([]record.Kind, len(schema))
	for _, t := range types {
		switch i, err := schema.Find(t.Key); {
		case err != nil:
			return kinds, property.At(hint(err), "types", t.Key)
		case kinds[i] != "":
			return kinds, property.At(fmt.Errorf("the column %q has a type already", schema[i].Name), "types", t.Key)
		default:
			kinds[i] = t.Value
		}
	}
	return kinds, nil
}
