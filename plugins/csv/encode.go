package csv

import (
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/core/record"
)

const (
	// formulaStarts are the characters by which a spreadsheet knows a formula.
	formulaStarts = "=+-@\t\r\n"
	// shortValue is the longest value that is copied without a call.
	shortValue = 32
	sampleRows = 16
)

func (w *writer) appendRows(dst []byte, batch record.Batch, columns []outColumn) []byte {
	rows, start, delimiter, crlf := batch.Len(), len(dst), w.delimiter, w.config.LineEnd == "crlf"
	delimiters := uint64(delimiter) * lowBits
	for row := range rows {
		if row == sampleRows {
			// Room for rows like the first, within reason, spares growing by steps.
			dst = slices.Grow(dst, min((len(dst)-start)/sampleRows*(rows+rows/8-sampleRows), 4<<20))
		}
		for i := range columns {
			c := &columns[i]
			value, present := batch[c.index].At(row)
			if n, end := len(value), len(dst); uint(n-1) < shortValue && cap(dst)-end > shortValue && !c.guarded {
				// The value is copied and checked in overlapping pieces, and
				// kept unless one of them may need quotes.
				from, to := bytesOf(value), (*[shortValue + 1]byte)(dst[end:end+shortValue+1])
				var marks uint64
				switch {
				case n >= 8:
					first, last := binary.LittleEndian.Uint64(from), binary.LittleEndian.Uint64(from[n-8:])
					binary.LittleEndian.PutUint64(to[:], first)
					binary.LittleEndian.PutUint64(to[n-8:], last)
					if !c.bare || n > 16 {
						a, b := min(8, n-8), min(16, n-8)
						second, third := binary.LittleEndian.Uint64(from[a:]), binary.LittleEndian.Uint64(from[b:])
						binary.LittleEndian.PutUint64(to[a:], second)
						binary.LittleEndian.PutUint64(to[b:], third)
						marks = maybeSpecials(first, delimiters) | maybeSpecials(second, delimiters) |
							maybeSpecials(third, delimiters) | maybeSpecials(last, delimiters)
					}
				case n >= 4:
					first, last := binary.LittleEndian.Uint32(from), binary.LittleEndian.Uint32(from[n-4:])
					binary.LittleEndian.PutUint32(to[:], first)
					binary.LittleEndian.PutUint32(to[n-4:], last)
					marks = maybeSpecials(uint64(first)|uint64(last)<<32, delimiters)
				default:
					to[0], to[n/2], to[n-1] = from[0], from[n/2], from[n-1]
					marks = maybeSpecials(uint64(from[0])|uint64(from[n/2])<<8|uint64(from[n-1])<<16, delimiters) << 40
				}
				if marks == 0 {
					to[n], dst = delimiter, dst[:end+n+1]
					continue
				}
			}
			if present {
				dst = c.appendValue(dst, value, delimiter)
			}
			dst = append(dst, delimiter)
		}
		if dst = dst[:len(dst)-1]; crlf {
			dst = append(dst, '\r')
		}
		dst = append(dst, '\n')
	}
	return dst
}

func (c *outColumn) appendValue(dst []byte, value string, delimiter byte) []byte {
	if c.guarded && isFormula(value) {
		value = "'" + value
	}
	if !needsQuotes(value, delimiter) {
		return append(dst, value...)
	}
	dst = append(dst, quote)
	for {
		n := strings.IndexByte(value, quote)
		if n < 0 {
			return append(append(dst, value...), quote)
		}
		dst, value = append(append(dst, value[:n+1]...), quote), value[n+1:]
	}
}

func isFormula(value string) bool {
	value = strings.TrimLeft(value, " ")
	return value != "" && strings.IndexByte(formulaStarts, value[0]) >= 0
}

func needsQuotes(value string, delimiter byte) bool {
	text := bytesOf(value)
	for ; len(text) >= stride; text = text[stride:] {
		if specialMask((*[stride]byte)(text), delimiter) != 0 {
			return true
		}
	}
	var last [stride]byte
	copy(last[:], text)
	return value == "" || specialMask(&last, delimiter) != 0
}

// bytesOf views text, for reading only.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
