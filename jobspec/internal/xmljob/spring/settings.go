package spring

import (
	"slices"

	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
)

// settings is a job or a step as Spring inherits it: one flat set of attributes
// and elements by name, wherever among <step>, <tasklet> and <chunk> they stand.
type settings map[string]*element.Node

// stepSettings returns those of a <step>, laid over those of its parents.
func (f *file) stepSettings(n *element.Node) settings {
	s := settings{}
	f.within(n, func() {
		s = f.stepSettings(f.find("step", n.Attr("parent")))
		own := settings{}
		f.add(own, n.Attr("allow-start-if-complete"))
		f.flatten(own, n.Children)
		f.inherit(s, own)
	})
	return s
}

// references are the settings that hold a <bean> or a <ref>, however they are written.
var references = []string{"reader", "processor", "writer", "chunk-completion-policy", "partitioner", "task-executor"}

func (f *file) flatten(own settings, nodes []*element.Node) {
	for _, n := range nodes {
		switch n.Name {
		case "description", "next", "end", "fail", "stop": // these are not inherited
		case "tasklet", "chunk", "transaction-attributes", "partition":
			own[n.Name] = n
			f.flatten(own, slices.Concat(n.Attrs, n.Children))
		case "handler":
			f.set(own, "handler", asElement(n))
		case "bean", "ref":
			f.set(own, "batchlet", asElement(n))
		default:
			f.add(own, n)
		}
	}
}

// isAttr relies on the grammar, by which every element has a namespace.
func isAttr(n *element.Node) bool { return n.Space == "" }

// asElement returns the <ref> that an attribute stands for, and an element as it is.
func asElement(n *element.Node) *element.Node {
	if isAttr(n) {
		return asRef(n)
	}
	return n
}

// add sets the nodes that are not nil under their own names.
func (f *file) add(own settings, nodes ...*element.Node) {
	for _, n := range nodes {
		switch {
		case n == nil:
		case n.Name == "listeners":
			own[n.Name] = f.joined(own[n.Name], n)
		case !slices.Contains(references, n.Name):
			f.set(own, n.Name, n)
		case isAttr(n):
			f.set(own, n.Name, asRef(n))
		default:
			f.set(own, n.Name, n.Children[0])
		}
	}
}

func (f *file) set(own settings, key string, n *element.Node) {
	if other := own[key]; other != nil {
		f.Failf(n, "the step's %s is given on line %d already; keep one", key, other.Line)
	}
	own[key] = n
}

// inherit lays own over s.
func (f *file) inherit(s, own settings) {
	for key, n := range own {
		s[key] = f.merged(s[key], n)
		f.Spend(n, len(n.Children))
	}
}

// first returns the first of the keys that is set, and its node.
func (s settings) first(keys ...string) (string, *element.Node) {
	for _, key := range keys {
		if n := s[key]; n != nil {
			return key, n
		}
	}
	return "", nil
}
