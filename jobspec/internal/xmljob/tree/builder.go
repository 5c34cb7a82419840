// Package tree builds the values of a job, and holds what both XML dialects
// say in the same way.
package tree

import (
	"slices"
	"strconv"

	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/substitution"
	"github.com/millrace/millrace/plugins/property"
)

// Limits of a job, with its properties, parents and beans written out.
const (
	maxValues = 500_000
	maxBytes  = 16 << 20
)

// Builder makes values within the limits. It keeps the first mistake, after
// which its values mean nothing, so callers check once at the end.
type Builder struct {
	err           error
	values, bytes int
}

// Err returns the first mistake, an [*element.Error].
func (b *Builder) Err() error { return b.err }

// Failf notes a mistake.
func (b *Builder) Failf(at *element.Node, format string, args ...any) {
	if b.err == nil {
		b.err = at.Errorf(format, args...)
	}
}

// Spend counts values against the limit, and reports whether to go on.
func (b *Builder) Spend(at *element.Node, values int) bool {
	if b.values += min(values, maxValues+1); b.values > maxValues || b.bytes > maxBytes {
		b.Failf(at, "a job may hold %d values and %d MiB of text, with its properties, parents and beans written out", maxValues, maxBytes>>20)
	}
	return b.err == nil
}

// Text is a translated attribute or text with its place. The zero Text is an absent one.
type Text struct {
	substitution.Text
	At *element.Node
}

// Reader translates the text of a node, which may be nil.
type Reader func(*element.Node) Text

// Read is a [Reader] with a dialect's translation.
func (b *Builder) Read(n *element.Node, translate func(string) (substitution.Text, error)) Text {
	if n == nil || b.err != nil {
		return Text{At: n}
	}
	text, err := translate(n.Text)
	if err != nil {
		b.Failf(n, "%s: %w", n.Name, err)
	}
	return Text{text, n}
}

// Plain returns text that holds no variables.
func Plain(at *element.Node, text string) Text { return Text{substitution.Literal(text), at} }

// Empty reports whether t is empty whatever the parameters are.
func (t Text) Empty() bool { return len(t.Text) == 0 }

// Or returns t with a fallback for when it comes out empty.
func (t Text) Or(fallback Text) Text {
	if t.Empty() {
		return fallback
	}
	return Text{t.Text.Or(fallback.Text), t.At}
}

// Number returns the value of a constant whole number.
func (t Text) Number() (int, bool) {
	text, _ := t.Constant()
	n, err := strconv.Atoi(text)
	return n, err == nil
}

// Constant returns a text that shapes the job, and so must be known before any parameter is.
func (b *Builder) Constant(t Text) string {
	text, ok := t.Constant()
	if !ok {
		b.Failf(t.At, "%s shapes the job, so it cannot depend on a parameter or on the environment; write its value here", t.At.Name)
	}
	return text
}

// Count refuses a constant that is not a whole number of 0 or more.
func (b *Builder) Count(t Text) Text {
	text, _ := t.Constant()
	if n, ok := t.Number(); text != "" && (!ok || n < 0) {
		b.Failf(t.At, "%s: %.40q is not a whole number of 0 or more", t.At.Name, text)
	}
	return t
}

// Bound is [Builder.Count] for a limit, of which 0 means none and is left out.
func (b *Builder) Bound(t Text) Text {
	if n, ok := b.Count(t).Number(); ok && n == 0 {
		return Text{}
	}
	return t
}

// Seconds turns a [Builder.Bound] into a duration.
func (b *Builder) Seconds(t Text) Text {
	if t = b.Bound(t); t.Empty() {
		return t
	}
	t = t.Or(Plain(t.At, "0"))
	return Text{slices.Concat(t.Text, substitution.Literal("s")), t.At}
}

// Scalar returns the value of t, which must not be absent.
func (b *Builder) Scalar(t Text) property.Value {
	if b.err != nil {
		return property.Value{}
	}
	text, err := t.Render()
	if err != nil {
		b.Failf(t.At, "%s: %w", t.At.Name, err)
	}
	b.bytes += len(text)
	b.Spend(t.At, 1)
	return property.Value{Shape: property.Scalar, Text: text, Line: t.At.Line}
}

// Each returns the list of what convert makes of the nodes, or nothing if there are none.
func (b *Builder) Each(nodes []*element.Node, convert func(*element.Node) property.Value) property.Value {
	var items []property.Value
	for _, n := range nodes {
		if b.err == nil {
			items = append(items, convert(n))
		}
	}
	if len(items) == 0 {
		return property.Value{}
	}
	b.Spend(nodes[0], 1)
	return property.Value{Shape: property.List, Items: items, Line: nodes[0].Line}
}

// Map is a mapping that is being built.
type Map struct {
	b     *Builder
	at    *element.Node
	value property.Value
	lines map[string]int
}

// Map starts the mapping for an element.
func (b *Builder) Map(at *element.Node) *Map {
	b.Spend(at, 1)
	return &Map{b, at, property.Value{Shape: property.Mapping, Line: at.Line}, map[string]int{}}
}

// Set adds a key, unless its value is unset.
func (m *Map) Set(key string, value property.Value) {
	if value.Shape == property.Unset {
		return
	}
	if line, taken := m.lines[key]; taken {
		m.b.Failf(&element.Node{Line: value.Line}, "%.60q is set on line %d already; remove or rename one", key, line)
	}
	m.b.bytes += len(key)
	m.lines[key] = value.Line
	m.value.Entries = append(m.value.Entries, property.Entry{Key: key, Value: value})
}

// Put adds a key, unless its text is empty.
func (m *Map) Put(key string, t Text) {
	if !t.Empty() {
		m.Set(key, m.b.Scalar(t))
	}
}

// PutPlain adds a key with text that the element implies.
func (m *Map) PutPlain(key, text string) { m.Put(key, Plain(m.at, text)) }

// Value returns the mapping, or nothing for a nil Map.
func (m *Map) Value() property.Value {
	if m == nil {
		return property.Value{}
	}
	return m.value
}
