package csv

import (
	"bytes"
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

// split fills fields with those of the record at text[at], and returns how many
// it has, which may be more than fit, and where the next record starts. After a
// flaw, it returns the number and the start of the field that has it. text is
// less than 2 GiB.
func (d *dialect) split(text []byte, at int, fields []field) (count, next int, _ flaw) {
	for {
		end := at
		if at < len(text) && text[at] != quote {
			var simple int
			simple, at, end = d.splitSimple(text, at, fields[min(count, len(fields)):])
			count += simple
		}
		f := field{start: int32(at), end: int32(end)}
		if end == at && end < len(text) && text[end] == quote {
			if end, f.doubled = closeQuote(text, at+1); end < 0 {
				return count, at, neverClosed
			}
			f.start, f.end, f.quoted = int32(at+1), int32(end-1), true
		}
		if count < len(fields) {
			fields[count] = f
		}
		if end == len(text) || text[end] != d.Delimiter {
			if next, ended := d.skipLineEnd(text, end); ended {
				return count + 1, next, flawless
			}
			return count, at, flawAt(text[end], f)
		}
		if at, count = end+1, count+1; d.Padded && at < len(text) && text[at] == ' ' {
			at++
		}
	}
}

// splitSimple fills fields from text[at] on, as long as they are unquoted and
// end in a lone delimiter. It returns how many there were, the start of the
// next, and the first special byte from there on, or len(text).
func (d *dialect) splitSimple(text []byte, at int, fields []field) (count, start, special int) {
	delimiter := d.Delimiter
	if d.Padded {
		fields = nil
	}
	for window := at; ; window += windowBytes {
		for mask := specialMask(text[window:], delimiter); mask != 0; mask &= mask - 1 {
			end := window + bits.TrailingZeros64(mask)
			if end >= len(text) || text[end] != delimiter || count >= len(fields) {
				return count, at, end
			}
			fields[count] = field{start: int32(at), end: int32(end)}
			at, count = end+1, count+1
		}
	}
}

func flawAt(c byte, f field) flaw {
	switch {
	case f.quoted:
		return textAfterQuote
	case c == quote:
		return bareQuote
	}
	return strayLineEnd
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
