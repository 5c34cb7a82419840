package jsr352

import (
	"strings"

	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/substitution"
	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
	"github.com/millrace/millrace/plugins/property"
)

// scope converts the elements that see one list of properties, and those around it.
type scope struct {
	*tree.Builder
	jobID       string
	outer       *scope
	partitioned bool
	defined     []*definition
	byName      map[string]*definition
}

// definition is one <property>.
type definition struct {
	name     string
	value    tree.Text
	referred bool
}

// Property implements [substitution.Scope].
func (s *scope) Property(name string) substitution.Text {
	for ; s != nil; s = s.outer {
		if d := s.byName[name]; d != nil {
			d.referred = true
			return d.value.Text
		}
	}
	return nil
}

// Partitioned implements [substitution.Scope].
func (s *scope) Partitioned() bool { return s.partitioned }

func (s *scope) read(n *element.Node) tree.Text {
	return s.Read(n, func(source string) (substitution.Text, error) { return substitution.JSR352(source, s) })
}

// with returns the scope within s that has the properties of list, which may be nil.
func (s *scope) with(list *element.Node) *scope {
	inner := &scope{Builder: s.Builder, jobID: s.jobID, outer: s, partitioned: s.partitioned, byName: map[string]*definition{}}
	for _, n := range list.All("property") {
		d := &definition{name: s.Constant(inner.read(n.Attr("name"))), value: inner.read(n.Attr("value"))}
		if earlier := inner.byName[d.name]; earlier != nil {
			s.Failf(n, "the property %.60q is on line %d already; remove or rename one", d.name, earlier.value.At.Line)
		} else if d.name == "" || strings.HasSuffix(d.name, tree.OptionalMark) {
			s.Failf(n, "a property's name cannot be empty or end in %s", tree.OptionalMark)
		}
		// This checks the limits, before a later property can build on this one.
		s.Scalar(tree.Plain(n, d.name))
		s.Scalar(d.value)
		inner.defined, inner.byName[d.name] = append(inner.defined, d), d
	}
	return inner
}

// properties returns those of s itself as a mapping, or nothing if list is nil.
func (s *scope) properties(list *element.Node) property.Value {
	if list == nil {
		return property.Value{}
	}
	m := s.Map(list)
	for _, d := range s.defined {
		if strings.HasPrefix(d.name, modePrefix) {
			s.Failf(d.value.At, "%s is a property of a step; move it there", d.name)
		}
		m.Set(d.name, s.Scalar(d.value))
	}
	return m.Value()
}

// artifact converts an element with a ref and properties. It is nil for nil.
func (s *scope) artifact(n *element.Node) *tree.Map {
	if n == nil {
		return nil
	}
	return s.with(n.Child("properties")).asArtifact(n)
}

// asArtifact returns the artifact n, whose properties are those of s.
func (s *scope) asArtifact(n *element.Node) *tree.Map {
	m := s.Artifact(n, s.outer.read(n.Attr("ref")))
	for _, d := range s.defined {
		key := d.name
		if d.referred {
			key += tree.OptionalMark
		}
		m.Set(key, s.Scalar(d.value))
	}
	return m
}
