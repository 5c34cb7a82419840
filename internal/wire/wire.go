// Package wire is msgpack with a guard: every value that Millrace stores or
// sends passes through here.
package wire

import (
	"errors"
	"fmt"

	"github.com/tinylib/msgp/msgp"
	"github.com/vmihailenco/msgpack/v5"
)

// Marshal encodes v.
func Marshal(v any) ([]byte, error) {
	data, err := msgpack.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("encode %T: %w", v, err)
	}
	return data, nil
}

// Unmarshal decodes exactly one value into v, which keeps no reference to data.
//
// The decoder trusts declared lengths and nests without bound, so data is
// walked first: a few forged bytes must not allocate gigabytes.
func Unmarshal(data []byte, v any) error {
	rest, err := msgp.Skip(data)
	if err == nil && len(rest) > 0 {
		err = errors.New("bytes after the value")
	}
	if err == nil {
		err = decode(data, v)
	}
	if err != nil {
		return fmt.Errorf("decode %T: %w", v, err)
	}
	return nil
}

// decode turns a panic into an error: the decoder is not proof against every input.
func decode(data []byte, v any) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%v", value)
		}
	}()
	return msgpack.Unmarshal(data, v)
}
