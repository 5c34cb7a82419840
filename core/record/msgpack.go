package record

import (
	"errors"
	"fmt"

	"github.com/tinylib/msgp/msgp"
)

// MarshalMsgpack implements msgpack.Marshaler with [Batch.AppendMsgpack].
func (b Batch) MarshalMsgpack() ([]byte, error) {
	return b.AppendMsgpack(make([]byte, 0, b.Size()+len(b)*(2*b.Len()+5)+5)), nil
}

// AppendMsgpack appends b as an array of columns, each an array of strings and
// nils, which any msgpack library reads. It may overwrite the spare capacity of
// out beyond the result.
func (b Batch) AppendMsgpack(out []byte) []byte {
	out = msgp.AppendArrayHeader(out, uint32(len(b)))
	for i := range b {
		out = b[i].appendMsgpack(out)
	}
	return out
}

func (c *Column) appendMsgpack(out []byte) []byte {
	const half = (fixstrMax + 1) / 2
	out = msgp.AppendArrayHeader(out, uint32(c.Len()))
	for _, s := range c.spans {
		if s == null {
			out = msgp.AppendNil(out)
			continue
		}
		from, size, room := c.from(s.start), int(s.end-s.start), out[len(out):cap(out)]
		if size > fixstrMax || len(from) < 2*half || len(room) <= 2*half {
			out = msgp.AppendStringFromBytes(out, from[:size])
			continue
		}
		// Two moves of a fixed size cost less than a call that copies just enough.
		room[0] = fixstr | byte(size)
		*(*[half]byte)(room[1:]) = [half]byte(from)
		*(*[half]byte)(room[1+half:]) = [half]byte(from[half:])
		out = out[:len(out)+1+size]
	}
	return out
}

// Most values are short, and their one-byte header is worth handling inline.
const (
	fixstr    = 0xa0
	fixstrMax = 0x1f
)

// UnmarshalMsgpack undoes [Batch.AppendMsgpack]. The values are views into
// data, which must never change again.
func (b *Batch) UnmarshalMsgpack(data []byte) error {
	if len(data) == 0 || msgp.IsNil(data) {
		*b = nil
		return nil
	}
	columns, rest, err := readCount(data)
	if err != nil {
		return fmt.Errorf("batch: %w", err)
	}
	var batch Batch
	for i := range columns {
		var column Column
		if column, rest, err = readColumn(data, rest); err != nil {
			return fmt.Errorf("batch: column %d: %w", i+1, err)
		}
		if batch = append(batch, column); column.Len() != batch.Len() {
			return fmt.Errorf("batch: column %d has %d values, and the first has %d", i+1, column.Len(), batch.Len())
		}
	}
	*b = batch
	return nil
}

func readColumn(data, rest []byte) (Column, []byte, error) {
	values, rest, err := readCount(rest)
	if err != nil {
		return Column{}, nil, err
	}
	column := NewViewColumn(data, values)
	at := len(data) - len(rest)
	for range values {
		switch {
		case at < len(data) && data[at]&^fixstrMax == fixstr:
			start := at + 1
			if at = start + int(data[at]&fixstrMax); at > len(data) {
				return Column{}, nil, msgp.ErrShortBytes
			}
			column.AppendView(start, at)
		case msgp.IsNil(data[at:]):
			column.AppendNull()
			at++
		default:
			text, after, err := msgp.ReadStringZC(data[at:])
			if err != nil {
				return Column{}, nil, err
			}
			at = len(data) - len(after)
			column.AppendView(at-len(text), at)
		}
	}
	return column, data[at:], nil
}

func readCount(data []byte) (int, []byte, error) {
	n, rest, err := msgp.ReadArrayHeaderBytes(data)
	if err == nil && int64(n) > int64(len(rest)) {
		err = errors.New("an array is longer than its message")
	}
	return int(n), rest, err
}
