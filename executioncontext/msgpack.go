package executioncontext

import (
	"fmt"
	"math"

	"github.com/tinylib/msgp/msgp"
)

// MarshalMsgpack encodes c as a plain msgpack map with sorted keys, so equal
// contexts have equal bytes.
func (c Context) MarshalMsgpack() ([]byte, error) { return c.appendMsgpack(nil), nil }

func (c Context) appendMsgpack(b []byte) []byte {
	b = msgp.AppendMapHeader(b, uint32(len(c.values)))
	for _, key := range c.Keys() {
		b = msgp.AppendString(b, key)
		switch v := c.values[key].(type) {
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
	return b
}

// UnmarshalMsgpack decodes a map from any msgpack library: integers of every
// width become int64.
func (c *Context) UnmarshalMsgpack(b []byte) error {
	if len(b) == 0 || msgp.IsNil(b) {
		*c = Context{}
		return nil
	}
	n, b, err := msgp.ReadMapHeaderBytes(b)
	if err != nil {
		return fmt.Errorf("execution context: %w", err)
	}
	values := map[string]any{}
	for range n {
		var key string
		if key, b, err = msgp.ReadStringBytes(b); err != nil {
			return fmt.Errorf("execution context: %w", err)
		}
		if values[key], b, err = readValue(b); err != nil {
			return fmt.Errorf("execution context: key %q: %w", key, err)
		}
	}
	*c = Context{values}
	return nil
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
