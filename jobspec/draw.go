package jobspec

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace/millrace/plugins"
)

// Drawing is a job's flow, for people.
type Drawing struct{ nodes nodes }

// Drawing shows the settings that depend on parameters as they were written, or not at all.
func (d *Definition) Drawing() Drawing { return Drawing{d.nodes} }

// Drawing shows the flow with its parameters put in.
func (b *Built) Drawing() Drawing { return Drawing{b.nodes} }

// label says what an item does.
func (n *node) label() string {
	switch s := n.step; {
	case n.kind == kindDecision:
		return n.decider.Name
	case n.kind != kindStep:
		return ""
	case s.isBatchlet():
		return s.Batchlet.Name
	default:
		names := []string{s.Reader.Name}
		for _, u := range usesOf(plugins.RoleProcessor, s.Processor) {
			names = append(names, u.Ref.Name)
		}
		return strings.Join(append(names, s.Writer.Name), " > ")
	}
}

// ending words a transition that goes to no item.
func (t Transition) ending() string {
	text := t.Action
	if t.ExitStatus != "" {
		text += " as " + t.ExitStatus
	}
	if t.Restart != "" {
		text += ", restart at " + t.Restart
	}
	return text
}

// Text draws the flow as an outline.
func (d Drawing) Text() string {
	var out strings.Builder
	d.nodes.outline(&out, "")
	return out.String()
}

func (list nodes) outline(out *strings.Builder, indent string) {
	for _, n := range list {
		fmt.Fprintf(out, "%s%s\n", indent, strings.TrimSuffix(n.kind+" "+n.name+": "+n.label(), ": "))
		n.children.outline(out, indent+"|   ")
		for _, t := range n.transitions {
			fmt.Fprintf(out, "%s    on %s -> %s\n", indent, t.On, cmp.Or(t.Next, t.ending()))
		}
		if n.otherwise() != "" {
			fmt.Fprintf(out, "%s    -> %s\n", indent, n.next)
		}
	}
}

// Mermaid draws the flow as a Mermaid flowchart.
func (d Drawing) Mermaid() string {
	ids := map[string]string{}
	for n := range d.nodes.all() {
		ids[n.name] = fmt.Sprint("n", len(ids))
	}
	var out strings.Builder
	out.WriteString("flowchart TD\n")
	d.nodes.chart(&out, "    ", ids)
	return out.String()
}

// quoted keeps a name text, whatever it holds.
func quoted(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune("\"#&<>*`$\n", r) {
			fmt.Fprintf(&out, "#%d;", r)
		} else {
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

func (list nodes) chart(out *strings.Builder, indent string, ids map[string]string) {
	for _, n := range list {
		switch id := ids[n.name]; n.kind {
		case kindStep:
			fmt.Fprintf(out, "%s%s[%s]\n", indent, id, quoted(n.name))
		case kindDecision:
			fmt.Fprintf(out, "%s%s{%s}\n", indent, id, quoted(n.name))
		default:
			fmt.Fprintf(out, "%ssubgraph %s[%s]\n", indent, id, quoted(n.kind+" "+n.name))
			n.children.chart(out, indent+"    ", ids)
			fmt.Fprintf(out, "%send\n", indent)
		}
	}
	for _, n := range list {
		// What is no item gets a node of its own.
		target := func(name, otherwise string, number int) string {
			return cmp.Or(ids[name], fmt.Sprintf("%s_%d([%s])", ids[n.name], number, quoted(cmp.Or(name, otherwise))))
		}
		for i, t := range n.transitions {
			fmt.Fprintf(out, "%s%s -->|%s| %s\n", indent, ids[n.name], quoted(t.On), target(t.Next, t.ending(), i))
		}
		if n.otherwise() != "" {
			fmt.Fprintf(out, "%s%s --> %s\n", indent, ids[n.name], target(n.next, "", len(n.transitions)))
		}
	}
}
