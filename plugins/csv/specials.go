package csv

import (
	"encoding/binary"
	"math/bits"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// isSpecial reports whether c ends an unquoted value, and so whether a value
// that holds c needs quotes.
func isSpecial(c, delimiter byte) bool {
	return c == delimiter || c == quote || c == '\n' || c == '\r'
}

// suspects is 0 if none of the eight bytes of word is special. Otherwise its
// lowest bit is in the first byte that is special or a low control character.
func suspects(word uint64, delimiter byte) uint64 {
	return ((word ^ uint64(delimiter)*lowBits - lowBits) | (word ^ quote*lowBits - lowBits) | (word - ('\r'+1)*lowBits)) &^ word & highBits
}

// nextSpecial returns the index of the first special byte from text[at] on, or len(text).
func nextSpecial(text []byte, at int, delimiter byte) int {
	for at+8 <= len(text) {
		marks := suspects(binary.LittleEndian.Uint64(text[at:at+8]), delimiter)
		if marks == 0 {
			at += 8
			continue
		}
		if at += bits.TrailingZeros64(marks) / 8; isSpecial(text[at], delimiter) {
			return at
		}
		at++
	}
	for at < len(text) && !isSpecial(text[at], delimiter) {
		at++
	}
	return at
}
