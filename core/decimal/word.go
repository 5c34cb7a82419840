package decimal

import (
	"encoding/binary"
	"math/bits"
)

// Most amounts have at most eight digits, which are handled here as the bytes
// of one word, with the first digit in the lowest. A loop over the digits would
// mispredict a branch whenever the length changes.

const (
	eachByte  = 0x0101010101010101
	zeroChars = '0' * eachByte
	highBits  = 0x80 * eachByte
)

func load4(s string) uint64 { return uint64(binary.LittleEndian.Uint32([]byte(s[:4]))) }

// parseWord reads 4 to 8 bytes that are digits, with at most one point.
func parseWord(text string) (coefficient int64, places int, ok bool) {
	// Two loads that may overlap put the digits' values at the word's end.
	word := (load4(text)^zeroChars>>32)<<((8-len(text))*8&63) | (load4(text[len(text)-4:])^zeroChars>>32)<<32
	if others := (word + (0x80-10)*eachByte | word) & highBits; others != 0 {
		point := bits.TrailingZeros64(others) &^ 7
		if others&(others-1) != 0 || byte(word>>point) != '.'^'0' {
			return 0, 0, false
		}
		before := uint64(1)<<point - 1
		word, places = word&before<<8|word&(^before<<8), 7-point/8
	}
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10_000<<32 + 1) >> 32), places, true
}

// digitsOf returns the values of the eight digits of n, which is below 1e8.
func digitsOf(n uint64) uint64 {
	fours := n/10_000 | n%10_000<<32
	high := fours * 10_486 >> 20 & 0x0000007f0000007f // each divided by 100
	twos := high | (fours-high*100)<<16
	high = twos * 103 >> 10 & 0x000f000f000f000f // each divided by 10
	return high | (twos-high*10)<<8
}

// appendWord appends a coefficient below 1e7, and at most 6 places.
func appendWord(b []byte, coefficient int64, places int) []byte {
	word := digitsOf(magnitude(coefficient))
	size := max(8-bits.TrailingZeros64(word)/8, places+1)
	if word |= zeroChars; places > 0 {
		point := (7 - places) * 8 & 63
		before := uint64(1)<<point - 1
		word = word>>8&before | '.'<<point | word&(^before<<8)
		size++
	}
	// The sign is always written, and kept only if it is needed.
	start := len(b) + int(uint64(coefficient)>>63)
	b = binary.LittleEndian.AppendUint64(append(b, '-')[:start], word>>((8-size)*8&63))
	return b[:start+size]
}
