package nested

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
)

// Shape is what a value is in its own format. Shapes combine as a set.
type Shape uint16

// The shapes.
const (
	Null Shape = 1 << iota
	String
	Number
	Bool
	// Tree is a value that is handed over as JSON.
	Tree
	// Empty is an element with nothing in it, Parent one with only attributes and
	// elements, and Repeated one that its parent may have several times.
	Empty
	Parent
	Repeated
	// scientific is a Number that a decimal would spell differently.
	scientific
)

// Builder makes a batch of the values that a parser hands it, record by record.
// For a survey it only notes their shapes.
type Builder struct {
	// Raw is the text of the chunk, and Root stands for a record.
	Raw  []byte
	Root *Node

	selection  *Selection
	convention spelling.Convention
	schema     record.Schema
	kinds      []record.Kind // the stated ones
	// columns and folded find a column by its path, and parents holds the paths
	// that lead to one.
	columns, folded map[string]int
	parents         map[string]bool

	batch  record.Batch
	rows   int
	visits int
	survey *survey
}

func newBuilder(s *Selection, schema record.Schema) *Builder {
	b := &Builder{
		selection: s, convention: s.convention(), schema: schema,
		columns: make(map[string]int, len(schema)), folded: map[string]int{}, parents: map[string]bool{},
	}
	b.kinds, _ = s.typed(schema) // Schema has reported any error
	for i, field := range schema {
		path := s.pathOf(field.Name)
		b.columns[path] = i
		if len(s.Columns) > 0 {
			b.folded[record.Fold(path)] = i
		} else if !s.Markup && path == field.Name {
			continue // a key, whose dots lead nowhere
		}
		for at := range path {
			if path[at] == '.' {
				b.parents[path[:at]] = true
			}
		}
	}
	b.Root = &Node{paths: [3]string{ownText, ownText, ownText}}
	b.place(b.Root)
	b.Root.Wanted = true
	return b
}

func (b *Builder) start(raw []byte, records int) {
	b.Raw, b.batch, b.rows = raw, make(record.Batch, len(b.schema)), 0
	for i := range b.batch {
		b.batch[i] = record.NewViewColumn(raw, records)
	}
}

// endRecord gives NULL to the columns that had no value, or drops a bad record.
func (b *Builder) endRecord(good bool) {
	if b.survey != nil {
		b.survey.endRecord(good)
		return
	}
	for i := range b.batch {
		if c := &b.batch[i]; !good {
			c.Truncate(b.rows)
		} else if c.Len() == b.rows {
			c.AppendNull()
		}
	}
	if good {
		b.rows++
	}
}

// Surveying reports whether b only notes shapes.
func (b *Builder) Surveying() bool { return b.survey != nil }

// View is [Builder.Put] for the text at Raw[start:end], which it need not copy.
func (b *Builder) View(n *Node, shape Shape, start, end int) error {
	text := b.Raw[start:end]
	if n.accepts&shape == 0 || b.batch[n.column].Len() > b.rows || len(b.selection.NullValues) > 0 || !b.isCanonical(n.Kind, shape, text) {
		return b.Put(n, shape, text)
	}
	b.batch[n.column].AppendView(start, end)
	return nil
}

func (b *Builder) isCanonical(kind record.Kind, shape Shape, text []byte) bool {
	switch kind {
	case record.KindText, record.KindJSON:
		return shape != Null
	case record.KindInt:
		return spelling.IsInt(text)
	case record.KindDecimal:
		return shape == Number && spelling.Point.IsDecimal(text) || b.convention.Mark.IsDecimal(text)
	case record.KindDate:
		return spelling.IsDate(text)
	}
	return kind == record.KindBool && shape == Bool
}

// Put takes a copy of a node's value. For a column of kind json, text is JSON.
func (b *Builder) Put(n *Node, shape Shape, text []byte) error {
	if b.survey != nil {
		if shape == Number && !spelling.Point.IsDecimal(text) {
			shape = scientific
		} else if b.meansNull(shape, text) {
			shape = Null
		}
		b.survey.note(n, shape)
		return nil
	}
	if n.column < 0 {
		if n.covered || n.Wanted && shape&(Null|Empty|Parent) != 0 {
			return nil
		}
		return fmt.Errorf("%q is in none of the first records, which gave the columns; name all `columns`, or raise `sample`, and start over with --new", n.Path())
	}
	c, name := &b.batch[n.column], b.schema[n.column].Name
	switch value := unsafe.String(unsafe.SliceData(text), len(text)); {
	case c.Len() > b.rows:
		return fmt.Errorf("column %q: %q gives it a second value; name each in `columns` as the file spells it", name, n.Path())
	case shape == Null || shape == Parent || n.Kind != record.KindJSON && b.meansNull(shape, text):
		c.AppendNull()
	case n.accepts&shape == 0:
		return &record.ValueError{Column: name, Value: string(text), Err: fmt.Errorf(
			"the first records made this a %s column, and this value is of another kind; state its kind in `types`, and start over with --new", n.Kind)}
	case n.Kind == record.KindText || n.Kind == record.KindJSON:
		c.Append(value)
	default:
		if err := b.appendTyped(c, n.Kind, shape, strings.TrimSpace(value)); err != nil {
			return &record.ValueError{Column: name, Value: string(text), Err: err}
		}
	}
	return nil
}

func (b *Builder) meansNull(shape Shape, text []byte) bool {
	return shape&(String|Empty) != 0 && slices.ContainsFunc(b.selection.NullValues, func(null string) bool { return null == string(text) })
}

func (b *Builder) appendTyped(c *record.Column, kind record.Kind, shape Shape, value string) error {
	switch {
	case value == "":
		c.AppendNull()
	case shape == Tree:
		return errors.New("is nested; give the column the type json, or pick a value from it with `paths`")
	case shape == Number && (kind == record.KindInt || kind == record.KindDecimal || kind == record.KindFloat):
		// The format has spelled it, whatever the job says of numbers in text.
		normal, err := kind.Normalize(value)
		if err != nil {
			return err
		}
		c.Append(normal)
	default:
		built, err := b.convention.Append(c.Buffer(), kind, value)
		if err != nil {
			return err
		}
		c.AppendBuilt(built)
	}
	return nil
}
