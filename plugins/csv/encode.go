package csv

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/core/record"
)

const (
	// formulaStarts are the characters by which a spreadsheet knows a formula.
	formulaStarts = "=+-@\t\r\n"
	// sampleRows is how many rows are written before the size of all is estimated.
	sampleRows = 16
)

// appendRows appends those columns of the batch as UTF-8 text.
func (w *writer) appendRows(dst []byte, batch record.Batch, first, end int, columns []outColumn) []byte {
	rows, start, delimiter, crlf := end-first, len(dst), w.delimiter, w.config.LineEnd == "crlf"
	for row := first; row < end; row++ {
		if row-first == sampleRows {
			// Room for rows like the first, within reason, spares growing by steps.
			dst = slices.Grow(dst, min((len(dst)-start)/sampleRows*(rows+rows/8-sampleRows), 4<<20))
		}
		for i := range columns {
			c := &columns[i]
			value, present := batch[c.index].At(row)
			if c.bare {
				dst = append(dst, value...)
			} else if present {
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
	// Empty text is quoted, to tell it from NULL.
	if value != "" && !hasSpecial(bytesOf(value), delimiter) {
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

// bytesOf views text, for reading only.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
