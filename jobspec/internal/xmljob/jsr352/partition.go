package jsr352

import (
	"strconv"

	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
	"github.com/millrace/millrace/plugins/property"
)

// allAtOnce is the highest throttle-limit. The standard runs every partition
// at once, and their number is not known yet.
const allAtOnce = "1024"

// partition returns that of a step, or nil, and adds to modes what it implies.
// The <partition> n may be nil.
func (s *scope) partition(n *element.Node, modes tree.Modes) *tree.Map {
	var partition *tree.Map
	switch source, partitioner := n.Child("plan", "mapper"), modes["partition"]; {
	case source != nil && !partitioner.Empty():
		s.Failf(partitioner.At, "%spartition and the <%s> on line %d both divide the step; keep one", modePrefix, source.Name, source.Line)
		return nil
	case source != nil:
		if source.Name == "plan" {
			partition = s.plan(source)
		} else {
			partition = s.artifact(source)
		}
		partition.PutPlain("replan", "true")
		modes.Default("on-failure", tree.Plain(source, "continue"))
		modes.Default("throttle-limit", s.Bound(s.read(source.Attr("threads"))).Or(tree.Plain(source, allAtOnce)))
	case !partitioner.Empty():
		partition = s.Artifact(partitioner.At, partitioner)
	case n != nil:
		s.Failf(n, "<partition> needs a <plan> or a <mapper>, or its step the property %spartition", modePrefix)
		return nil
	default:
		return nil
	}
	for _, role := range []string{"collector", "analyzer", "reducer"} {
		partition.Set(role, s.artifact(n.Child(role)).Value())
	}
	return partition
}

func (s *scope) plan(n *element.Node) *tree.Map {
	count := s.Count(s.read(n.Attr("partitions"))).Or(tree.Plain(n, "1"))
	plan := s.Artifact(n, tree.Plain(n, "list"))
	plan.Put("count", count)

	// lists has each partition's <properties>, and nil for one without.
	var lists []*element.Node
	for index, list := range n.All("properties") {
		if number := s.Count(s.read(list.Attr("partition"))); !number.Empty() {
			index, _ = strconv.Atoi(s.Constant(number)) // Count has refused what is no number
		}
		if most, known := count.Number(); known && index >= most {
			s.Failf(list, "there is no partition %d: the plan has %d, numbered from 0", index, most)
		}
		if !s.Spend(list, max(0, index-len(lists))) {
			break
		}
		lists = append(lists, make([]*element.Node, max(0, index+1-len(lists)))...)
		if lists[index] != nil {
			s.Failf(list, "partition %d has properties on line %d already; join the two lists", index, lists[index].Line)
		}
		lists[index] = list
	}
	for i := range lists {
		if lists[i] == nil {
			lists[i] = &element.Node{Line: n.Line}
		}
	}
	plan.Set("partitions", s.Each(lists, func(list *element.Node) property.Value { return s.with(list).properties(list) }))
	return plan
}
