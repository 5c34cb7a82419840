// Package jsr352 converts the Job XML of JSR 352 and Jakarta Batch.
package jsr352

import (
	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
	"github.com/millrace/millrace/plugins/property"
)

// Convert returns the job of a root element in a namespace that [Reads] accepts.
func Convert(root *element.Node) (property.Value, error) {
	if root.Name != "job" {
		return property.Value{}, root.Errorf("expected <job> as the root element, not <%s>", root.Name)
	}
	if err := (element.Grammar{Space: root.Space, Rules: rules}).Check(root); err != nil {
		return property.Value{}, err
	}
	if version, want := root.Attr("version"), versions[root.Space]; version.Text != want {
		return property.Value{}, version.Errorf("the namespace %s needs version=%q", root.Space, want)
	}
	s := &scope{Builder: &tree.Builder{}, jobID: root.Attr("id").Text}
	return s.job(root), s.Err()
}

func (s *scope) job(n *element.Node) property.Value {
	job := s.Named("job", n)
	job.PutPlain("rules", "jsr352")
	job.Put("restartable", s.read(n.Attr("restartable")))
	s = s.with(n.Child("properties"))
	job.Set("properties", s.properties(n.Child("properties")))
	job.Set("listeners", s.listeners(n))
	job.Set("steps", s.items(n))
	return job.Value()
}

// items converts what a job, a flow or a split holds.
func (s *scope) items(parent *element.Node) property.Value {
	nodes := parent.All("step", "flow", "split", "decision")
	if len(nodes) == 0 {
		s.Failf(parent, "this <%s> has nothing to run; add to it, or remove it", parent.Name)
	}
	return s.Each(nodes, s.item)
}

func (s *scope) item(n *element.Node) property.Value {
	if id := n.Attr("id"); id.Text == s.jobID {
		s.Failf(id, "the job has the id %q too; give each its own", id.Text)
	}
	item := s.Named(n.Name, n)
	item.Put("next", s.read(n.Attr("next")))
	inner := s
	switch n.Name {
	case "step":
		inner = s.step(item, n)
	case "flow":
		item.Set("steps", s.items(n))
	case "split":
		item.Set("flows", s.items(n))
	case "decision":
		inner = s.with(n.Child("properties"))
	}
	item.Set("transitions", s.Transitions(n, "exit-status", inner.read))
	if n.Name == "decision" { // last, since its transitions may refer to its properties
		item.Set("decider", inner.asArtifact(n).Value())
	}
	return item.Value()
}

func (s *scope) listeners(owner *element.Node) property.Value {
	return s.Each(owner.Child("listeners").All("listener"), func(n *element.Node) property.Value { return s.artifact(n).Value() })
}
