package csv

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/wire"
	"github.com/millrace/millrace/plugins/internal/spelling"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// maxColumns is as many as a spreadsheet has, four times over.
const maxColumns = 1 << 16

// layout is what the start of a file says about all its records. It travels
// with each cut, so a record reads the same wherever and whenever it is decoded.
type layout struct {
	dialect `msgpack:",inline"`
	// Columns has an entry for each field, and none if the file is empty.
	Columns    []column `msgpack:"c"`
	NullValues []string `msgpack:"v,omitempty"`
	// Converted is as in textfile.Head.
	Converted bool `msgpack:"e,omitempty"`
}

type column struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // read by msgpack
	Name     string
	// Spare marks a column with no name and no value at the start of the file,
	// as a delimiter at the end of each line makes.
	Spare    bool
	Unnamed  bool
	Spelling spelling.Convention
}

func unnamed(index int) column { return column{Name: "column" + strconv.Itoa(index+1), Unnamed: true} }

func parseLayout(encoded []byte) (*layout, error) {
	l := new(layout)
	if err := wire.Unmarshal(encoded, l); err != nil {
		return nil, err
	}
	if !canDelimit(l.Delimiter) || l.Newline != '\n' && l.Newline != '\r' || len(l.Columns) > maxColumns {
		return nil, errors.New("the records were not cut by the csv reader")
	}
	return l, nil
}

// names returns the file's columns as a schema without kinds.
func (l *layout) names() record.Schema {
	var schema record.Schema
	for _, c := range l.Columns {
		if !c.Spare {
			schema = append(schema, record.Field{Name: c.Name})
		}
	}
	return schema
}

// match returns the index in schema of each field, or -1 for a field that has
// no name and must be empty.
func (l *layout) match(schema record.Schema) ([]int, error) {
	exact := make(map[string]int, len(schema))
	for i, f := range schema {
		exact[f.Name] = i
	}
	targets, filled := make([]int, len(l.Columns)), make([]bool, len(schema))
	for i, c := range l.Columns {
		target, found := exact[c.Name]
		var err error
		if !found {
			target, err = schema.Find(c.Name)
		}
		switch {
		case err != nil && c.Unnamed:
			targets[i] = -1
		case err != nil:
			return nil, fmt.Errorf("its header differs from the step's columns: %w", err)
		case filled[target]:
			return nil, fmt.Errorf("its header has the column %q twice", schema[target].Name)
		default:
			targets[i], filled[target] = target, true
		}
	}
	if missing := slices.Index(filled, false); missing >= 0 {
		return nil, fmt.Errorf("its header differs from the step's columns: it lacks %q", schema[missing].Name)
	}
	return targets, nil
}

// Fits implements textfile.Layout.
func (l *layout) Fits(schema record.Schema) error {
	if len(l.Columns) == 0 {
		return nil
	}
	_, err := l.match(schema)
	return err
}

// Agrees implements textfile.Layout.
func (l *layout) Agrees(earlier textfile.Layout) bool {
	other, ok := earlier.(*layout)
	return ok && l.dialect == other.dialect && slices.EqualFunc(l.Columns, other.Columns, func(a, b column) bool {
		return record.Fold(a.Name) == record.Fold(b.Name) && !a.Spelling.Contradicts(b.Spelling)
	})
}
