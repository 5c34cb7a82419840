package json

import (
	"bytes"
	"slices"

	"github.com/millrace/millrace/plugins/internal/nested"
)

// skimmer is the quick way to check an ordinary value in UTF-8 text. It gives up on
// all that is malformed, and on what is rare: jsontext then decides.
type skimmer struct {
	text []byte
	// spaced means that there was white space between tokens.
	spaced bool
	// keys holds the start and end of each key of the open objects.
	keys [48][2]int32
}

// maxSkimDepth is how deep a skimmer goes.
const maxSkimDepth = 32

// skim returns the offset after the value at text[at], or -1 to give up.
func (s *skimmer) skim(text []byte, at int) int {
	s.text, s.spaced = text, false
	return s.value(at, 0, 0)
}

// peek returns the first byte from at on that is not white space, or 0, and its offset.
func (s *skimmer) peek(at int) (byte, int) {
	for ; at < len(s.text); at++ {
		if c := s.text[at]; !nested.IsSpace(c) {
			return c, at
		}
		s.spaced = true
	}
	return 0, at
}

func (s *skimmer) value(at, depth, keys int) int {
	switch c, at := s.peek(at); c {
	case 0:
		return -1
	case '"':
		return s.string(at)
	case '{', '[':
		return s.members(at, depth, keys)
	case 't', 'f', 'n':
		end := endOfWord(s.text, at)
		if word := s.text[at:end]; string(word) == "true" || string(word) == "false" || string(word) == "null" {
			return end
		}
		return -1
	default:
		return endOfNumber(s.text, at)
	}
}

func (s *skimmer) string(at int) int {
	text := s.text
	for at = endOfPlain(text, at+1); at < len(text) && text[at] != '"'; at = endOfPlain(text, at+2) {
		if text[at] != '\\' || at+1 == len(text) || !isEscape(text[at+1:]) {
			return -1
		}
	}
	if at >= len(text) {
		return -1
	}
	return at + 1
}

// isEscape reports whether a backslash may precede text, and does not start a surrogate.
func isEscape(text []byte) bool {
	if text[0] != 'u' {
		return bytes.IndexByte([]byte(`"\/bfnrt`), text[0]) >= 0
	}
	return len(text) > 4 && text[1]|0x20 != 'd' && !slices.ContainsFunc(text[1:5], func(c byte) bool { return c-'0' > 9 && c|0x20-'a' > 5 })
}

func (s *skimmer) members(at, depth, outer int) int {
	closer := s.text[at] + 2
	c, at := s.peek(at + 1)
	if c == closer {
		return at + 1
	}
	for keys := outer; depth < maxSkimDepth; at++ {
		if closer == '}' {
			if at = s.key(at, outer, keys); at < 0 {
				break
			}
			keys++
		}
		if at = s.value(at, depth+1, keys); at < 0 {
			break
		}
		if c, at = s.peek(at); c == closer {
			return at + 1
		} else if c != ',' {
			break
		}
	}
	return -1
}

// key notes a key that differs from keys[first:count], and returns the offset after its colon.
func (s *skimmer) key(at, first, count int) int {
	c, at := s.peek(at)
	end := endOfPlain(s.text, at+1)
	if c != '"' || end >= len(s.text) || s.text[end] != '"' || count == len(s.keys) {
		return -1
	}
	for _, other := range s.keys[first:count] {
		if bytes.Equal(s.text[other[0]:other[1]], s.text[at:end]) {
			return -1
		}
	}
	s.keys[count] = [2]int32{int32(at), int32(end)}
	if c, at = s.peek(end + 1); c != ':' {
		return -1
	}
	return at + 1
}

// appendCompact appends well-formed JSON less the space between its tokens.
func appendCompact(dst, text []byte) []byte {
	for at := nested.SkipSpace(text, 0); at < len(text); at = nested.SkipSpace(text, at) {
		end := at + 1
		if text[at] == '"' {
			end = endOfString(text, at)
		}
		dst, at = append(dst, text[at:end]...), end
	}
	return dst
}
