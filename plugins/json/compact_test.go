package json

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// What a skimmer passes, jsontext passes too and compacts alike.
func FuzzSkimmer(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e3,null],"b":{"a":true}}`, `[ "\n\u00e9", {} ]`, `{"a":1,"a":2}`, `{"a":1,"\u0061":2}`, `"\ud800"`, `[1,]`, `{"a":1,}`, `"\`,
		strings.Repeat("[", 40) + strings.Repeat("]", 40),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var s skimmer
		end := s.skim(text, 0)
		if end < 0 || !utf8.Valid(text) {
			return
		}
		want, err := jsontext.AppendFormat(nil, text[:end], asWritten)
		if got := appendCompact(nil, text[:end]); err != nil || string(got) != string(want) || s.spaced != (len(got) < end) {
			t.Fatalf("got %s, spaced %v; want %s, %v", got, s.spaced, want, err)
		}
	})
}
