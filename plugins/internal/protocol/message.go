package protocol

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/wire"
)

// A message is a small msgpack map, its header, followed by its parts: whatever
// has a value for each record. Parts bypass the reflecting decoder and its
// guard, and are read as views into the message.

type request[Args any] struct {
	Target ID   `msgpack:"target"`
	Args   Args `msgpack:"args"`
}

// Reply is a plugin's answer. Only a reader's end and a hook's error come with
// a result.
type Reply[Result any] struct {
	Result Result `msgpack:"result"`
	Error  *Error `msgpack:"error,omitempty"`
	// Notes is what the call has raised.
	Notes []recap.Note `msgpack:"notes,omitempty"`
}

// partsOf returns pointers to the parts of *body, in order.
func partsOf(body any) []any {
	if b, ok := body.(interface{ parts() []any }); ok {
		return b.parts()
	}
	return nil
}

// encode appends a message. body points into header, and loses its parts.
func encode(out []byte, header, body any) ([]byte, error) {
	var parts []any
	for _, part := range partsOf(body) {
		parts = append(parts, take(part))
	}
	head, err := wire.Marshal(header)
	if err != nil {
		return out, err
	}
	out = append(out, head...)
	for _, part := range parts {
		out = appendPart(out, part)
	}
	if len(out) > MaxMessageBytes {
		return nil, fmt.Errorf("a message of %d MiB is over the limit of %d MiB; use a smaller chunk", len(out)>>20, MaxMessageBytes>>20)
	}
	return out, nil
}

// take returns *part and clears it, which keeps it out of the header.
func take(part any) any {
	pointer := reflect.ValueOf(part).Elem()
	defer pointer.SetZero()
	return pointer.Interface()
}

func appendPart(out []byte, part any) []byte {
	switch part := part.(type) {
	case record.Batch:
		return part.AppendMsgpack(out)
	case []byte:
		return msgp.AppendBytes(out, part)
	case []int32:
		return appendArray(out, part, msgp.AppendInt32)
	default:
		return appendArray(out, part.([]string), msgp.AppendString)
	}
}

func appendArray[T any](out []byte, values []T, appendValue func([]byte, T) []byte) []byte {
	if values == nil {
		return msgp.AppendNil(out)
	}
	out = msgp.AppendArrayHeader(out, uint32(len(values)))
	for _, v := range values {
		out = appendValue(out, v)
	}
	return out
}

// decode undoes encode. Parts that are nil or left out at the end stay zero.
// The others are views into data, which must never change again.
func decode(data []byte, header, body any) error {
	rest, err := msgp.Skip(data)
	if err != nil {
		return fmt.Errorf("header: %w", err)
	}
	if err := wire.Unmarshal(data[:len(data)-len(rest)], header); err != nil {
		return err
	}
	parts := partsOf(body)
	for i, part := range parts {
		if len(rest) == 0 {
			break
		}
		if rest, err = readPart(rest, part, i == len(parts)-1); err != nil {
			return fmt.Errorf("part %d: %w", i+1, err)
		}
	}
	return nil
}

func readPart(data []byte, part any, last bool) (rest []byte, err error) {
	if msgp.IsNil(data) {
		return data[1:], nil
	}
	switch part := part.(type) {
	case *record.Batch:
		if !last { // finding a batch's end takes a pass over it
			if rest, err = msgp.Skip(data); err != nil {
				return nil, err
			}
		}
		err = part.UnmarshalMsgpack(data[:len(data)-len(rest)])
	case *[]byte:
		*part, rest, err = msgp.ReadBytesZC(data)
		*part = slices.Clip(*part)
	case *[]int32:
		*part, rest, err = readArray(data, msgp.ReadInt32Bytes)
	case *[]string:
		*part, rest, err = readArray(data, readView)
	}
	return rest, err
}

func readArray[T any](data []byte, readValue func([]byte) (T, []byte, error)) ([]T, []byte, error) {
	n, rest, err := msgp.ReadArrayHeaderBytes(data)
	if err != nil {
		return nil, nil, err
	}
	if int64(n) > int64(len(rest)) {
		return nil, nil, errors.New("an array is longer than its message")
	}
	values := make([]T, n)
	for i := range values {
		if values[i], rest, err = readValue(rest); err != nil {
			return nil, nil, err
		}
	}
	return values, rest, nil
}

func readView(data []byte) (string, []byte, error) {
	text, rest, err := msgp.ReadStringZC(data)
	return msgp.UnsafeString(text), rest, err
}
