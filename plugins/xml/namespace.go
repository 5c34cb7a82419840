package xml

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/plugins/internal/nested"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

const (
	xsiURI = "http://www.w3.org/2001/XMLSchema-instance"
	// maxBindings bounds the declarations in force, and those that a vocabulary keeps.
	maxBindings = 256
)

var errBindings = fmt.Errorf("more than %d namespace declarations are in force", maxBindings)

// binding declares a namespace. The default one has no Prefix.
type binding struct {
	Prefix string `msgpack:"p"`
	URI    string `msgpack:"u"`
}

// vocabulary is what the start of a file says of its namespaces. It gives each name
// to one of them, so that a column named without a prefix never mixes two.
type vocabulary struct {
	// Around holds the declarations around the first record, and Bindings the first
	// that the records have in force for each prefix.
	Around   []binding `msgpack:"around,omitempty"`
	Bindings []binding `msgpack:"bindings,omitempty"`
	// Record is the namespace of the records, and Usual that of most elements in them.
	Record string `msgpack:"record,omitempty"`
	Usual  string `msgpack:"usual,omitempty"`
	// Owners has an entry for each name, in order, if the records use several namespaces.
	Owners []owner `msgpack:"owners,omitempty"`
}

// owner is the namespace of a name, which is spelled parent/child or parent/@attribute.
type owner struct {
	Name string `msgpack:"n"`
	URI  string `msgpack:"u"`
}

func prefixOf(name string) string {
	name = strings.TrimPrefix(name, "@")
	return name[:max(strings.LastIndexByte(name, ':'), 0)]
}

// declared returns the prefix that an attribute of this name declares, if any.
func declared(name []byte) (prefix []byte, ok bool) {
	if string(name) == "xmlns" {
		return nil, true
	}
	return bytes.CutPrefix(name, []byte("xmlns:"))
}

// appendBindings appends the declarations among a tag's attributes.
func appendBindings(scope []binding, text []byte, attributes []attribute) []binding {
	for _, a := range attributes {
		if prefix, ok := declared(a.name); ok {
			scope = append(scope, binding{string(prefix), string(text[a.start:a.end])})
		}
	}
	return scope
}

// resolve returns the last binding of prefix. One that has none stands for itself.
func resolve(scope []binding, prefix string) (uri string, bound bool) {
	for _, b := range slices.Backward(scope) {
		if b.Prefix == prefix {
			return b.URI, true
		}
	}
	return prefix, prefix == ""
}

// uriOf returns the namespace of a name. An attribute has none without a prefix.
func uriOf(scope []binding, name string) string {
	prefix := prefixOf(name)
	if prefix == "" && (name[0] == '@' || name[0] == ':') {
		return ""
	}
	uri, _ := resolve(scope, prefix)
	return uri
}

// learn reads the records from start on, as far as they are whole, and reports
// whether that was enough. scope holds the declarations around them.
func (g *grammar) learn(head textfile.Head, start int, scope []binding) bool {
	v, uses, text := &g.Vocabulary, map[owner]int{}, head.Text[start:]
	v.Around = slices.Clip(scope)
	hasNamespaces := bytes.Contains(head.Text, []byte("xmlns")) || bytes.Contains(text, []byte("xml:"))
	for first := true; first || hasNamespaces; first = false {
		item := g.Next(text, head.Whole)
		if first && item == (nested.Item{}) && !head.Whole {
			return false
		} else if item.Start == item.End {
			break
		}
		v.learnRecord(text[item.Start:item.End], scope, first, uses)
		text = text[item.End:]
	}
	v.assign(uses)
	return true
}

// assign gives each name its owner.
func (v *vocabulary) assign(uses map[owner]int) {
	counts := map[string]int{v.Record: 0}
	for use, n := range uses {
		if v.Owners = append(v.Owners, use); !strings.Contains(use.Name, "@") {
			counts[use.URI] += n
		}
	}
	v.Usual = v.Record
	for uri, n := range counts {
		if most := counts[v.Usual]; counts[v.Record] == 0 && (n > most || n == most && n > 0 && uri < v.Usual) {
			v.Usual = uri
		}
	}
	if !slices.ContainsFunc(v.Owners, func(o owner) bool { return !v.isUsual(o) }) {
		v.Owners = nil
	}
	// A name that two namespaces have goes to the usual one, or else to neither.
	slices.SortFunc(v.Owners, func(a, b owner) int { return strings.Compare(a.Name, b.Name) })
	for i := 1; i < len(v.Owners); i++ {
		if a, b := &v.Owners[i-1], &v.Owners[i]; a.Name == b.Name {
			a.URI = v.usualOf(a.Name)
			b.URI = a.URI
		}
	}
	v.Owners = slices.Compact(v.Owners)
}

func (v *vocabulary) usualOf(name string) string {
	if strings.Contains(name, "@") {
		return ""
	}
	return v.Usual
}

func (v *vocabulary) isUsual(o owner) bool { return o.URI == v.usualOf(o.Name) }

func (v *vocabulary) learnRecord(text []byte, scope []binding, first bool, uses map[owner]int) {
	type element struct {
		name  string
		scope int
	}
	var open []element
	var attributes []attribute
	for at := 0; at < len(text) && len(scope) <= maxBindings; at = nextMarkup(text, at) {
		attributes = attributes[:0]
		m, err := readMarkup(text, at, &attributes)
		if at = m.end; err != nil || len(open) == 0 && m.kind > emptyTag {
			return
		}
		if m.kind <= emptyTag {
			e := element{scope: len(scope)}
			scope = appendBindings(scope, text, attributes)
			if uri := uriOf(scope, string(m.name)); len(open) > 0 {
				e.name = string(local(m.name))
				uses[owner{open[len(open)-1].name + "/" + e.name, uri}]++
			} else if first {
				v.Record, v.Bindings = uri, []binding{{}}
				v.Bindings[0].URI, _ = resolve(scope, "")
			}
			v.noteBindings(scope)
			for _, a := range attributes {
				_, isDeclaration := declared(a.name)
				if name := "@" + string(a.name); !isDeclaration && !isInstance(scope, a.name) {
					uses[owner{e.name + "/" + nested.Local(name), uriOf(scope, name)}]++
				}
			}
			open = append(open, e)
		}
		if m.kind == emptyTag || m.kind == endTag {
			scope, open = scope[:open[len(open)-1].scope], open[:len(open)-1]
		}
	}
}

func (v *vocabulary) noteBindings(scope []binding) {
	for _, b := range slices.Backward(scope) {
		if _, known := resolve(v.Bindings, b.Prefix); !known && len(v.Bindings) < maxBindings {
			v.Bindings = append(v.Bindings, b)
		}
	}
}

// isInstance reports whether an attribute is one of XML Schema's that hold no value
// of the record.
func isInstance(scope []binding, name []byte) bool {
	plain := local(name)
	if len(plain) == len(name) || string(plain) != "nil" && string(plain) != "schemaLocation" && string(plain) != "noNamespaceSchemaLocation" {
		return false
	}
	uri, bound := resolve(scope, string(name[:len(name)-len(plain)-1]))
	return uri == xsiURI || !bound
}

// qualify implements nested.Builder.Qualify for a name that [parser.respell] has seen.
func (v *vocabulary) qualify(parent *nested.Node, name string) nested.Namespace {
	use := owner{nested.Local(parent.Name) + "/" + nested.Local(name), uriOf(v.Bindings, name)}
	if i, known := slices.BinarySearchFunc(v.Owners, use.Name, func(o owner, name string) int { return strings.Compare(o.Name, name) }); known {
		return nested.Namespace{URI: use.URI, Foreign: v.Owners[i].URI != use.URI}
	}
	foreign := !v.isUsual(use) && (!parent.Foreign || parent.URI != use.URI)
	return nested.Namespace{URI: use.URI, Foreign: foreign, Unsure: foreign}
}

// declare notes those of a tag's declarations that the vocabulary does not imply.
func (p *parser) declare() error {
	for _, a := range p.attributes {
		prefix, ok := declared(a.name)
		if !ok {
			continue
		}
		if uri, _ := resolve(p.scope, string(prefix)); uri != string(p.Raw[a.start:a.end]) {
			p.scope = append(p.scope, binding{string(prefix), string(p.Raw[a.start:a.end])})
		}
	}
	if len(p.scope) > len(p.grammar.Vocabulary.Bindings)+maxBindings {
		return errBindings
	}
	return nil
}

// redeclared reports whether some prefix may not mean what it does in the vocabulary.
func (p *parser) redeclared() bool { return len(p.scope) > len(p.grammar.Vocabulary.Bindings) }

// respell returns a name with the prefix that the vocabulary has for its namespace.
// Where that has none, the name keeps a prefix that is free, or takes the URI as one.
func (p *parser) respell(name []byte) []byte {
	if !p.redeclared() {
		return name
	}
	written, bindings := string(name), p.grammar.Vocabulary.Bindings
	uri, plain := uriOf(p.scope, written), nested.Local(written)
	if uri == uriOf(bindings, written) {
		return name
	}
	prefix := uri
	if i := slices.IndexFunc(bindings, func(b binding) bool { return b.URI == uri && (b.Prefix != "" || name[0] != '@') }); i >= 0 {
		prefix = bindings[i].Prefix
	} else if _, taken := resolve(bindings, prefixOf(written)); !taken {
		return name
	}
	if standard, _ := resolve(bindings, ""); prefix != "" || uri != standard {
		prefix += ":"
	}
	if name[0] == '@' {
		return []byte("@" + prefix + plain[1:])
	}
	return []byte(prefix + plain)
}

// checkRecord rejects a record that has only the local name of the others.
func (p *parser) checkRecord(tag markup) {
	prefix := tag.name[:max(bytes.LastIndexByte(tag.name, ':'), 0)]
	if uri, _ := resolve(p.scope, unsafe.String(unsafe.SliceData(prefix), len(prefix))); uri != p.grammar.Vocabulary.Record {
		p.flaw = fmt.Errorf("this <%s> is in the namespace %q, and the first record in %q; take it out, or skip it", tag.name, uri, p.grammar.Vocabulary.Record)
	}
}

// checkEnclosing refuses an element around records that gives a prefix another
// meaning, which a range of the file could not know.
func (v *vocabulary) checkEnclosing(text []byte, at int) error {
	var attributes []attribute
	tag, _ := readMarkup(text, at, &attributes) // it has been read before
	for _, b := range appendBindings(nil, text, attributes) {
		if uri, bound := resolve(v.Around, b.Prefix); bound && uri != b.URI && !slices.Contains(v.Around, b) {
			return fmt.Errorf("this <%s> declares the namespace %q where the first had %q; make it the `record`, or split the file", tag.name, b.URI, uri)
		}
	}
	return nil
}
