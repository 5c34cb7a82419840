package nested

import (
	"bytes"
	"strconv"
	"unsafe"
)

// IsSpace reports whether c is white space, which is the same in JSON and XML.
func IsSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// SkipSpace returns the offset of the first byte from at on that is not white space.
func SkipSpace(text []byte, at int) int {
	for at < len(text) && IsSpace(text[at]) {
		at++
	}
	return at
}

// EqualBytes sets the high bit of each byte of word that is c, and no other bit.
func EqualBytes(word uint64, c byte) uint64 {
	const eachByte, lowBits = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	word ^= uint64(c) * eachByte
	return ^(word&lowBits + lowBits | word | lowBits)
}

// Excerpt quotes the start of text for a message.
func Excerpt(text []byte) string {
	line, _, _ := bytes.Cut(text[:min(len(text), 30)], []byte("\n"))
	return strconv.Quote(string(line))
}

// Bytes views text, for reading only.
func Bytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
