package spelling

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// The checks in this file are on the way of every typed value. They may say no
// to a canonical text, but never yes to another. To look at eight bytes at a
// time, they read past a text's end where its capacity allows.

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// nonDigitBytes sets the high bit of each byte of word that is not a digit.
func nonDigitBytes(word uint64) uint64 {
	word ^= '0' * lowBits
	return (word&^highBits + (0x80-10)*lowBits | word) & highBits
}

// nonDigits has bit i set if text[i] is not a digit. text has at most 64 bytes.
func nonDigits(text []byte) (mask uint64) {
	if len(text) <= 16 && cap(text) >= 16 {
		const gather = 0x0002040810204081 // moves the high bits into the top byte
		low, high := binary.LittleEndian.Uint64(text[:8]), binary.LittleEndian.Uint64(text[8:16])
		return (nonDigitBytes(low)*gather>>56 | nonDigitBytes(high)*gather>>56<<8) & (1<<(len(text)&31) - 1)
	}
	for i, c := range text {
		if !isDigit(c) {
			mask |= 1 << i
		}
	}
	return mask
}

// signWidth returns 1 after a minus, and otherwise 0.
func signWidth(first byte) (width int) {
	if first == '-' {
		width = 1
	}
	return width
}

// IsInt reports whether text is surely a canonical int.
func IsInt(text []byte) bool {
	if len(text) == 0 || len(text) > 18 {
		return false
	}
	sign := signWidth(text[0])
	return nonDigits(text) == uint64(sign) && sign < len(text) && (text[sign] != '0' || len(text) == 1)
}

// IsDecimal reports whether text is surely a canonical decimal that means, under
// m, what it says.
func (m Mark) IsDecimal(text []byte) bool {
	if len(text) == 0 || len(text) > 63 {
		return false
	}
	sign := signWidth(text[0])
	marks := nonDigits(text) ^ uint64(sign)
	point := bits.TrailingZeros64(marks | 1<<(len(text)&63))
	if point <= sign || text[sign] == '0' && (point > sign+1 || sign == 1 && len(bytes.Trim(text, "-0.")) == 0) {
		return false
	}
	places := len(text) - point - 1
	return marks == 0 || marks&(marks-1) == 0 && text[point] == '.' && places > 0 &&
		m != Comma && (m != UnknownMark || places != 3)
}

// IsDate reports whether text is surely a canonical date.
func IsDate(text []byte) bool {
	const (
		dashBytes = 0xff<<32 | 0xff<<56
		lastDays  = "\x00\x1f\x1c\x1f\x1e\x1f\x1e\x1f\x1f\x1e\x1f\x1e\x1f"
	)
	if len(text) != len("2006-01-02") {
		return false
	}
	word := binary.LittleEndian.Uint64(text)
	month, day := (text[5]-'0')*10+text[6]-'0', (text[8]-'0')*10+text[9]-'0'
	return word&dashBytes == '-'*lowBits&dashBytes && nonDigitBytes(word)&^dashBytes == 0 &&
		isDigit(text[8]) && isDigit(text[9]) && string(text[:4]) != "0000" && month <= 12 && day-1 < lastDays[month]
}
