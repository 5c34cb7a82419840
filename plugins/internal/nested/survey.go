package nested

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// MaxColumns bounds the columns that are taken from the data.
const MaxColumns = 4096

// survey is what the good records of a sample hold.
type survey struct {
	// nodes is in the order of their first appearance.
	nodes   []*Node
	holders map[string]*holder
	records int
	pending []sighting
}

type sighting struct {
	node  *Node
	shape Shape
}

// holder is the node that last had a plain path, and in which record.
type holder struct {
	node   *Node
	record int
	// clash means that the path stands for two things: nodes of one record, or
	// of two namespaces.
	clash bool
}

func (s *survey) note(n *Node, shape Shape) { s.pending = append(s.pending, sighting{n, shape}) }

func (s *survey) endRecord(good bool) {
	pending := s.pending
	if s.pending = s.pending[:0]; !good {
		return
	}
	s.records++
	for _, seen := range pending {
		n := seen.node
		if n.seen == 0 {
			if s.nodes, n.plain = append(s.nodes, n), s.holders[n.paths[2]]; n.plain == nil {
				n.plain = &holder{node: n}
				s.holders[n.paths[2]] = n.plain
			}
		}
		last := n.plain
		if last.node != n && (last.record == s.records || last.node.URI != n.URI && last.node.Path() != n.Path()) {
			last.clash = true
		}
		n.seen, last.node, last.record = n.seen|seen.shape, n, s.records
	}
}

// nameOf returns the plainest path that tells the node from the others.
func (s *survey) nameOf(n *Node) string {
	if n.plain != nil && n.plain.clash {
		return n.paths[0]
	}
	return n.paths[2]
}

// Schema returns the stated columns, or else those of the sample, and then those
// that are picked by path. A kind that is not stated comes from the sample too.
func (r *Reader) Schema(ctx context.Context) (record.Schema, error) {
	s := &r.selection
	var stated record.Schema
	for _, name := range s.stated() {
		stated = append(stated, record.Field{Name: name})
	}
	b := newBuilder(s, stated)
	b.survey = &survey{holders: map[string]*holder{}}
	if err := r.sample(ctx, b); err != nil {
		return nil, err
	}
	if err := r.settle(ctx, b); err != nil {
		return nil, err
	}
	if err := b.checkSources(); err != nil {
		return nil, err
	}
	schema := b.surveyed()
	switch {
	case len(schema) > MaxColumns:
		return nil, fault.Fatal.Errorf("%s: the records have more than %d different names; choose some with `columns`", r.input.Paths[0], MaxColumns)
	case len(s.Columns) == 0 && b.survey.records == 0 && r.input.AllowMissing:
		return nil, nil
	case len(s.Columns) == 0 && b.survey.records == 0:
		return nil, fault.Fatal.Errorf("%s has no record to take the columns from; if that may happen, name the `columns`", r.input.Paths[0])
	}
	kinds, err := s.typed(schema)
	for i := range schema {
		schema[i].Kind = cmp.Or(kinds[i], schema[i].Kind, record.KindText)
	}
	return schema, err
}

// surveyed returns the columns so far. One that has had no value has no kind.
func (b *Builder) surveyed() record.Schema {
	stated := slices.Clone(b.schema)
	for _, n := range b.survey.nodes {
		if n.column >= 0 {
			stated[n.column].Kind = join(stated[n.column].Kind, n.seen)
		}
	}
	if len(b.selection.Columns) > 0 {
		return stated
	}
	return append(b.found(), stated...)
}

// checkSources refuses a stated column that files fill from different namespaces.
func (b *Builder) checkSources() error {
	sources := make([]*Node, len(b.schema))
	for _, n := range b.survey.nodes {
		if n.column < 0 {
			continue
		}
		if other := sources[n.column]; other != nil && other.URI != n.URI && other.Path() != n.Path() && other.paths[1] == n.paths[1] {
			return fault.Fatal.Errorf("column %q: the files have %q and %q, which are in different namespaces; give each a column, with its prefix",
				b.schema[n.column].Name, other.Path(), n.Path())
		}
		sources[n.column] = n
	}
	return nil
}

// found returns the columns that the survey shows, less those that are stated.
func (b *Builder) found() record.Schema {
	s, markup := b.survey, b.selection.Markup
	shapes := map[string]Shape{}
	for _, n := range s.nodes {
		shapes[s.nameOf(n)] |= n.seen
	}
	for _, t := range b.selection.Types {
		if t.Value == record.KindJSON && shapes[t.Key] != 0 {
			shapes[t.Key] |= Tree
		}
	}
	var schema record.Schema
	taken := map[string]bool{}
	for _, name := range b.selection.stated() {
		taken[name] = true
	}
	for _, n := range s.nodes {
		name, inside := s.nameOf(n), false
		for above := n.parent; above != nil && above.parent != nil; above = above.parent {
			inside = inside || !markup || shapes[s.nameOf(above)]&(Repeated|Tree) != 0
		}
		if shape := shapes[name]; !inside && !taken[name] && n.column < 0 && shape&^(Null|Empty) != Parent {
			schema, taken[name] = append(schema, record.Field{Name: name, Kind: join("", shape)}), true
		}
	}
	return slices.Clip(schema)
}

// join returns the kind that holds the values of kind, which may be empty, and
// those of these shapes, each as it is written.
func join(kind record.Kind, shapes Shape) record.Kind {
	other := record.KindJSON
	switch shapes &^ (Null | Empty | Parent) {
	case 0:
		return kind
	case String:
		other = record.KindText
	case Number:
		other = record.KindDecimal
	case Bool:
		other = record.KindBool
	}
	if kind != "" && kind != other {
		return record.KindJSON
	}
	return other
}
