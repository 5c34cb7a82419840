package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// field is where a value stands in the text, less its quotes.
type field struct {
	start, end int32
	quoted     bool
	// doubled means that the value has quotes in it, each written twice.
	doubled bool
}

// flaw is what keeps a record from being split.
type flaw uint8

const (
	flawless flaw = iota
	bareQuote
	strayLineEnd
	neverClosed
	textAfterQuote
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// specials marks the bytes of word that may be the delimiter, which is in every
// byte of delimiters, a quote, CR or LF. Other control characters are marked too,
// and so may bytes above the lowest marked one be.
func specials(word, delimiters uint64) uint64 {
	return ((word ^ delimiters - lowBits) | (word ^ quote*lowBits - lowBits) | (word - ('\r'+1)*lowBits)) &^ word & highBits
}

func isSpecial(c, delimiter byte) bool {
	return c == delimiter || c == quote || c == '\n' || c == '\r'
}

// split fills fields with those of the record at text[at], and returns how many
// it has, which may be more than fit, and where the next record starts. After a
// flaw, it returns the number and the start of the field that has it.
func (d *dialect) split(text []byte, at int, fields []field) (count, next int, _ flaw) {
	delimiter := d.Delimiter
	delimiters := uint64(delimiter) * lowBits
	for {
		start := at
		var f field
		if at < len(text) && text[at] == quote {
			if at, f.doubled = closeQuote(text, at+1); at < 0 {
				return count, start, neverClosed
			}
			f.start, f.end, f.quoted = int32(start+1), int32(at-1), true
		} else {
			for at < len(text) {
				if at+8 <= len(text) {
					marks := specials(binary.LittleEndian.Uint64(text[at:at+8]), delimiters)
					if marks == 0 {
						at += 8
						continue
					}
					at += bits.TrailingZeros64(marks) >> 3
				}
				if isSpecial(text[at], delimiter) {
					break
				}
				at++
			}
			f.start, f.end = int32(start), int32(at)
		}
		if count < len(fields) {
			fields[count] = f
		}
		if at < len(text) && text[at] == delimiter {
			if at++; d.Padded && at < len(text) && text[at] == ' ' {
				at++
			}
			count++
			continue
		}
		switch next, ok := d.skipLineEnd(text, at); {
		case ok:
			return count + 1, next, flawless
		case f.quoted:
			return count, start, textAfterQuote
		case text[at] == quote:
			return count, start, bareQuote
		}
		return count, start, strayLineEnd
	}
}

// appendUndoubled appends a quoted value with its quotes written once.
func appendUndoubled(dst, value []byte) []byte {
	for {
		n := bytes.IndexByte(value, quote)
		if n < 0 {
			return append(dst, value...)
		}
		dst, value = append(dst, value[:n+1]...), value[n+2:]
	}
}
