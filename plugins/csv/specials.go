package csv

import "encoding/binary"

// The special bytes are the delimiter, the quote, CR and LF: those that end an
// unquoted value, and so those for which a value needs quotes. They are all
// ASCII, and are looked for eight at a time.

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
	lowBits  = 0x7f * eachByte
	// windowBytes is as many bytes as a mask has bits.
	windowBytes = 64
)

// specialsOf sets the high bit of each special byte of word, and no other bit.
func specialsOf(word uint64, delimiter byte) uint64 {
	// Adding lowBits carries into the high bit of each byte that differs.
	low := word & lowBits
	differs := (low ^ uint64(delimiter)*eachByte + lowBits) & (low ^ quote*eachByte + lowBits) &
		(low ^ '\n'*eachByte + lowBits) & (low ^ '\r'*eachByte + lowBits)
	return highBits &^ (differs | word)
}

// specialMask has bit i set if text[i] is special or past the end of text.
func specialMask(text []byte, delimiter byte) uint64 {
	if len(text) < windowBytes {
		var padded [windowBytes]byte
		copy(padded[:], text)
		return specialMask(padded[:], delimiter) | ^uint64(0)<<len(text)
	}
	const gather = 0x0002040810204081 // moves the high bits into the top byte
	window := (*[windowBytes]byte)(text)
	eight := func(i int) uint64 {
		return specialsOf(binary.LittleEndian.Uint64(window[i:]), delimiter) * gather >> 56 << i
	}
	return eight(0) | eight(8) | eight(16) | eight(24) | eight(32) | eight(40) | eight(48) | eight(56)
}

// hasSpecial reports whether text has a special byte.
func hasSpecial(text []byte, delimiter byte) bool {
	var word, found uint64
	if len(text) < 8 {
		for _, c := range text {
			word = word<<8 | uint64(c)
		}
	} else {
		word = binary.LittleEndian.Uint64(text[len(text)-8:])
	}
	for ; len(text) > 8; text = text[8:] {
		found |= specialsOf(binary.LittleEndian.Uint64(text), delimiter)
	}
	return found|specialsOf(word, delimiter) != 0
}
