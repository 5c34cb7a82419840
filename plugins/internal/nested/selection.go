package nested

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

// Selection holds the properties that make columns of a record's values. A path
// is names with dots between them.
type Selection struct {
	Columns     []string
	Paths       property.Map[string]
	Types       property.Map[record.Kind]
	Sample      textfile.Size
	DecimalMark string
	DateOrder   string
	NullValues  []string
	// Markup means that records are elements: what is nested becomes columns of its
	// own, and a path may leave out a name's prefix and an attribute's @.
	Markup bool
}

func (s *Selection) check() error {
	if s.Sample <= 0 {
		return property.Errorf("sample", "expected a size such as 8MiB")
	}
	taken := map[string]string{}
	for _, name := range s.stated() {
		path := s.pathOf(name)
		if other, twice := taken[path]; twice {
			return fmt.Errorf("the columns %q and %q are both the value %q; read it once, and copy it with a processor", other, name, path)
		}
		taken[path] = name
	}
	return nil
}

// stated returns the columns that the job names.
func (s *Selection) stated() []string {
	names := slices.Clone(s.Columns)
	for _, pick := range s.Paths {
		if !slices.Contains(names, pick.Key) {
			names = append(names, pick.Key)
		}
	}
	return names
}

func (s *Selection) pathOf(column string) string {
	for _, pick := range s.Paths {
		if pick.Key == column {
			return pick.Value
		}
	}
	return column
}

// typed returns the stated kind of each column, which is empty if there is none.
func (s *Selection) typed(schema record.Schema) ([]record.Kind, error) {
	kinds := make([]record.Kind, len(schema))
	for _, t := range s.Types {
		i, err := schema.Find(t.Key)
		switch {
		case err != nil && len(s.Columns) == 0:
			return kinds, property.At(fmt.Errorf("%w (if the first records may lack it, name all `columns`)", err), "types", t.Key)
		case err != nil:
			return kinds, property.At(err, "types", t.Key)
		case kinds[i] != "":
			return kinds, property.At(fmt.Errorf("the column %q has a type already", schema[i].Name), "types", t.Key)
		}
		kinds[i] = t.Value
	}
	return kinds, nil
}

// convention says how numbers and dates are spelled in text.
func (s *Selection) convention() spelling.Convention {
	c := spelling.Convention{Mark: spelling.LikelyPoint, Order: spelling.Order(s.DateOrder), Stated: s.DateOrder != ""}
	switch s.DecimalMark {
	case "point":
		c.Mark = spelling.Point
	case "comma":
		c.Mark = spelling.Comma
	}
	return c
}

// Local returns an XML name less its prefix, and an attribute's with its @.
func Local(name string) string {
	_, local, prefixed := strings.Cut(name, ":")
	switch {
	case !prefixed:
		return name
	case name[0] == '@':
		return "@" + local
	}
	return local
}

// Pick returns the names that a writer writes, and the index of each in schema:
// the stated columns, or else all.
func Pick(schema record.Schema, columns []string) (names []string, indexes []int, _ error) {
	if names = columns; len(names) == 0 {
		names = schema.Names()
	}
	for i, name := range names {
		index, err := schema.Find(name)
		if slices.Contains(names[:i], name) {
			err = fmt.Errorf("the column %q is named twice", name)
		}
		if err != nil {
			return nil, nil, property.At(err, "columns", strconv.Itoa(i))
		}
		indexes = append(indexes, index)
	}
	return names, indexes, nil
}

// Refuse returns a writer's error for a value that its format cannot hold.
func Refuse(row int, column, value string, err error) error {
	return fault.AtItem(row, fault.Constraint.Wrap(&record.ValueError{Column: column, Value: value, Err: err}))
}
