package protocol

import (
	"bytes"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/record"
)

// The bytes here are what a plugin in another language sends.
func TestRepliesAsTheyAreDocumented(t *testing.T) {
	input := make(record.Batch, 1)
	input[0].Append("a")
	input[0].Append("b")
	schema := record.Schema{{Name: "x"}, {Name: "y"}}
	const sources = "\x82\xa3new\x01\xa6result\x81\xa7sources"
	for message, want := range map[string]string{
		"\x80\xc0\x92\x92\xa1c\xa1d\x92\xc0\xc0":           `{"x":"c","y":null}`,
		sources + "\x92\xff\x00" + "\x91\x01\x91\x91\xa1c": `{"x":"c","y":"b"}`,
		sources + "\x92\x00\x00":                           `{"x":"a","y":"a"}`,
		sources + "\x92\x00\x01":                           "names column 1",
		sources + "\x92\x00\xff":                           "needs more columns",
		sources + "\x91\x00" + "\xc0\x91\x90":              "has no place for 1",
		"\x80\xdd\xff\xff\xff\xff":                         "part 1: an array is longer than its message",
		"\x80\xc0\x91\x91\x01":                             "part 2: batch: column 1",
		"\x81\xa6result":                                   "header",
	} {
		var reply Reply[Output]
		var batch record.Batch
		err := decode([]byte(message), &reply, &reply.Result)
		if err == nil {
			batch, err = reply.Result.Columns(input)
		}
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && string(batch.RowJSON(schema, 0)) != want {
			t.Errorf("%q: got %v, %v; want %s", message, batch, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x81\xa6result\x81\xa5count\x01\xc4\x01a\x91\x91\xa1b"))
	f.Add([]byte("\x81\xa5error\x82\xa3end\xc3\xa8property\x90\x91\x00\x91\x91\xc0"))
	f.Add([]byte("\x80\x91\xa1k\x91\x91\xc0"))
	f.Fuzz(func(t *testing.T, data []byte) {
		settles[Cut](t, data)
		settles[Output](t, data)
		settles[KeyedRecords](t, data)
	})
}

// settles checks that a message which is accepted, and encoded again, then stays as it is.
func settles[Result any](t *testing.T, data []byte) {
	again := func(data []byte) ([]byte, error) {
		var reply Reply[Result]
		if err := decode(data, &reply, &reply.Result); err != nil {
			return nil, err
		}
		return encode(nil, &reply, &reply.Result)
	}
	if once, err := again(data); err == nil {
		if twice, err := again(once); err != nil || !bytes.Equal(once, twice) {
			t.Errorf("%q became %q, and then %q, %v", data, once, twice, err)
		}
	}
}
