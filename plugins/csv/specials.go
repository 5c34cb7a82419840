package csv

import (
	"encoding/binary"
	"math/bits"
)

// The special bytes are the delimiter, the quote, CR and LF.
func isSpecial(c, delimiter byte) bool {
	return c == delimiter || c == quote || c == '\n' || c == '\r'
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// maybeSpecials marks the special bytes of word, given the delimiter in every
// byte of delimiters. It also marks low control characters, and may mark bytes
// above the lowest marked one.
func maybeSpecials(word, delimiters uint64) uint64 {
	return ((word ^ delimiters - lowBits) | (word ^ quote*lowBits - lowBits) | (word - ('\r'+1)*lowBits)) &^ word & highBits
}

// stride is how many bytes one mask covers.
const stride = 64

// portableMask has bit i set if block[i] is special.
func portableMask(block *[stride]byte, delimiter byte) uint64 {
	var mask uint64
	for i := 0; i < stride; i += 8 {
		word := binary.LittleEndian.Uint64(block[i:])
		low := word &^ highBits
		differs := func(c byte) uint64 { return low ^ uint64(c)*lowBits + (highBits - lowBits) }
		found := ^(differs(delimiter)&differs(quote)&differs('\n')&differs('\r') | word) & highBits
		mask |= (found >> 7 * 0x0102040810204080 >> 56) << i
	}
	return mask
}

// appendSpecials appends the index of each special byte in text[from:to].
// indexes must have room for as many as there are bytes, and a stride more.
func appendSpecials(indexes []int32, text []byte, from, to int, delimiter byte) []int32 {
	for ; from < to; from += stride {
		var mask uint64
		if to-from >= stride {
			mask = specialMask((*[stride]byte)(text[from:]), delimiter)
		} else {
			var last [stride]byte
			copy(last[:], text[from:to])
			mask = specialMask(&last, delimiter)
		}
		// Writing twelve at a time, wanted or not, spares a branch that no processor can predict.
		n, base := len(indexes), int32(from)
		total := n + bits.OnesCount64(mask)
		for ; n < total; n += 12 {
			out := (*[12]int32)(indexes[n : n+12])
			for i := 0; i < len(out); i += 4 {
				out[i], mask = base+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
				out[i+1], mask = base+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
				out[i+2], mask = base+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
				out[i+3], mask = base+int32(bits.TrailingZeros64(mask)), mask&(mask-1)
			}
		}
		indexes = indexes[:total]
	}
	return indexes
}
