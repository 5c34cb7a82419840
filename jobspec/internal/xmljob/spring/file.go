// Package spring converts a file of Spring beans that holds one Spring Batch job.
package spring

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/substitution"
	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
	"github.com/millrace/millrace/plugins/property"
)

// Convert returns the job of a root element in a namespace that [Reads] accepts.
func Convert(root *element.Node) (property.Value, error) {
	if root.Name == "job" {
		root = &element.Node{Space: beansSpace, Name: "beans", Line: root.Line, Children: []*element.Node{root}}
	} else if root.Name != "beans" {
		return property.Value{}, root.Errorf("expected <beans> as the root element, not <%s>", root.Name)
	}
	if err := grammar.Check(root); err != nil {
		return property.Value{}, err
	}
	f := &file{defined: map[string]*element.Node{}, used: map[*element.Node]bool{}}
	var jobs []*element.Node
	for _, n := range root.Children {
		for _, name := range namesOf(n) {
			if other := f.defined[name]; other != nil && other != n {
				f.Failf(n, "the name %q is on line %d already; rename one", name, other.Line)
			}
			f.defined[name] = n
		}
		if n.Name == "job" && !isTrue(n.Attr("abstract")) {
			jobs = append(jobs, n)
		}
	}
	if len(jobs) == 0 {
		return property.Value{}, root.Errorf("expected a <job> of the namespace %s that is not abstract", batchSpace)
	} else if len(jobs) > 1 {
		return property.Value{}, jobs[1].Errorf("a second job starts here; keep one job in each file")
	}
	job := f.job(jobs[0])
	f.checkAllUsed(root, jobs[0])
	return job, f.Err()
}

// file converts the elements of one file.
type file struct {
	tree.Builder
	// defined holds the children of <beans>, by each of their names.
	defined map[string]*element.Node
	// used holds those of them that something refers to.
	used map[*element.Node]bool
	// open holds the elements that are being written out, outermost first.
	open []*element.Node
}

func namesOf(n *element.Node) []string {
	return strings.FieldsFunc(n.Attr("id").Value()+" "+n.Attr("name").Value(), func(r rune) bool { return strings.ContainsRune(" ,;", r) })
}

func isTrue(attr *element.Node) bool { return attr.Value() == "true" || attr.Value() == "1" }

// read translates a setting of a job or a step, which has a default for a missing parameter.
func (f *file) read(n *element.Node) tree.Text { return f.translate(n, substitution.MissingIsEmpty) }

func (f *file) translate(n *element.Node, missing substitution.Missing) tree.Text {
	return f.Read(n, func(source string) (substitution.Text, error) { return substitution.Spring(source, missing) })
}

// find returns the child of <beans> that an attribute names. It is nil if the
// attribute is, and after a mistake.
func (f *file) find(kind string, name *element.Node) *element.Node {
	if name == nil || f.Err() != nil {
		return nil
	}
	if n := f.defined[name.Text]; n != nil && n.Name == kind {
		f.used[n] = true
		return n
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(f.defined)), func(name string) bool { return f.defined[name].Name != kind })
	f.Failf(name, "no <%s> directly in <beans> has the id %q; %s", kind, name.Text, suggest.Hint(name.Text, known))
	return nil
}

// within calls do while n is being written out, unless n is nil or leads back to itself.
func (f *file) within(n *element.Node, do func()) {
	switch {
	case n == nil || !f.Spend(n, 1):
	case slices.Contains(f.open, n):
		f.Failf(n, "this <%s> leads back to itself through its parents or references; break the circle", n.Name)
	case len(f.open) >= element.MaxDepth:
		f.Failf(n, "parents, flows and beans may be nested %d deep", element.MaxDepth)
	default:
		f.open = append(f.open, n)
		do()
		f.open = f.open[:len(f.open)-1]
	}
}

// merged returns own, with the children of inherited before its own if it asks for them.
func (f *file) merged(inherited, own *element.Node) *element.Node {
	if own == nil {
		return inherited
	}
	if inherited == nil || !isTrue(own.Attr("merge")) {
		return own
	}
	if inherited.Name != own.Name {
		f.Failf(own, "a <%s> cannot merge with the <%s> on line %d", own.Name, inherited.Name, inherited.Line)
	}
	return f.joined(inherited, own)
}

// joined returns second with the children of first before its own. Either may be nil.
func (f *file) joined(first, second *element.Node) *element.Node {
	if first == nil || second == nil || !f.Spend(second, len(first.Children)+len(second.Children)) {
		return cmp.Or(second, first)
	}
	both := *second
	both.Children = slices.Concat(first.Children, second.Children)
	return &both
}
