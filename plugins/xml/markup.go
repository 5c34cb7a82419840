package xml

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"unicode"

	"github.com/millrace/millrace/plugins/internal/nested"
)

// errShort is markup whose end is not in the text.
var errShort = errors.New("not XML: a tag, comment or CDATA section is not closed")

type kind uint8

const (
	startTag kind = iota
	emptyTag
	endTag
	cdata
	doctype
	// aside is a comment or a processing instruction.
	aside
)

const cdataOpen, cdataClose = "<![CDATA[", "]]>"

// markup is what stands between a < and its >.
type markup struct {
	kind kind
	name []byte
	// end is the offset after it.
	end int
}

// attribute has the offsets of its value, inside the quotes.
type attribute struct {
	name       []byte
	start, end int
}

// nameBytes has 2 for a byte that may start a name, and 1 for one that may only follow.
var nameBytes = func() (table [256]uint8) {
	for c := range table {
		switch {
		case c >= 0x80 || c == '_' || c == ':' || unicode.IsLetter(rune(c)):
			table[c] = 2
		case c == '-' || c == '.' || unicode.IsDigit(rune(c)):
			table[c] = 1
		}
	}
	return table
}()

func endOfName(text []byte, at int) int {
	if at >= len(text) || nameBytes[text[at]] != 2 {
		return at
	}
	for at < len(text) && nameBytes[text[at]] != 0 {
		at++
	}
	return at
}

// local returns a name less its prefix.
func local(name []byte) []byte { return name[bytes.LastIndexByte(name, ':')+1:] }

func hasPrefix(text []byte, prefix string) bool { return bytes.HasPrefix(text, nested.Bytes(prefix)) }

// readMarkup reads what starts at the < at text[at], and appends a tag's attributes
// to found unless that is nil.
func readMarkup(text []byte, at int, found *[]attribute) (m markup, err error) {
	if at+1 == len(text) {
		return m, errShort
	}
	start := at + 1
	switch text[start] {
	case '!', '?':
		return readSpecial(text, at)
	case '/':
		m.kind, start = endTag, start+1
	}
	next := endOfName(text, start)
	for m.name = text[start:next]; ; {
		last := next
		switch next = nested.SkipSpace(text, next); {
		case next == len(text) || next+1 == len(text) && text[next] == '/':
			return m, errShort
		case len(m.name) == 0:
			return m, fmt.Errorf("not XML: %s is no tag; write a < in text as &lt;", nested.Excerpt(text[at:]))
		case text[next] == '>':
			m.end = next + 1
			return m, nil
		case m.kind == startTag && text[next] == '/' && text[next+1] == '>':
			m.kind, m.end = emptyTag, next+2
			return m, nil
		case m.kind == endTag || next == last:
			return m, fmt.Errorf("not XML: the tag %s is malformed", nested.Excerpt(text[at:]))
		}
		a, err := readAttribute(text, next)
		if err != nil {
			return m, err
		}
		if next = a.end + 1; found != nil {
			*found = append(*found, a)
		}
	}
}

func readAttribute(text []byte, at int) (attribute, error) {
	nameEnd := endOfName(text, at)
	equals := nested.SkipSpace(text, nameEnd)
	quote := nested.SkipSpace(text, equals+1)
	if quote >= len(text) {
		return attribute{}, errShort
	}
	if nameEnd > at && text[equals] == '=' && (text[quote] == '"' || text[quote] == '\'') {
		end := quote + 1
		for end < len(text) && text[end] != text[quote] && text[end] != '<' {
			end++
		}
		if end == len(text) {
			return attribute{}, errShort
		} else if text[end] != '<' {
			return attribute{text[at:nameEnd], quote + 1, end}, nil
		}
	}
	return attribute{}, fmt.Errorf(`not XML: expected an attribute like name="value", with no < in it, and found %s`, nested.Excerpt(text[at:]))
}

func readSpecial(text []byte, at int) (markup, error) {
	until := func(k kind, opening, closing string) (markup, error) {
		n := bytes.Index(text[at+len(opening):], nested.Bytes(closing))
		if n < 0 {
			return markup{}, errShort
		}
		return markup{kind: k, end: at + len(opening) + n + len(closing)}, nil
	}
	switch rest := text[at:]; {
	case rest[1] == '?':
		return until(aside, "<?", "?>")
	case hasPrefix(rest, "<!--"):
		return until(aside, "<!--", "-->")
	case hasPrefix(rest, cdataOpen):
		return until(cdata, cdataOpen, cdataClose)
	case hasPrefix(rest, "<!DOCTYPE"):
		return readDoctype(text, at)
	case len(rest) < len(cdataOpen):
		return markup{}, errShort
	default:
		return markup{}, fmt.Errorf("not XML: %s is no comment or CDATA section", nested.Excerpt(rest))
	}
}

// readDoctype passes over a DTD, and takes nothing from it.
func readDoctype(text []byte, at int) (markup, error) {
	for depth := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"' || c == '\'':
			n := bytes.IndexByte(text[at+1:], c)
			if n < 0 {
				return markup{}, errShort
			}
			at += 1 + n
		case hasPrefix(text[at:], "<!--") || hasPrefix(text[at:], "<?"):
			m, err := readSpecial(text, at)
			if err != nil {
				return m, err
			}
			at = m.end - 1
		case c == '<':
			depth++
		case c == '>':
			if depth--; depth == 0 {
				return markup{kind: doctype, end: at + 1}, nil
			}
		}
	}
	return markup{}, errShort
}

// endOfElement returns the offset after the element that tag starts. It reads only
// the tags of that name and what could hide one. An error is at the offset returned.
func endOfElement(text []byte, tag markup) (int, error) {
	at := tag.end
	for depth := 1; tag.kind == startTag && depth > 0; {
		if at = nextSuspect(text, at, tag.name[0]); at == len(text) {
			return at, errShort
		}
		name := bytes.TrimPrefix(text[at+1:], []byte("/"))
		if !bytes.HasPrefix(name, tag.name) && !hasPrefix(name, "!") && !hasPrefix(name, "?") {
			at++
			continue
		}
		m, err := readMarkup(text, at, nil)
		if err != nil {
			return at, err
		}
		switch at = m.end; {
		case !bytes.Equal(m.name, tag.name):
		case m.kind == startTag:
			depth++
		case m.kind == endTag:
			depth--
		}
	}
	return at, nil
}

// nextSuspect returns the offset of the next < that may start a comment, a CDATA
// section, an instruction or a tag whose name has that initial, or else len(text).
func nextSuspect(text []byte, at int, initial byte) int {
	for ; at+10 <= len(text); at += 8 {
		window := text[at : at+10]
		first, second, third := binary.LittleEndian.Uint64(window), binary.LittleEndian.Uint64(window[1:]), binary.LittleEndian.Uint64(window[2:])
		marks := nested.EqualBytes(first, '<') & (nested.EqualBytes(second, '!') | nested.EqualBytes(second, '?') |
			nested.EqualBytes(second, initial) | nested.EqualBytes(second, '/')&nested.EqualBytes(third, initial))
		if marks != 0 {
			return at + bits.TrailingZeros64(marks)/8
		}
	}
	return nextMarkup(text, at)
}

// nextMarkup returns the offset of the next <, or else len(text).
func nextMarkup(text []byte, at int) int {
	if n := bytes.IndexByte(text[at:], '<'); n >= 0 {
		return at + n
	}
	return len(text)
}
