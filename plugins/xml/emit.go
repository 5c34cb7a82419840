package xml

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/nested"
)

var (
	errRepeats  = errors.New("the element repeats; name it in `lists` to read it as a JSON array, and start over with --new")
	errElements = errors.New("it holds elements; give the column the type json, or pick one of them with `paths`")
)

// emitRecord hands the builder the values of the parts.
func (p *parser) emitRecord() error {
	for i, node := range p.shared {
		value := p.grammar.Shared[i].Value
		if node.Kind == record.KindJSON {
			value = appendQuoted(nil, value)
		}
		if err := p.Put(node, nested.String, value); err != nil {
			return err
		}
	}
	for index := 0; index < len(p.parts); {
		if err := p.emit(index); err != nil {
			return err
		}
		if part := &p.parts[index]; part.node.Wanted {
			index++
		} else {
			index = part.after
		}
	}
	return nil
}

func (p *parser) emit(index int) error {
	part := &p.parts[index]
	node := part.node
	isList := node.Kind == record.KindJSON && (node.Guessed || p.listed(part))
	switch {
	case p.Surveying() && (part.again || p.listed(part)):
		return p.Put(node, nested.Repeated, nil)
	case part.again && isList && !node.Wanted:
		return nil // it went with the first
	case part.again && (node.Kind != "" || node.Wanted):
		return p.fail(index, errRepeats)
	case isList:
		p.json = p.appendList(p.json[:0], index)
		return p.Put(node, nested.Tree, p.json)
	case part.isNil:
		return p.Put(node, nested.Null, nil)
	case node.Kind == record.KindJSON:
		p.json = p.appendValue(p.json[:0], index)
		return p.Put(node, nested.Tree, p.json)
	case part.hasElements && node.Kind != "" && !node.Wanted:
		return p.fail(index, errElements)
	case part.plain && part.worded:
		return p.View(node, nested.String, part.start, part.end)
	}
	text := p.textOf(part)
	switch {
	case nested.SkipSpace(text, 0) < len(text):
		return p.Put(node, nested.String, text)
	case part.hasElements || p.Surveying() && (index == 0 || part.after > index+1):
		return p.Put(node, nested.Parent, nil)
	}
	return p.Put(node, nested.Empty, text)
}

func (p *parser) fail(index int, err error) error {
	p.note(index, p.parts[index].start-1, err)
	return p.flaw
}

func (p *parser) listed(part *part) bool {
	return len(p.grammar.Lists) > 0 && slices.Contains(p.grammar.Lists, nested.Local(part.node.Name))
}

// textOf returns a part's own text, which is valid until the next call. The white
// space between elements is none.
func (p *parser) textOf(part *part) []byte {
	// Reading the record has found any error.
	switch content := p.Raw[part.start:part.end]; {
	case part.plain:
		return content
	case part.hasElements && !part.worded:
		return nil
	case part.isAttribute:
		p.scratch, _ = appendText(p.scratch[:0], content, inAttribute)
	default:
		p.scratch, _, _ = appendContent(p.scratch[:0], content)
	}
	return p.scratch
}

// appendList appends a part and its later twins as a JSON array.
func (p *parser) appendList(dst []byte, index int) []byte {
	dst = p.appendValue(append(dst, '['), index)
	for index = p.parts[index].twin; index > 0; index = p.parts[index].twin {
		dst = p.appendValue(append(dst, ','), index)
	}
	return append(dst, ']')
}

// appendValue appends a part as JSON: its text, or an object if there are parts in it.
func (p *parser) appendValue(dst []byte, index int) []byte {
	part := &p.parts[index]
	switch {
	case part.after == index+1 && part.isNil:
		return append(dst, "null"...)
	case part.after == index+1:
		return appendQuoted(dst, p.textOf(part))
	}
	p.keepPrefixes(index)
	separator := byte('{')
	for i := index + 1; i < part.after; i = p.parts[i].after {
		child := &p.parts[i]
		if child.again {
			continue
		}
		key := child.node.Name
		if !child.prefixed && !child.node.Foreign {
			key = nested.Local(key)
		}
		dst, separator = append(appendQuoted(append(dst, separator), nested.Bytes(key)), ':'), ','
		if child.twin > 0 || p.listed(child) {
			dst = p.appendList(dst, i)
		} else {
			dst = p.appendValue(dst, i)
		}
	}
	if text := p.textOf(part); len(text) > 0 {
		dst = appendQuoted(append(dst, `,"`+textKey+`":`...), text)
	}
	return append(dst, '}')
}

// keepPrefixes marks the children that only their prefixes tell apart.
func (p *parser) keepPrefixes(parent int) {
	after, prefixes := p.parts[parent].after, false
	for i := parent + 1; i < after && !prefixes; i = p.parts[i].after {
		prefixes = nested.Local(p.parts[i].node.Name) != p.parts[i].node.Name
	}
	if !prefixes {
		return
	}
	clear(p.names)
	for i := parent + 1; i < after; i = p.parts[i].after {
		name := nested.Local(p.parts[i].node.Name)
		if other, taken := p.names[name]; !taken {
			p.names[name] = i
		} else if !p.parts[i].again {
			p.parts[i].prefixed, p.parts[other].prefixed = true, true
		}
	}
}

func appendQuoted(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // its characters have been checked
	return dst
}
