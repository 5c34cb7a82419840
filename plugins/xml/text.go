package xml

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/plugins/internal/nested"
)

// setting is where text stands, which says what is special in it.
type setting uint8

const (
	inElement setting = iota
	inAttribute
	inCDATA
)

// appendText appends text as XML reads it: with references replaced, LF for each
// line end, and in an attribute a space for each line end and tab.
func appendText(dst, text []byte, where setting) ([]byte, error) {
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '&' && where != inCDATA:
			r, size, err := readReference(text[at:])
			if err != nil {
				return dst, err
			}
			dst, at = utf8.AppendRune(dst, r), at+size-1
		case c == '\r' && at+1 < len(text) && text[at+1] == '\n':
		case c < ' ' && where == inAttribute:
			dst = append(dst, ' ')
		case c == '\r':
			dst = append(dst, '\n')
		default:
			dst = append(dst, c)
		}
	}
	return dst, nil
}

func readReference(text []byte) (r rune, size int, _ error) {
	end := bytes.IndexByte(text, ';')
	name := text[1:max(end, 1)]
	for i, known := range [...]string{"amp", "lt", "gt", "quot", "apos"} {
		if string(name) == known {
			return rune(`&<>"'`[i]), end + 1, nil
		}
	}
	digits, numeric := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if hasPrefix(digits, "x") {
		digits, base = digits[1:], 16
	}
	switch n, err := strconv.ParseUint(string(digits), base, 21); {
	case numeric && err == nil && isCharacter(rune(n)):
		return rune(n), end + 1, nil
	case numeric:
		return 0, 0, fmt.Errorf("&%.20s; is no character that XML allows", name)
	case end > 1 && endOfName(text, 1) == end:
		return 0, 0, fmt.Errorf("the entity &%.50s; is not one of XML's five, and a DTD is never read; write the character itself", name)
	}
	return 0, 0, fmt.Errorf("not XML: %s is no reference; write an & in text as &amp;", nested.Excerpt(text))
}

// appendContent appends the text that an element holds itself, from its start tag's
// end up to its end tag, and reports whether it holds elements too.
func appendContent(dst, content []byte) (_ []byte, elements bool, err error) {
	for at, depth := 0, 0; at < len(content) && err == nil; {
		next := nextMarkup(content, at)
		if depth == 0 {
			dst, err = appendText(dst, content[at:next], inElement)
		}
		if next == len(content) || err != nil {
			break
		}
		var m markup
		switch m, err = readMarkup(content, next, nil); {
		case err != nil:
		case m.kind == cdata && depth == 0:
			dst, err = appendText(dst, content[next+len(cdataOpen):m.end-len(cdataClose)], inCDATA)
		case m.kind == startTag:
			depth++
		case m.kind == endTag:
			depth--
		}
		at, elements = m.end, elements || m.name != nil
	}
	return dst, elements, err
}

func isCharacter(r rune) bool {
	return r >= ' ' && utf8.ValidRune(r) && r != 0xFFFE && r != 0xFFFF || r == '\t' || r == '\n' || r == '\r'
}

var errEncoding = errors.New("has bytes that are not UTF-8; mend them, or set `encoding`")

// checkCharacters returns the first that XML does not allow, with its offset.
func checkCharacters(text []byte) (int, error) {
	const spaces, highBits = 0x2020202020202020, 0x8080808080808080
	for at := 0; at < len(text); {
		if at+8 <= len(text) {
			if word := binary.LittleEndian.Uint64(text[at:]); (word-spaces|word)&highBits == 0 {
				at += 8
				continue
			}
		}
		for stop := min(at+8, len(text)); at < stop; {
			if c := text[at]; c-' ' < utf8.RuneSelf-' ' || c == '\n' {
				at++
				continue
			}
			r, size := utf8.DecodeRune(text[at:])
			if r == utf8.RuneError && size == 1 {
				return at, errEncoding
			} else if !isCharacter(r) {
				return at, fmt.Errorf("has the character %U, which XML does not allow", r)
			}
			at += size
		}
	}
	return 0, nil
}

// The characters of a name without a prefix, in XML 1.0.
const (
	nameStart = `A-Z_a-z\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{2FF}\x{370}-\x{37D}\x{37F}-\x{1FFF}\x{200C}\x{200D}\x{2070}-\x{218F}` +
		`\x{2C00}-\x{2FEF}\x{3001}-\x{D7FF}\x{F900}-\x{FDCF}\x{FDF0}-\x{FFFC}\x{10000}-\x{EFFFF}`
	nameRest = nameStart + `\-.0-9\x{B7}\x{300}-\x{36F}\x{203F}\x{2040}`
)

var (
	namePattern = regexp.MustCompile(`^[` + nameStart + `][` + nameRest + `]*$`)
	declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']*)["']`)
)

func isName(text string) bool {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf || r == ':' }) {
		return namePattern.MatchString(text)
	}
	return text != "" && endOfName(nested.Bytes(text), 0) == len(text)
}

// declaredEncoding implements textfile.Input.Declared.
func declaredEncoding(start []byte) string {
	switch {
	case hasPrefix(start, "<\x00"):
		return "utf-16le"
	case hasPrefix(start, "\x00<"):
		return "utf-16be"
	}
	// A declaration that reads as ASCII is not UTF-16, whatever it says.
	if match := declaration.FindSubmatch(start); match != nil && !strings.HasPrefix(strings.ToLower(string(match[1])), "utf-16") {
		return string(match[1])
	}
	return ""
}
