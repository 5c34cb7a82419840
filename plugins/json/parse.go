package json

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/nested"
)

// errSyntax is all that the parser says of a malformed record. [check] says the rest.
var errSyntax = errors.New("not JSON")

// asWritten makes jsontext drop the space between tokens, and change nothing else.
var asWritten = jsontext.PreserveRawStrings(true)

// parser hands the values of records to a builder.
type parser struct {
	*nested.Builder
	// text is the chunk up to the end of the record.
	text    []byte
	scratch []byte
	skimmer skimmer
}

func (g *grammar) Parser(b *nested.Builder) func(start, end int) error {
	p, wellEncoded := &parser{Builder: b}, utf8.Valid(b.Raw)
	return func(start, end int) error {
		text, err := b.Raw[start:end], errSyntax
		if wellEncoded || utf8.Valid(text) {
			if err = p.record(start, end); err == nil {
				return nil
			}
		}
		if at, malformed := check(text); malformed != nil {
			at = min(at, len(text)-1)
			return &nested.Fault{At: start + at, Err: malformed, Fatal: g.Form != formLines && !surelyEnds(text)}
		}
		return err
	}
}

func (p *parser) record(start, end int) error {
	if p.text = p.Raw[:end]; p.text[start] != '{' {
		return fmt.Errorf("the record %s is not an object", nested.Excerpt(p.text[start:]))
	}
	next, err := p.members(p.Root, start)
	if err == nil && nested.SkipSpace(p.text, next) < end {
		return errSyntax
	}
	return err
}

// peek returns the first byte from at on that is not white space, or 0, and its offset.
func (p *parser) peek(at int) (byte, int) {
	for ; at < len(p.text); at++ {
		if c := p.text[at]; !nested.IsSpace(c) {
			return c, at
		}
	}
	return 0, at
}

// members reads the object or array at text[at], and returns the offset after it.
func (p *parser) members(parent *nested.Node, at int) (int, error) {
	closer, visit := p.text[at]+2, p.NewVisits(1)
	c, at := p.peek(at + 1)
	if c == closer {
		return at + 1, nil
	}
	var node *nested.Node
	for index := int64(0); ; index++ {
		var name []byte
		if closer == ']' {
			name = strconv.AppendInt(p.scratch[:0], index, 10)
		} else if name, at = p.key(at); at < 0 {
			return 0, errSyntax
		}
		if node = p.Child(parent, node, name); node.Visit == visit || at == len(p.text) {
			return 0, errSyntax
		}
		node.Visit = visit
		end, err := p.value(node, at)
		if err != nil {
			return 0, err
		}
		if c, at = p.peek(end); c == closer {
			return at + 1, nil
		} else if c != ',' {
			return 0, errSyntax
		}
		_, at = p.peek(at + 1)
	}
}

// key returns the name at text[at] and the offset of its value, or -1.
func (p *parser) key(at int) ([]byte, int) {
	if at == len(p.text) || p.text[at] != '"' {
		return nil, -1
	}
	name, end, _ := p.string(at)
	if end < 0 {
		return nil, -1
	}
	c, at := p.peek(end)
	if c != ':' {
		return nil, -1
	}
	_, at = p.peek(at + 1)
	return name, at
}

// string returns the text of the string at text[at], and the offset after it or -1.
// Text that had escapes is valid until the next call.
func (p *parser) string(at int) (text []byte, end int, escaped bool) {
	if end = endOfPlain(p.text, at+1); end < len(p.text) && p.text[end] == '"' {
		return p.text[at+1 : end], end + 1, false
	}
	if end = endOfString(p.text, at); end < 0 {
		return nil, -1, true
	}
	var err error
	if p.scratch, err = jsontext.AppendUnquote(p.scratch[:0], p.text[at:end]); err != nil {
		return nil, -1, true
	}
	return p.scratch, end, true
}

// value reads the value at text[at], and returns the offset after it.
func (p *parser) value(node *nested.Node, at int) (int, error) {
	switch p.text[at] {
	case '"':
		switch text, end, escaped := p.string(at); {
		case end < 0:
			return 0, errSyntax
		case node.Kind == record.KindJSON:
			return end, p.View(node, nested.String, at, end)
		case escaped:
			return end, p.Put(node, nested.String, text)
		default:
			return end, p.View(node, nested.String, at+1, end-1)
		}
	case '{', '[':
		return p.tree(node, at)
	case 't', 'f', 'n':
		switch end := endOfWord(p.text, at); string(p.text[at:end]) {
		case "true", "false":
			return end, p.View(node, nested.Bool, at, end)
		case "null":
			return end, p.Put(node, nested.Null, nil)
		}
		return 0, errSyntax
	}
	end := endOfNumber(p.text, at)
	if end < 0 {
		return 0, errSyntax
	}
	return end, p.View(node, nested.Number, at, end)
}

// tree reads an object or an array: as one value, member by member, or both.
func (p *parser) tree(node *nested.Node, at int) (end int, err error) {
	if node.Wanted {
		if end, err = p.members(node, at); err != nil || node.Kind == "" && !p.Surveying() {
			return end, err
		}
	}
	if end = p.skimmer.skim(p.text, at); end >= 0 && !p.skimmer.spaced {
		return end, p.View(node, nested.Tree, at, end)
	} else if end >= 0 {
		p.scratch = appendCompact(p.scratch[:0], p.text[at:end])
		return end, p.Put(node, nested.Tree, p.scratch)
	}
	if end = endOfValue(p.text, at); end < 0 {
		return 0, errSyntax
	}
	if p.scratch, err = jsontext.AppendFormat(p.scratch[:0], p.text[at:end], asWritten); err != nil {
		return 0, errSyntax
	}
	return end, p.Put(node, nested.Tree, p.scratch)
}
