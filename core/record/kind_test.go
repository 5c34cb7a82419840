package record_test

import (
	"testing"
	"time"

	"github.com/millrace/millrace/core/record"
)

// spellings lists a kind, a text, and its canonical spelling or nothing.
var spellings = [][3]string{
	{"text", " a ", " a "},
	{"int", " +007 ", "7"}, {"int", "12.00", "12"}, {"int", "12.5"}, {"int", "9223372036854775808"},
	{"decimal", "-.50", "-0.50"}, {"decimal", "1e3", "1000"}, {"decimal", "-0.0", "0.0"}, {"decimal", "1,5"},
	{"float", "1.50", "1.5"}, {"float", "15e20", "1.5e+21"}, {"float", "1e999"},
	{"bool", "Yes", "true"}, {"bool", "0", "false"}, {"bool", "2"},
	{"date", "2024-02-29", "2024-02-29"}, {"date", "2100-02-29"}, {"date", "0000-01-01"}, {"date", "2026-3-4"},
	{"datetime", "2026-03-04 15:04:05.50", "2026-03-04T15:04:05.5"}, {"datetime", "2026-03-04", "2026-03-04T00:00:00"},
	{"datetime", "2026-03-04T15:04:05Z"}, {"datetime", "0000-01-01"},
	{"timestamp", "2026-03-04 15:04:05+08", "2026-03-04T15:04:05+08:00"}, {"timestamp", "2026-03-04T15:04+00:00", "2026-03-04T15:04:00Z"},
	{"timestamp", "2026-03-04T15:04:05"},
	{"bytes", `\x00FF`, `\x00ff`}, {"bytes", "00ff"}, {"bytes", `\x0`},
	{"json", ` {"a": 1.0} `, `{"a": 1.0}`}, {"json", "{a}"},
}

func TestNormalize(t *testing.T) {
	for _, c := range spellings {
		if got, err := record.Kind(c[0]).Normalize(c[1]); (err != nil) != (c[2] == "") || err == nil && got != c[2] {
			t.Errorf("%s %q: got %q, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func FuzzNormalize(f *testing.F) {
	for _, c := range spellings {
		f.Add(c[1])
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range record.Kinds() {
			if once, err := record.Kind(kind).Normalize(text); err == nil {
				if twice, err := record.Kind(kind).Normalize(once); err != nil || twice != once {
					t.Errorf("%s %q became %q, and then %q, %v", kind, text, once, twice, err)
				}
			}
		}
		want, wantErr := time.Parse(time.DateOnly, text)
		got, err := record.ParseDate(text)
		if valid := wantErr == nil && want.Year() > 0; valid != (err == nil) || valid && (got != record.DateOf(want) || got.String() != text) {
			t.Errorf("the date %q is %v, %v", text, got, err)
		}
	})
}
