package spring

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
	"github.com/millrace/millrace/plugins/property"
)

var itemNames = strings.Split(items, "|")

func (f *file) job(n *element.Node) property.Value {
	s := f.jobSettings(n)
	job := f.Named("job", n)
	job.PutPlain("rules", "spring")
	job.Put("description", description(n))
	job.Put("restartable", f.read(s["restartable"]))
	job.Set("listeners", f.listeners(s["listeners"]))
	job.Set("steps", f.items(cmp.Or(s["steps"], n)))
	return job.Value()
}

// jobSettings has, under steps, the nearest job that has items.
func (f *file) jobSettings(n *element.Node) settings {
	s := settings{}
	f.within(n, func() {
		s = f.jobSettings(f.find("job", n.Attr("parent")))
		own := settings{}
		f.add(own, n.Attr("restartable"))
		f.add(own, n.All("listeners")...)
		if n.Child(itemNames...) != nil {
			own["steps"] = n
		}
		f.inherit(s, own)
	})
	return s
}

func description(owner *element.Node) tree.Text {
	n := owner.Child("description")
	return tree.Plain(n, strings.Join(strings.Fields(n.Value()), " "))
}

func (f *file) listeners(list *element.Node) property.Value {
	return f.Each(list.All("listener"), func(n *element.Node) property.Value { return f.artifact(f.valueOf(n, "ref")).Value() })
}

// items converts what a job or a flow holds. The flow is nil after a mistake.
func (f *file) items(flow *element.Node) (list property.Value) {
	f.within(flow, func() {
		nodes := flow.All(itemNames...)
		if len(nodes) == 0 {
			f.Failf(flow, "this <%s> has nothing to run; add to it, or remove it", flow.Name)
		}
		list = f.Each(nodes, f.item)
		f.checkReached(nodes)
	})
	return list
}

// checkReached refuses, as Spring does, an item that nothing leads to.
func (f *file) checkReached(nodes []*element.Node) {
	targets := map[string]bool{}
	for _, n := range nodes {
		targets[n.Attr("next").Value()] = true
		for _, t := range tree.TransitionsOf(n) {
			targets[cmp.Or(t.Attr("to"), t.Attr("restart")).Value()] = true
		}
	}
	var unreached *element.Node
	for i, n := range nodes {
		if id := n.Attr("id").Text; i > 0 && !targets[id] {
			unreached = cmp.Or(unreached, n)
		} else {
			delete(targets, id)
		}
	}
	// A target that is left is a variable, or misspelt, which is the better thing to report.
	if delete(targets, ""); unreached != nil && len(targets) == 0 {
		f.Failf(unreached, "nothing leads to %q, since items do not run in the order of the file; name it in a next", unreached.Attr("id").Text)
	}
}

func (f *file) item(n *element.Node) property.Value {
	var item *tree.Map
	switch n.Name {
	case "step":
		item = f.step(n)
	case "flow":
		item = f.Named("flow", n)
		item.Set("steps", f.items(f.find("flow", n.Attr("parent"))))
	case "split":
		item = f.split(n)
	default:
		item = f.Named("decision", n)
		item.Set("decider", f.artifact(asRef(n.Attr("decider"))).Value())
	}
	lines := map[string]int{}
	for _, t := range tree.TransitionsOf(n) {
		on := t.Attr("on").Text
		if n.Attr("next").Value() != "" {
			f.Failf(t, `the attribute next cannot be combined with transitions; replace it with <next on="*" to="..."/> and <fail on="FAILED"/>`)
		} else if lines[on] > 0 {
			f.Failf(t, "the pattern %q is on line %d already; keep one", on, lines[on])
		}
		lines[on] = t.Line
	}
	item.Put("next", f.read(n.Attr("next")))
	item.Set("transitions", f.Transitions(n, "exit-code", f.read))
	return item.Value()
}

// split names its flows, which have no ids, after itself.
func (f *file) split(n *element.Node) *tree.Map {
	modes := tree.Modes{}
	if f.executor(asRef(n.Attr("task-executor")), modes); len(modes) > 0 {
		f.Failf(n.Attr("task-executor"), "a split runs in the master, and each of its steps chooses its own mode; move this executor to those steps")
	}
	flows := n.All("flow")
	if len(flows) == 0 {
		f.Failf(n, "this <split> has nothing to run; add to it, or remove it")
	}
	split := f.Named("split", n)
	count := 0
	split.Set("flows", f.Each(flows, func(flow *element.Node) property.Value {
		count++
		m := f.Map(flow)
		m.PutPlain("flow", fmt.Sprintf("%s.%d", n.Attr("id").Text, count))
		if parent := flow.Attr("parent"); parent != nil {
			if len(flow.Children) > 0 {
				f.Failf(parent, "a <flow> has either a parent or items of its own; remove one")
			}
			flow = f.find("flow", parent)
		}
		m.Set("steps", f.items(flow))
		return m.Value()
	}))
	return split
}
