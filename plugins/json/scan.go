package json

import (
	"encoding/binary"
	"math/bits"

	"github.com/millrace/millrace/plugins/internal/nested"
)

// The functions in this file look at eight bytes at a time.
const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
	lowBits  = 0x7f * eachByte
)

// hasBracket reports whether word has a bracket, a brace, a backslash or a bar.
func hasBracket(word uint64) bool {
	low := word&lowBits | 0x20*eachByte // which makes [\] into {|}
	return (low+(0x80-'{')*eachByte)&^(low+(0x80-'~')*eachByte)&^word&highBits != 0
}

// endOfPlain returns the offset of the first quote, backslash or control character
// from at on, or the length of text.
func endOfPlain(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		// A borrow can only mark bytes after one that is marked rightly.
		marks := (word - 0x20*eachByte) | (word ^ '"'*eachByte - eachByte) | (word ^ '\\'*eachByte - eachByte)
		if marks &= highBits &^ word; marks != 0 {
			return at + bits.TrailingZeros64(marks)/8
		}
	}
	for at < len(text) && text[at] != '"' && text[at] != '\\' && text[at] >= ' ' {
		at++
	}
	return at
}

// endOfString returns the offset after the string that opens at text[at], or -1.
func endOfString(text []byte, at int) int {
	for at++; ; at++ {
		switch at = endOfPlain(text, at); {
		case at >= len(text):
			return -1
		case text[at] == '"':
			return at + 1
		case text[at] == '\\':
			at++
		}
	}
}

// endOfValue returns the offset after the value that starts at text[at], or -1. It
// counts brackets outside strings, and checks nothing.
func endOfValue(text []byte, at int) int {
	if text[at] == '"' {
		return endOfString(text, at)
	} else if text[at] != '{' && text[at] != '[' {
		return endOfWord(text, at)
	}
	depth, quotes := 1, 0
	for at++; at < len(text); {
		for ; at+8 <= len(text); at += 8 {
			word := binary.LittleEndian.Uint64(text[at:])
			if hasBracket(word) {
				break
			}
			quotes += bits.OnesCount64(nested.EqualBytes(word, '"'))
		}
		for stop := min(at+8, len(text)); at < stop; at++ {
			switch c := text[at]; {
			case c == '"':
				quotes++
			case quotes&1 == 1:
				if c == '\\' {
					at++
				}
			case c|0x20 == '{':
				depth++
			case c|0x20 == '}':
				if depth--; depth == 0 {
					return at + 1
				}
			}
		}
	}
	return -1
}

// endOfWord returns the offset after what should be a number, true, false or null.
func endOfWord(text []byte, at int) int {
	for at < len(text) && text[at] != ',' && text[at]|0x20 != '}' && !nested.IsSpace(text[at]) {
		at++
	}
	return at
}

// endOfNumber returns the offset after the number at text[at], or -1 if there is none.
func endOfNumber(text []byte, at int) int {
	if text[at] == '-' {
		at++
	}
	end := endOfDigits(text, at)
	if end < 0 || text[at] == '0' && end > at+1 {
		return -1
	}
	if end < len(text) && text[end] == '.' {
		end = endOfDigits(text, end+1)
	}
	if end < 0 || end == len(text) || text[end]|0x20 != 'e' {
		return end
	}
	if end++; end < len(text) && (text[end] == '+' || text[end] == '-') {
		end++
	}
	return endOfDigits(text, end)
}

func endOfDigits(text []byte, start int) int {
	at := start
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return -1
	}
	return at
}
