package nested

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
	"github.com/millrace/millrace/plugins/internal/textfile"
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
	// vast is a Number that no decimal holds.
	vast
)

// Builder makes a batch of the values that a parser hands it, record by record.
// For a survey it only notes their shapes.
type Builder struct {
	// Raw is the text of the chunk, and Root stands for a record.
	Raw  []byte
	Root *Node
	// Qualify, unless nil, tells the namespace of a new node.
	Qualify func(parent *Node, name string) Namespace

	selection  *Selection
	convention spelling.Convention
	schema     record.Schema
	kinds      []record.Kind // the stated ones
	// columns and folded find a column by its path, and parents holds the paths
	// that lead to one.
	columns, folded map[string]int
	parents         map[string]bool

	roots  map[string]*Node
	batch  record.Batch
	rows   int
	visits int
	survey *survey
}

func newBuilder(s *Selection, schema record.Schema) *Builder {
	b := &Builder{
		selection: s, convention: spelling.Convention{Mark: spelling.LikelyPoint}.With(s.DecimalMark, s.DateOrder), schema: schema,
		columns: make(map[string]int, len(schema)), folded: map[string]int{}, parents: map[string]bool{}, roots: map[string]*Node{},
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
	return b
}

// start begins a chunk. What a name means may differ between layouts, so a survey
// has a tree of nodes for each.
func (b *Builder) start(l *layout, raw []byte, records int) {
	if b.Root = b.roots[string(l.encoded)]; b.Root == nil {
		b.Root = &Node{paths: [3]string{ownText, ownText, ownText}}
		b.place(b.Root)
		b.Root.Wanted, b.roots[string(l.encoded)] = true, b.Root
	}
	b.Raw, b.batch, b.rows = raw, textfile.NewBatch(raw, len(b.schema), records), 0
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
			if _, err := record.KindDecimal.Normalize(string(text)); err != nil {
				shape = vast
			}
		} else if b.meansNull(shape, text) {
			shape = Null
		}
		b.survey.note(n, shape)
		return nil
	}
	if n.column < 0 {
		if n.doubtful {
			return fmt.Errorf("%q is in another namespace than the file's first records give that name, so it may or may not be the column's value; "+
				"name it with its prefix in `columns` or `paths`, and start over with --new", n.Path())
		}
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
	case shape == Tree:
		return &record.ValueError{Column: name, Value: string(text), Err: errNested}
	case shape == Number && (n.Kind == record.KindInt || n.Kind == record.KindDecimal || n.Kind == record.KindFloat):
		// The format has spelled it, whatever the job says of numbers in text.
		normal, err := n.Kind.Normalize(value)
		if err != nil {
			return &record.ValueError{Column: name, Value: string(text), Err: err}
		}
		c.Append(normal)
	default:
		return b.convention.AppendValue(c, b.schema[n.column], value)
	}
	return nil
}

var errNested = errors.New("is nested; give the column the type json, or pick a value from it with `paths`")

func (b *Builder) meansNull(shape Shape, text []byte) bool {
	return shape&(String|Empty) != 0 && slices.ContainsFunc(b.selection.NullValues, func(null string) bool { return null == string(text) })
}
