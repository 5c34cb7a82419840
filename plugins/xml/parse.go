package xml

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/millrace/millrace/plugins/internal/nested"
)

// part is an element or an attribute of the record at hand.
type part struct {
	node *nested.Node
	// start and end bound its content, and after is the index that follows all the
	// parts inside it.
	start, end, after int
	// twin is the next part of the same name and parent, or 0, and again means that
	// there is an earlier one.
	twin  int
	again bool
	// plain means that the content is its text as it stands, and worded that it may
	// have text that is not white space.
	plain, worded         bool
	isAttribute, isNil    bool
	hasElements, prefixed bool
}

// level is an open element.
type level struct {
	index int
	name  []byte
	last  *nested.Node // of its latest child
	scope int          // the declarations in force around it
}

// parser reads a record into parts, in document order, and hands on their values.
type parser struct {
	*nested.Builder
	grammar *grammar
	shared  []*nested.Node

	parts []part
	open  []level
	scope []binding
	// visit numbers parts[0] for [nested.Node.Visit].
	visit int
	// flaw is the record's first fault that leaves its structure sound.
	flaw error

	attributes    []attribute
	scratch, json []byte
	names         map[string]int
}

func (g *grammar) Parser(b *nested.Builder) func(start, end int) error {
	p := &parser{Builder: b, grammar: g, names: map[string]int{}, scope: slices.Clone(g.Vocabulary.Bindings)}
	b.Qualify = g.Vocabulary.qualify
	for _, s := range g.Shared {
		p.shared = append(p.shared, b.Column(s.Column))
	}
	_, suspect := checkCharacters(b.Raw)
	return func(start, end int) error {
		if at, err := p.read(b.Raw[:end], start); err != nil {
			return &nested.Fault{At: at, Err: err, Fatal: true}
		}
		if suspect != nil {
			if at, err := checkCharacters(b.Raw[start:end]); err != nil {
				p.note(p.partAt(start+at), start+at, err)
			}
		}
		if p.flaw != nil {
			return p.flaw
		}
		return p.emitRecord()
	}
}

// read fills parts with the record at text[at]. An error is at the offset returned.
func (p *parser) read(text []byte, at int) (int, error) {
	p.parts, p.open, p.flaw, p.visit = p.parts[:0], p.open[:0], nil, p.NewVisits(len(text)-at)
	for p.scope = p.scope[:len(p.grammar.Vocabulary.Bindings)]; ; {
		if len(p.open) > 0 && len(p.open) < maxDepth && !p.redeclared() {
			at = p.readLeaves(text, at)
		}
		p.attributes = p.attributes[:0]
		m, err := readMarkup(text, at, &p.attributes)
		switch {
		case err != nil:
		case m.kind <= emptyTag:
			err = p.enter(m)
		case m.kind == endTag:
			err = p.leave(at, m.name)
		case m.kind == doctype:
			err = errMisplaced
		default:
			current := &p.parts[p.open[len(p.open)-1].index]
			current.plain, current.worded = false, current.worded || m.kind == cdata
		}
		if err != nil || len(p.open) == 0 {
			return at, err
		}
		if at = m.end; at < len(text) && text[at] != '<' {
			at = p.readText(text, at)
		}
		if at == len(text) {
			return at - 1, fmt.Errorf("not XML: <%s> is not closed", p.open[len(p.open)-1].name)
		}
	}
}

// readLeaves is the quick way through elements that come in the order of the last
// record and hold only plain text. It starts at a <, and stops at one.
func (p *parser) readLeaves(text []byte, at int) int {
	top := &p.open[len(p.open)-1]
	for parent := p.parts[top.index].node; ; {
		node := nested.Expected(parent, top.last)
		if node == nil || node.Visit-p.visit > top.index {
			return at
		}
		name := node.Name
		start := at + len("<>") + len(name)
		if start >= len(text) || text[start-1] != '>' || string(text[at+1:start-1]) != name || !node.Literal {
			return at
		}
		end := endOfPlain(text, start)
		after := end + len("</>") + len(name)
		next := nested.SkipSpace(text, after)
		if next >= len(text) || text[next] != '<' || text[end] != '<' || text[end+1] != '/' || text[after-1] != '>' || string(text[end+2:after-1]) != name {
			return at
		}
		index := len(p.parts)
		p.parts[top.index].hasElements, p.parts[top.index].plain = true, false
		p.parts = append(p.parts, part{})
		leaf := &p.parts[index]
		leaf.node, leaf.start, leaf.end, leaf.after = node, start, end, index+1
		leaf.plain, leaf.worded = true, nested.SkipSpace(text, start) < end
		top.last, node.Visit, at = node, p.visit+index, next
	}
}

// endOfPlain returns the offset of the first special byte from at on, or the length of text.
func endOfPlain(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		const angles = 0x0202020202020202 // makes < into >
		if marks := nested.EqualBytes(word|angles, '>') | nested.EqualBytes(word, '&') | nested.EqualBytes(word, '\r'); marks != 0 {
			return at + bits.TrailingZeros64(marks)/8
		}
	}
	for at < len(text) && !special[text[at]] {
		at++
	}
	return at
}

// special marks the bytes that end text, or may make it read as other text.
var special = [256]bool{'<': true, '&': true, '\r': true, '>': true}

// readText passes over the text at text[start], and returns the offset after it.
func (p *parser) readText(text []byte, start int) int {
	index := p.open[len(p.open)-1].index
	current, end := &p.parts[index], nested.SkipSpace(text, start)
	if end < len(text) && text[end] != '<' {
		current.worded = true
	} else if current.hasElements {
		return end
	}
	if end = endOfPlain(text, start); end == len(text) || text[end] == '<' {
		return end
	}
	end, current.plain = nextMarkup(text, end), false
	var err error
	if p.scratch, err = appendText(p.scratch[:0], text[start:end], inElement); err != nil {
		p.note(index, start, err)
	} else if bytes.Contains(text[start:end], []byte(cdataClose)) {
		p.note(index, start, errors.New("not XML: ]]> closes no CDATA section; write its > as &gt;"))
	}
	return end
}

func (p *parser) enter(tag markup) error {
	if len(p.open) == maxDepth {
		return errDeep
	}
	index, scope := len(p.parts), len(p.scope)
	if err := p.declare(); err != nil {
		return err
	}
	if index == 0 {
		p.parts = append(p.parts, part{node: p.Root})
		p.checkRecord(tag)
	} else {
		parent := &p.parts[p.open[len(p.open)-1].index]
		parent.hasElements, parent.plain = true, false
		name := p.respell(tag.name)
		if node := p.add(name).node; bytes.Equal(name, tag.name) {
			node.Literal = true
		}
	}
	p.parts[index].start, p.parts[index].plain = tag.end, true
	p.open = append(p.open, level{index: index, name: tag.name, scope: scope})
	for _, a := range p.attributes {
		p.addAttribute(index, a)
	}
	if tag.kind == emptyTag {
		return p.leave(tag.end, tag.name)
	}
	return nil
}

func (p *parser) leave(at int, name []byte) error {
	top := &p.open[len(p.open)-1]
	if !bytes.Equal(top.name, name) {
		return mismatch(string(top.name), name)
	}
	p.parts[top.index].end, p.parts[top.index].after = at, len(p.parts)
	p.scope, p.open = p.scope[:top.scope], p.open[:len(p.open)-1]
	return nil
}

// add appends a part to the open element.
func (p *parser) add(name []byte) *part {
	top, index := &p.open[len(p.open)-1], len(p.parts)
	node := p.Child(p.parts[top.index].node, top.last, name)
	// A node's parts in earlier parents all come before this parent.
	earlier := node.Visit - p.visit
	if earlier > top.index {
		p.parts[earlier].twin = index
	}
	top.last, node.Visit = node, p.visit+index
	p.parts = append(p.parts, part{node: node, again: earlier > top.index, after: index + 1})
	return &p.parts[index]
}

func (p *parser) addAttribute(element int, a attribute) {
	value := p.Raw[a.start:a.end]
	if _, ok := declared(a.name); ok {
		return
	}
	if isInstance(p.scope, a.name) {
		if value = bytes.TrimSpace(value); string(local(a.name)) == "nil" {
			p.parts[element].isNil = string(value) == "true" || string(value) == "1"
		}
		return
	}
	p.scratch = append(append(p.scratch[:0], '@'), a.name...)
	added := p.add(p.respell(p.scratch))
	added.start, added.end, added.isAttribute, added.worded = a.start, a.end, true, true
	added.plain = !slices.ContainsFunc(value, func(c byte) bool { return c == '&' || c < ' ' })
	var err error
	if added.again {
		err = errors.New("not XML: the attribute is there twice")
	} else if !added.plain {
		p.scratch, err = appendText(p.scratch[:0], value, inAttribute)
	}
	if err != nil {
		p.note(len(p.parts)-1, a.start, err)
	}
}

// note keeps the record's first flaw, which is in that part and at that offset.
func (p *parser) note(index, at int, err error) {
	if p.flaw == nil {
		p.flaw = &nested.Fault{At: at, Err: fmt.Errorf("field %.200q: %w", p.parts[index].node.Path(), err)}
	}
}

// partAt returns the index of the innermost part whose content has that offset.
func (p *parser) partAt(at int) int {
	for index, part := range slices.Backward(p.parts) {
		if part.start <= at && at < part.end {
			return index
		}
	}
	return 0
}
