package jobspec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/plugins/property"
)

// checkFlow finds what is wrong between a job's items. A target that still
// holds a variable is checked when the job is built.
func (d *Definition) checkFlow(jobName string, top nodes) error {
	taken := map[string]bool{jobName: d.rules() == job.JSR352} // there the job's is an ID too
	for n := range top.all() {
		if taken[n.name] || n.name == End && d.rules() == job.Millrace {
			return d.mistakeIn(n, property.Errorf(n.kind, "this name is taken; each item needs one of its own"))
		}
		taken[n.name] = true
	}
	if first := top[0]; first.kind == kindDecision && d.rules() != job.Spring {
		return d.mistakeIn(first, errors.New("a job cannot start with a decision, as there is no step to decide on"))
	}
	return d.checkList(top, top.byName(), false)
}

func (d *Definition) checkList(list nodes, top index, inSplit bool) error {
	siblings := list.byName()
	for _, n := range list {
		var err error
		switch {
		case inSplit && n.kind != kindFlow:
			err = errors.New("a split holds only flows")
		case inSplit && (n.next != "" || len(n.transitions) > 0):
			err = errors.New("a flow in a split has no next and no transitions; give them to the split")
		default:
			err = property.At(siblings.has(n.next), "next")
		}
		for i := 0; i < len(n.transitions) && err == nil; i++ {
			err = property.At(d.checkTransition(n.transitions[i], siblings, top), "transitions", strconv.Itoa(i))
		}
		if err != nil {
			return d.mistakeIn(n, err)
		}
		if err := d.checkList(n.children, top, n.kind == kindSplit); err != nil {
			return err
		}
	}
	if len(list) == 0 || d.rules() == job.Spring {
		return nil
	}
	if loop := d.findLoop(siblings, list[0], nil, map[*node]int{}); loop != nil {
		return d.mistakeIn(siblings[loop[len(loop)-2]], fmt.Errorf("transitions must not loop: %s", strings.Join(loop, " -> ")))
	}
	return nil
}

func (d *Definition) checkTransition(t Transition, siblings, top index) error {
	switch {
	case t.On == "" && d.rules() == job.Millrace:
		return errors.New(`the key "on" is required`)
	case t.Action == "next" && t.Next == "":
		return errors.New("expected `next: NAME`, or the action end, fail or stop")
	case t.Action != "next" && t.Next != "":
		return property.Errorf("next", "the action %s goes to no item", t.Action)
	case t.Action == "next" && t.ExitStatus != "":
		return property.Errorf("exit-status", "only the actions end, fail and stop set the job's exit status")
	case t.Action != "stop" && t.Restart != "":
		return property.Errorf("restart", "only the action stop has a restart")
	case t.Restart != "":
		return property.At(top.has(t.Restart), "restart")
	}
	return property.At(siblings.has(d.target(t.Next)), "next")
}

// index holds the items of one list.
type index map[string]*node

func (list nodes) byName() index {
	named := make(index, len(list))
	for _, n := range list {
		named[n.name] = n
	}
	return named
}

func (named index) has(target string) error {
	if target == "" || hasVariable(target) || named[target] != nil {
		return nil
	}
	return fmt.Errorf("there is no item %q in this list, which a transition cannot leave; %s", target, suggest.Hint(target, slices.Sorted(maps.Keys(named))))
}

// targets returns the names of the items that can follow n.
func (n *node) targets(rules job.Rules) (names []string) {
	for _, t := range n.transitions {
		// Under Millrace's rules, a failure gets past a lone *.
		if names = append(names, t.Next); t.On == "*" && rules != job.Millrace {
			break
		}
	}
	return append(names, n.otherwise())
}

// otherwise returns the item that follows if no transition matches, unless one must.
func (n *node) otherwise() string {
	if slices.ContainsFunc(n.transitions, func(t Transition) bool { return t.On == "*" }) {
		return ""
	}
	return n.next
}

// findLoop returns the names along a loop that can be reached from n. places
// holds the position in path, plus 1, of each item on it, and -1 for each that
// is known to lead to no loop.
func (d *Definition) findLoop(named index, n *node, path []string, places map[*node]int) []string {
	switch at := places[n]; {
	case n == nil || at < 0:
		return nil
	case at > 0:
		return append(path[at-1:], n.name)
	}
	path = append(path, n.name)
	places[n] = len(path)
	for _, target := range n.targets(d.rules()) {
		if loop := d.findLoop(named, named[target], path, places); loop != nil {
			return loop
		}
	}
	places[n] = -1
	return nil
}
