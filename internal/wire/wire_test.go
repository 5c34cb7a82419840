package wire_test

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/wire"
)

type message struct {
	Text     string                   `msgpack:"t"`
	Bytes    []byte                   `msgpack:"b"`
	Numbers  []int64                  `msgpack:"n"`
	Names    map[string]string        `msgpack:"m"`
	Next     *message                 `msgpack:"x"`
	Batch    record.Batch             `msgpack:"r"`
	Position executioncontext.Context `msgpack:"p"`
	Any      map[any]int              `msgpack:"a,omitempty"`
}

func encoded(t testing.TB, m message) []byte {
	t.Helper()
	data, err := wire.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func sample() message {
	batch := make(record.Batch, 1)
	batch[0].Append("value")
	return message{"é", []byte{0}, []int64{-1 << 63}, map[string]string{"a": "b"}, &message{}, batch, executioncontext.New(executioncontext.Set("k", "v")), nil}
}

func TestAValueKeepsNoReferenceToItsBytes(t *testing.T) {
	data := encoded(t, sample())
	var got message
	if err := wire.Unmarshal(data, &got); err != nil {
		t.Fatal(err)
	}
	clear(data)
	if diff := cmp.Diff(encoded(t, sample()), encoded(t, got)); diff != "" {
		t.Error(diff)
	}
}

func TestMalformedMessagesAreRefused(t *testing.T) {
	whole := encoded(t, sample())
	for name, data := range map[string][]byte{
		"empty":        nil,
		"cut short":    whole[:len(whole)-1],
		"two values":   bytes.Repeat(whole, 2),
		"false length": []byte("\x81\xa1n\xdd\xff\xff\xff\xff"),
		"bottomless":   append(bytes.Repeat([]byte("\x81\xa1x"), 1<<20), 0xc0),
		"list as key":  []byte("\x81\xa1a\x81\x90\x01"),
		"wrong type":   []byte("\x81\xa1n\xa1a"),
	} {
		if wire.Unmarshal(data, new(message)) == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(encoded(f, sample()))
	f.Add([]byte("\x82\xa1r\xc0\xa1p\xc0"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var m message
		if wire.Unmarshal(data, &m) != nil {
			return
		}
		if err := wire.Unmarshal(encoded(t, m), new(message)); err != nil {
			t.Error(err)
		}
	})
}
