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
	return spelling.StatedKinds(schema, s.Types, func(err error) error {
		if len(s.Columns) == 0 {
			return fmt.Errorf("%w (if the first records may lack it, name all `columns`)", err)
		}
		return err
	})
}

// Local returns an XML name less its prefix, and an attribute's with its @.
func Local(name string) string {
	colon := strings.LastIndexByte(name, ':')
	if colon >= 0 && name[0] == '@' {
		return "@" + name[colon+1:]
	}
	return name[colon+1:]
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
