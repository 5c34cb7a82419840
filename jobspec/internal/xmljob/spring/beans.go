package spring

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/substitution"
	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
	"github.com/millrace/millrace/plugins/property"
)

// bean is a <bean> with what it inherits.
type bean struct {
	// class is the attribute, or nil.
	class      *element.Node
	properties []pair
}

// pair is a bean's property or a map's entry. Its value is one of the elements
// that the grammar lists as values; attributes are turned into those.
type pair struct {
	name  string
	value *element.Node
}

var scopes = []string{"step", "job", "singleton", "prototype"}

func simpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

func (b bean) className() string { return simpleName(b.class.Value()) }

func (f *file) bean(n *element.Node) (b bean) {
	f.within(n, func() {
		if scope := n.Attr("scope"); scope != nil && !slices.Contains(scopes, scope.Text) {
			f.Failf(scope, "unknown scope %q; %s", scope.Text, suggest.Hint(scope.Text, scopes))
		}
		b = f.bean(f.find("bean", n.Attr("parent")))
		b.class = cmp.Or(n.Attr("class"), b.class)
		var own []pair
		for _, a := range n.Attrs {
			if name, refers := strings.CutSuffix(a.Name, "-ref"); a.Space == shortSpace && refers {
				own = append(own, pair{name, asRef(a)})
			} else if a.Space == shortSpace {
				own = append(own, pair{name, asValue(a)})
			}
		}
		for _, p := range n.All("property") {
			own = append(own, pair{p.Attr("name").Text, f.valueOf(p, "ref")})
		}
		b.properties = f.override(b.properties, own, true)
	})
	return b
}

// override lays own over inherited, keeping the order in which names first
// appear. With unique, own must not have a name twice.
func (f *file) override(inherited, own []pair, unique bool) []pair {
	var all []pair
	index, ownLine := map[string]int{}, map[string]int{}
	for i, p := range slices.Concat(inherited, own) {
		if !f.Spend(p.value, 1) {
			break
		}
		if line := ownLine[p.name]; line > 0 && unique {
			f.Failf(p.value, "%.60q is set on line %d already; remove or rename one", p.name, line)
		} else if i >= len(inherited) {
			ownLine[p.name] = p.value.Line
		}
		if at, ok := index[p.name]; ok {
			all[at].value = f.merged(all[at].value, p.value)
		} else {
			index[p.name], all = len(all), append(all, p)
		}
	}
	return all
}

// asValue returns the <value> that an attribute or a <prop> stands for.
func asValue(n *element.Node) *element.Node {
	return &element.Node{Name: "value", Line: n.Line, Text: n.Text}
}

// asRef returns the <ref> that an attribute stands for, and nil for nil.
func asRef(attr *element.Node) *element.Node {
	if attr == nil {
		return nil
	}
	return &element.Node{Name: "ref", Line: attr.Line, Attrs: []*element.Node{{Name: "bean", Line: attr.Line, Text: attr.Text}}}
}

var valueNames = strings.Split(values, "|")

// valueOf returns the one value of an element, which is in its attribute
// value, in its attribute refAttr or in a child.
func (f *file) valueOf(n *element.Node, refAttr string) *element.Node {
	found := n.All(valueNames...)
	if value := n.Attr("value"); value != nil {
		found = append(found, asValue(value))
	}
	if ref := n.Attr(refAttr); ref != nil {
		found = append(found, asRef(ref))
	}
	if len(found) != 1 {
		f.Failf(n, "<%s> needs exactly one value or bean, as an attribute or as a child", n.Name)
		return asValue(n)
	}
	return found[0]
}

// resolve follows a <ref> to what it names, and returns any other element as
// it is. For a name that the file does not define, it returns a bean of that class.
func (f *file) resolve(n *element.Node) *element.Node {
	if n.Name != "ref" {
		return n
	}
	name := cmp.Or(n.Attr("bean"), n.Attr("local"))
	if len(n.Attrs) != 1 {
		f.Failf(n, "<ref> needs either bean or local")
		return n
	}
	target := f.defined[name.Text]
	if target == nil {
		return &element.Node{Name: "bean", Line: n.Line, Attrs: []*element.Node{{Name: undefined, Line: n.Line, Text: name.Text}}}
	}
	if isTrue(target.Attr("abstract")) {
		f.Failf(n, "%q is abstract, so it can only be a parent", name.Text)
	}
	return target
}

// undefined is the attribute by which resolve keeps the name of a missing bean.
const undefined = "undefined"

// artifact converts a <bean> or a <ref>. It is nil for nil.
func (f *file) artifact(n *element.Node) *tree.Map {
	if n == nil {
		return nil
	}
	m := f.object(n)
	if m.Value().Get("ref").Shape == property.Unset {
		f.Failf(n, "this bean needs a class, which names its artifact")
	}
	return m
}

// object returns a bean's properties, and under ref the artifact that it names, if any.
func (f *file) object(n *element.Node) *tree.Map {
	target := f.resolve(n)
	m := f.Map(target)
	switch target.Name {
	case "bean":
		b := f.bean(target)
		m.Put("ref", f.read(target.Attr(undefined)))
		if b.class != nil {
			m.Put("ref", tree.Plain(b.class, simpleName(f.Constant(f.read(b.class)))))
		}
		f.within(target, func() { f.fill(m, b.properties) })
	case "job-listener", "step-listener":
		f.within(target, func() { m = f.object(f.valueOf(target, "ref")) })
	default:
		f.Failf(n, "expected a bean, not the <%s> on line %d", target.Name, target.Line)
	}
	return m
}

func (f *file) fill(m *tree.Map, pairs []pair) {
	for _, p := range pairs {
		if strings.HasSuffix(p.name, tree.OptionalMark) {
			f.Failf(p.value, "a property's name cannot end in %s", tree.OptionalMark)
		}
		m.Set(p.name, f.value(p.value))
	}
}

func (f *file) value(n *element.Node) property.Value {
	switch n.Name {
	case "value", "null":
		text := asValue(n)
		if strings.Contains(n.Text, "\n") && strings.TrimSpace(n.Text) != "" { // the space around it is the file's layout
			text.Text = strings.TrimSpace(n.Text)
		}
		return f.Scalar(f.translate(text, substitution.MissingIsError))
	case "bean", "ref":
		return f.object(n).Value()
	case "map", "props":
		return f.mapping(n)
	}
	list := property.Value{Shape: property.List, Line: n.Line}
	f.within(n, func() { list.Items = f.Each(n.All(valueNames...), f.value).Items })
	return list
}

// mapping converts a <map> or <props>, in which a later key replaces a merged one.
func (f *file) mapping(n *element.Node) property.Value {
	var entries []pair
	for _, entry := range n.All("entry", "prop") {
		value := asValue(entry)
		if value.Text = strings.TrimSpace(value.Text); entry.Name == "entry" {
			value = f.valueOf(entry, "value-ref")
		}
		entries = append(entries, pair{f.Constant(f.read(entry.Attr("key"))), value})
	}
	m := f.Map(n)
	f.within(n, func() { f.fill(m, f.override(nil, entries, !isTrue(n.Attr("merge")))) })
	return m.Value()
}
