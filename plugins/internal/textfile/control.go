package textfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
)

// Content says what a field of a header record or trailer holds. With nothing
// set, the field is passed over when it is read, and written empty.
type Content struct {
	Value string `doc:"A constant. A reader knows the type of a record by its first constant, and checks the others."`
	Count string `enum:"records,all" doc:"In a header record or trailer, the number of the file's records; all also counts its header and trailer lines."`
	Sum   string `doc:"In a header record or trailer, the sum of this int or decimal column."`
	Part  bool   `doc:"In a header record or trailer that is written, the number of a rolled file, from 1."`
}

// IsTotal reports whether c depends on the file's records.
func (c Content) IsTotal() bool { return c.Count != "" || c.Sum != "" || c.Part }

// Edge is one of a file's two control records.
type Edge int

// The edges.
const (
	Header Edge = iota
	Trailer
)

// Key returns the name of the edge's property.
func (e Edge) Key() string { return [...]string{"header-record", "trailer"}[e] }

func (e Edge) String() string { return [...]string{"header record", "trailer"}[e] }

// Control describes a file's control records.
type Control struct {
	// Fields holds those of each [Edge], or none.
	Fields [2][]Content
	// Titled means that a line of column names precedes the records.
	Titled bool
}

// Has reports whether files have that control record.
func (c Control) Has(edge Edge) bool { return len(c.Fields[edge]) > 0 }

// Marker returns the index of the constant by which a control record is known, or -1.
func (c Control) Marker(edge Edge) int {
	return slices.IndexFunc(c.Fields[edge], func(f Content) bool { return f.Value != "" })
}

// each calls visit for every field, and places its error in the job file.
func (c Control) each(visit func(Content) error) error {
	for edge, fields := range c.Fields {
		for i, f := range fields {
			if err := visit(f); err != nil {
				return property.At(err, Edge(edge).Key(), strconv.Itoa(i))
			}
		}
	}
	return nil
}

// Check returns the first mistake that shows without a schema.
func (c Control) Check() error {
	return c.each(func(f Content) error {
		given := slices.DeleteFunc([]bool{f.Value != "", f.Count != "", f.Sum != "", f.Part}, func(set bool) bool { return !set })
		if len(given) > 1 {
			return errors.New("give only one of value, count, sum and part")
		}
		return nil
	})
}

// summed returns the columns that are added up, and the place of each among them by name.
func (c Control) summed(schema record.Schema) (columns []int, places map[string]int, _ error) {
	places = map[string]int{}
	err := c.each(func(f Content) error {
		if _, known := places[f.Sum]; known || f.Sum == "" {
			return nil
		}
		column, err := schema.Find(f.Sum)
		if err == nil && schema[column].Kind != record.KindInt && schema[column].Kind != record.KindDecimal {
			err = fmt.Errorf("the column %q is of type %s; only an int or a decimal has an exact sum", f.Sum, schema[column].Kind)
		}
		places[f.Sum], columns = len(columns), append(columns, column)
		return property.At(err, "sum")
	})
	return columns, places, err
}

// count returns what a field's Count stands for in a file of so many records.
func (c Control) count(f Content, records int64) int64 {
	for _, present := range [...]bool{c.Has(Header), c.Titled, c.Has(Trailer)} {
		if present && f.Count == "all" {
			records++
		}
	}
	return records
}

// Frame adds the control records to a writer's format, around whatever header it
// has. spell makes a line of values in their canonical spelling, "" for none.
func (c Control) Frame(format *Format, schema record.Schema, spell func(edge Edge, values []string) ([]byte, error)) error {
	columns, places, err := c.summed(schema)
	if err != nil {
		return err
	}
	line := func(edge Edge, totals Totals) ([]byte, error) {
		values := make([]string, len(c.Fields[edge]))
		for i, f := range c.Fields[edge] {
			switch values[i] = f.Value; {
			case f.Count != "":
				values[i] = strconv.FormatInt(c.count(f, totals.Records), 10)
			case f.Sum != "":
				values[i] = totals.Sums[places[f.Sum]].String()
			case f.Part:
				values[i] = strconv.Itoa(totals.Part)
			}
		}
		return spell(edge, values)
	}
	format.Sums, format.Counted = columns, slices.ContainsFunc(c.Fields[Header], Content.IsTotal)
	if c.Has(Trailer) {
		format.Trailer = func(totals Totals) ([]byte, error) { return line(Trailer, totals) }
	}
	if titles := format.Header; c.Has(Header) {
		format.Header = func(totals Totals) ([]byte, error) {
			text, err := line(Header, totals)
			if err != nil || titles == nil {
				return text, err
			}
			more, err := titles(totals)
			return append(text, more...), err
		}
	}
	return nil
}
