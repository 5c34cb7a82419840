package executioncontext_test

import (
	"math"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/millrace/millrace/executioncontext"
)

func TestValuesKeepTheirTypes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, n, f := rapid.String().Draw(t, "text"), rapid.Int64().Draw(t, "n"), rapid.Float64().Draw(t, "f")
		data, err := msgpack.Marshal(executioncontext.New(executioncontext.Set("text", text), executioncontext.Set("n", n),
			executioncontext.Set("f", f), executioncontext.Set("bytes", []byte(text)), executioncontext.Set(text+"?", true)))
		var c executioncontext.Context
		if err == nil {
			err = msgpack.Unmarshal(data, &c)
		}
		bytes, hasBytes := executioncontext.Lookup[[]byte](c, "bytes")
		if err != nil || executioncontext.Get[string](c, "text") != text || executioncontext.Get[int64](c, "n") != n ||
			executioncontext.Get[float64](c, "f") != f || !hasBytes || string(bytes) != text || !executioncontext.Get[bool](c, text+"?") {
			t.Fatalf("got %v, %v", c, err)
		}
	})
}

func TestWithLeavesTheOriginal(t *testing.T) {
	one := executioncontext.New(executioncontext.Set("b", int64(1)))
	two := one.With(executioncontext.Set("b", 1e21), executioncontext.Set("a", []byte{255}))
	if got := one.String() + two.String(); got != "{b=1}{a=ff b=1000000000000000000000}" {
		t.Errorf("got %s", got)
	}
	if one.Equal(executioncontext.New(executioncontext.Set("b", "1"))) || !executioncontext.New().Equal(executioncontext.Context{}) {
		t.Error("Equal must go by types and values alone")
	}
}

func TestMapsFromOtherLibraries(t *testing.T) {
	for value, want := range map[any]int64{uint8(200): 200, int16(-200): -200, uint64(math.MaxInt64): math.MaxInt64} {
		var c executioncontext.Context
		data, _ := msgpack.Marshal(map[string]any{"n": value})
		if err := c.UnmarshalMsgpack(data); err != nil || executioncontext.Get[int64](c, "n") != want {
			t.Errorf("%T: got %v, %v", value, c, err)
		}
	}
	for _, value := range []any{uint64(math.MaxInt64 + 1), nil, []int{1}} {
		data, _ := msgpack.Marshal(map[string]any{"n": value})
		if new(executioncontext.Context).UnmarshalMsgpack(data) == nil {
			t.Errorf("%v was accepted", value)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	for _, seed := range []string{"\xc0", "\x82\xa1a\x01\xa1b\xc4\x01x", "\xdf\xff\xff\xff\xff", "\x81\xa0\xc6\xff\xff\xff\xff", "\x81\xa0\xca\x7f\xc0\x00\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var c, again executioncontext.Context
		if c.UnmarshalMsgpack(data) != nil {
			return
		}
		encoded, _ := c.MarshalMsgpack()
		if err := again.UnmarshalMsgpack(encoded); err != nil || !again.Equal(c) {
			t.Errorf("%v became %v, %v", c, again, err)
		}
	})
}
