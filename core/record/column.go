package record

import (
	"slices"
	"unsafe"
)

// Column is the values of one field, each text or NULL.
//
// A column is built by appending and is immutable once it is in a batch, so
// batches share columns freely and the text it returns stays valid for ever.
// The values are pointer-free ranges, which cost the garbage collector nothing.
type Column struct {
	source []byte // borrowed bytes that views refer to
	own    []byte // appended values; their ranges continue where source ends
	spans  []span
}

type span struct{ start, end uint32 }

// null is the span of NULL. No value ends before it starts.
var null = span{start: 1}

// NewColumn returns an empty column with room for so many values and bytes.
func NewColumn(values, bytes int) Column {
	return Column{spans: make([]span, 0, values), own: make([]byte, 0, bytes)}
}

// NewViewColumn returns an empty column whose values may be views into source,
// which must never change again.
func NewViewColumn(source []byte, values int) Column {
	return Column{source: source, spans: make([]span, 0, values)}
}

// AppendView appends source[start:end] without copying it.
func (c *Column) AppendView(start, end int) {
	c.spans = append(c.spans, span{uint32(start), uint32(end)})
}

// Append appends a copy of text.
func (c *Column) Append(text string) { c.AppendBuilt(append(c.own, text...)) }

// AppendNull appends NULL.
func (c *Column) AppendNull() { c.spans = append(c.spans, null) }

func (c *Column) appendFrom(from *Column, row int) {
	if text, ok := from.At(row); ok {
		c.Append(text)
	} else {
		c.AppendNull()
	}
}

// Buffer and AppendBuilt let a value be formatted in place:
//
//	c.AppendBuilt(strconv.AppendInt(c.Buffer(), n, 10))
func (c *Column) Buffer() []byte { return c.own }

// AppendBuilt appends what was added to the slice from [Column.Buffer].
func (c *Column) AppendBuilt(buffer []byte) {
	c.spans = append(c.spans, span{uint32(len(c.source) + len(c.own)), uint32(len(c.source) + len(buffer))})
	c.own = buffer
}

// Truncate drops the values from index n on, while the column is being built.
func (c *Column) Truncate(n int) { c.spans = c.spans[:n] }

// Len returns the number of values.
func (c *Column) Len() int { return len(c.spans) }

// At returns value i, and false if it is NULL.
func (c *Column) At(i int) (string, bool) {
	s := c.spans[i]
	if s.end <= s.start {
		return "", s != null
	}
	var b []byte
	if n := uint32(len(c.source)); s.start < n {
		b = c.source[s.start:s.end]
	} else {
		b = c.own[s.start-n : s.end-n]
	}
	return unsafe.String(unsafe.SliceData(b), len(b)), true
}

// from returns the bytes from the start of a value to the end of those that hold it.
func (c *Column) from(start uint32) []byte {
	if n := uint32(len(c.source)); start >= n {
		return c.own[start-n:]
	}
	return c.source[start:]
}

// Size returns the bytes of all values together.
func (c *Column) Size() int {
	size := 0
	for _, s := range c.spans {
		size += max(int(s.end)-int(s.start), 0)
	}
	return size
}

// Select returns the values at rows, in that order, without copying their text.
func (c *Column) Select(rows []int32) Column {
	spans := make([]span, len(rows))
	for i, row := range rows {
		spans[i] = c.spans[row]
	}
	return c.withSpans(spans)
}

// Shares reports whether c was made from other by [Column.Select] of rows, or
// is other if rows is nil. Equal text in another place does not count.
func (c *Column) Shares(other *Column, rows []int32) bool {
	same := func(a, b []byte) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
	switch {
	case !same(c.source, other.source) || !same(c.own, other.own):
		return false
	case rows == nil:
		return slices.Equal(c.spans, other.spans)
	}
	return slices.EqualFunc(c.spans, rows, func(s span, row int32) bool {
		return uint(row) < uint(len(other.spans)) && s == other.spans[row]
	})
}

func (c *Column) withSpans(spans []span) Column {
	return Column{source: c.source, own: slices.Clip(c.own), spans: spans}
}
