package executioncontext

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

// MarshalMsgpack encodes c as a plain msgpack map with sorted keys, so equal
// contexts have equal bytes.
func (c Context) MarshalMsgpack() ([]byte, error) {
	if c.Empty() {
		return msgp.AppendMapHeader(nil, 0), nil
	}
	return []byte(c.packed), nil
}

func pack(values map[string]any) Context {
	if len(values) == 0 {
		return Context{}
	}
	b := msgp.AppendMapHeader(make([]byte, 0, 256), uint32(len(values)))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		b = msgp.AppendString(b, key)
		switch v := values[key].(type) {
		case string:
			b = msgp.AppendString(b, v)
		case int64:
			b = msgp.AppendInt64(b, v)
		case float64:
			b = msgp.AppendFloat64(b, v)
		case bool:
			b = msgp.AppendBool(b, v)
		case []byte:
			b = msgp.AppendBytes(b, v)
		}
	}
	return Context{string(b)}
}

// values returns a map of the caller's own.
func (c Context) values() map[string]any {
	values, _ := unpack([]byte(c.packed)) // pack has made it
	return values
}

// value returns nil if there is none.
func (c Context) value(key string) any {
	// Only a context that is empty gives an error, since pack has made the others.
	n, b, _ := msgp.ReadMapHeaderBytes([]byte(c.packed))
	for range n {
		var name []byte
		if name, b, _ = msgp.ReadStringZC(b); string(name) == key {
			value, _, _ := readValue(b)
			return value
		}
		b, _ = msgp.Skip(b)
	}
	return nil
}

// UnmarshalMsgpack decodes a map from any msgpack library: integers of every
// width become int64.
func (c *Context) UnmarshalMsgpack(b []byte) error {
	values, err := unpack(b)
	if err != nil {
		return fmt.Errorf("execution context: %w", err)
	}
	*c = pack(values)
	return nil
}

func unpack(b []byte) (map[string]any, error) {
	values := map[string]any{}
	if len(b) == 0 || msgp.IsNil(b) {
		return values, nil
	}
	n, b, err := msgp.ReadMapHeaderBytes(b)
	for ; n > 0 && err == nil; n-- {
		var key string
		if key, b, err = msgp.ReadStringBytes(b); err != nil {
			break
		}
		if values[key], b, err = readValue(b); err != nil {
			err = fmt.Errorf("key %q: %w", key, err)
		}
	}
	return values, err
}

func readValue(b []byte) (any, []byte, error) {
	switch kind := msgp.NextType(b); kind {
	case msgp.StrType:
		return msgp.ReadStringBytes(b)
	case msgp.IntType:
		return msgp.ReadInt64Bytes(b)
	case msgp.UintType:
		v, rest, err := msgp.ReadUint64Bytes(b)
		if v > math.MaxInt64 {
			err = fmt.Errorf("%d does not fit a signed 64-bit integer", v)
		}
		return int64(v), rest, err
	case msgp.Float64Type, msgp.Float32Type:
		return msgp.ReadFloat64Bytes(b)
	case msgp.BoolType:
		return msgp.ReadBoolBytes(b)
	case msgp.BinType:
		return msgp.ReadBytesBytes(b, nil)
	default:
		return nil, b, fmt.Errorf("a value of type %s is not text, a number, a boolean or bytes", kind)
	}
}
