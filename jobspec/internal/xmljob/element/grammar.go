package element

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/suggest"
)

// Grammar is the part of an XML schema that says what may stand where.
type Grammar struct {
	// Space is the namespace of the elements whose rule names none.
	Space string
	// Rules holds each element's, under "parent/name" or else under its name.
	Rules map[string]Rule
	// Refused gives the way out for elements and attributes, by name, that the
	// schema allows and the rules do not.
	Refused map[string]string
}

// Rule describes one element.
type Rule struct {
	// Spaces lists the namespaces in which it may be.
	Spaces []string
	// Attrs lists its attributes, with ! after the required ones.
	Attrs string
	// OpenSpace is a namespace of which any attribute is allowed.
	OpenSpace string
	// Content lists the places for its children, as in "a b|c? d*": one a, at
	// most one of b and c, and any number of d.
	Content string
	// AnyOrder frees the children from the order of Content.
	AnyOrder bool
	// Text allows text in it.
	Text bool
}

// Check returns an [*Error] for the first thing in the tree that g does not allow.
func (g Grammar) Check(root *Node) error { return g.check(root, "") }

func (g Grammar) check(n *Node, parent string) error {
	rule, ok := g.Rules[parent+"/"+n.Name]
	if !ok {
		rule = g.Rules[n.Name]
	}
	if rule.Spaces == nil {
		rule.Spaces = []string{g.Space}
	}
	if !slices.Contains(rule.Spaces, n.Space) {
		return n.Errorf("<%s> belongs in the namespace %s, not in %q; check its prefix and xmlns", n.Name, rule.Spaces[0], n.Space)
	}
	if text := strings.TrimSpace(n.Text); text != "" && !rule.Text {
		return n.Errorf("<%s> cannot hold the text %.40q; remove it, or make it a comment", n.Name, text)
	}
	if err := g.checkAttrs(n, rule); err != nil {
		return err
	}
	return g.checkChildren(n, rule)
}

func (g Grammar) checkAttrs(n *Node, rule Rule) error {
	known := strings.Fields(strings.ReplaceAll(rule.Attrs, "!", ""))
	for _, a := range n.Attrs {
		switch {
		case a.Space == "" && !slices.Contains(known, a.Name):
			return g.unknown("attribute", a, n, known)
		case a.Space != "" && a.Space != rule.OpenSpace:
			return a.Errorf("<%s> cannot have the attribute %s of the namespace %q; remove it, or check its prefix and xmlns", n.Name, a.Name, a.Space)
		}
	}
	for field := range strings.FieldsSeq(rule.Attrs) {
		if name, required := strings.CutSuffix(field, "!"); required && n.Attr(name) == nil {
			return n.Errorf("<%s> needs the attribute %s", n.Name, name)
		}
	}
	return nil
}

func (g Grammar) unknown(kind string, n, parent *Node, known []string) error {
	if way, ok := g.Refused[n.Name]; ok {
		return n.Errorf("the %s %s is not supported; %s", kind, n.Name, way)
	}
	return n.Errorf("unknown %s %q in <%s>; %s", kind, n.Name, parent.Name, suggest.Hint(n.Name, known))
}

// place is one field of [Rule.Content], with the first child that took it.
type place struct {
	names          []string
	required, many bool
	taken          *Node
}

func (g Grammar) checkChildren(n *Node, rule Rule) error {
	var places []place
	var known []string
	for field := range strings.FieldsSeq(rule.Content) {
		names := strings.TrimRight(field, "?*")
		places = append(places, place{names: strings.Split(names, "|"), required: names == field, many: strings.HasSuffix(field, "*")})
		known = append(known, places[len(places)-1].names...)
	}
	reached := 0
	for _, child := range n.Children {
		at := slices.IndexFunc(places, func(p place) bool { return slices.Contains(p.names, child.Name) })
		switch {
		case at < 0:
			return g.unknown("element", child, n, known)
		case places[at].taken != nil && !places[at].many:
			return child.Errorf("<%s> has a <%s> on line %d already; keep one of them", n.Name, places[at].taken.Name, places[at].taken.Line)
		case at < reached && !rule.AnyOrder:
			return child.Errorf("<%s> must come before the <%s> on line %d", child.Name, places[reached].taken.Name, places[reached].taken.Line)
		}
		reached, places[at].taken = at, cmp.Or(places[at].taken, child)
		if err := g.check(child, n.Name); err != nil {
			return err
		}
	}
	for _, p := range places {
		if p.required && p.taken == nil {
			return n.Errorf("<%s> needs a <%s>", n.Name, strings.Join(p.names, "> or <"))
		}
	}
	return nil
}
