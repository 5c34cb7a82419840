package nested

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// MaxColumns bounds the columns that are taken from the data.
const MaxColumns = 4096

// survey is what the good records of a sample hold.
type survey struct {
	// nodes is in the order of their first appearance.
	nodes  []*Node
	shapes map[*Node]Shape
	// clashes holds the plain paths that stand for two nodes in one record.
	clashes map[string]bool
	holders map[string]holder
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
}

func (s *survey) note(n *Node, shape Shape) { s.pending = append(s.pending, sighting{n, shape}) }

func (s *survey) endRecord(good bool) {
	pending := s.pending
	if s.pending = s.pending[:0]; !good {
		return
	}
	s.records++
	for _, seen := range pending {
		n, plain := seen.node, seen.node.paths[2]
		if known := s.shapes[n]; known&seen.shape == 0 {
			if s.shapes[n] = known | seen.shape; known == 0 {
				s.nodes = append(s.nodes, n)
			}
		}
		if last := s.holders[plain]; last.record == s.records && last.node != n {
			s.clashes[plain] = true
		}
		s.holders[plain] = holder{n, s.records}
	}
}

// nameOf returns the plainest path that tells the node from the others.
func (s *survey) nameOf(n *Node) string {
	if s.clashes[n.paths[2]] {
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
	b.survey = &survey{shapes: map[*Node]Shape{}, clashes: map[string]bool{}, holders: map[string]holder{}}
	if err := r.sample(ctx, b); err != nil {
		return nil, err
	}
	for n, shape := range b.survey.shapes {
		if n.column >= 0 {
			stated[n.column].Kind = join(stated[n.column].Kind, shape)
		}
	}
	schema := stated
	if len(s.Columns) == 0 {
		schema = append(b.found(), stated...)
	}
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
		if kinds[i] != "" {
			schema[i].Kind = kinds[i]
		} else if schema[i].Kind == "" {
			schema[i].Kind = record.KindText
		}
	}
	return schema, err
}

// sample surveys the first records of the input.
func (r *Reader) sample(ctx context.Context, b *Builder) error {
	files, err := textfile.NewReader(artifact.WithScope(ctx, r.scope), r.input, r.syntax)
	if err != nil {
		return err
	}
	defer files.Close()
	if err := files.Open(ctx, artifact.Start{}); err != nil {
		return err
	}
	var bare error // why the columns are unknown, if they stay so
	for left := int64(r.selection.Sample); left > 0 && len(b.survey.nodes) <= 16*MaxColumns; {
		cut, err := files.Next(ctx, artifact.Limit{Bytes: int(min(left, 1<<20))})
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		failures, err := r.build(b, cut.Format, cut.Raw)
		if err != nil {
			return err
		}
		if left -= int64(len(cut.Raw)); bare == nil {
			bare = r.explainFirst(ctx, cut, failures)
		}
	}
	if len(r.selection.Columns) == 0 && len(b.survey.nodes) == 0 {
		return bare
	}
	return nil
}

func (r *Reader) explainFirst(ctx context.Context, cut artifact.Cut, failures []artifact.Failure) error {
	index, why := 0, "the records hold no values; name the `columns`"
	if len(failures) > 0 {
		index, why = failures[0].Index, failures[0].Error.Message
	}
	origins, err := r.Locate(ctx, cut.Format, cut.Raw, []int{index})
	if err != nil {
		return err
	}
	return fault.Fatal.Wrap(fmt.Errorf("%s: %s", origins[0].Place, why))
}

// found returns the columns that the survey shows, less those that are stated.
func (b *Builder) found() record.Schema {
	s, markup := b.survey, b.selection.Markup
	shapes := map[string]Shape{}
	for n, shape := range s.shapes {
		shapes[s.nameOf(n)] |= shape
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
		for above := n.parent; above != nil && above != b.Root; above = above.parent {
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
