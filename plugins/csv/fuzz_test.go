package csv

import (
	"bytes"
	stdcsv "encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
)

// splitAll returns the values of each line that is not blank, or false at a flaw.
func splitAll(t *testing.T, text []byte) ([][]string, bool) {
	d := dialect{Delimiter: ',', Newline: '\n'}
	fields := make([]field, len(text)+1)
	var records [][]string
	for at := 0; at < len(text); {
		count, next, flaw := d.split(text, at, fields)
		if flaw != flawless {
			return nil, false
		}
		if end := d.endOfRecord(text, at, true); end != next {
			t.Fatalf("the record at %d is cut at %d and split up to %d", at, end, next)
		}
		values := make([]string, count)
		for i, f := range fields[:count] {
			// encoding/csv drops the CR of a CRLF in quotes.
			values[i] = strings.ReplaceAll(string(appendUndoubled(nil, text[f.start:f.end])), "\r\n", "\n")
		}
		if len(d.trimLineEnd(text[at:next])) > 0 {
			records = append(records, values)
		}
		at = next
	}
	return records, true
}

func FuzzAgainstEncodingCSV(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,2", "\"a\"\"b\",\"c\r\nd\"\r\n\n,\n", "a\"b\n", "\"a\"b\n", "\"open\n", `""`, "\x00,\xac,\xa2\x8a\n",
		strings.Repeat("x", windowBytes-1) + ",\"y\"", strings.Repeat("x", 2*windowBytes) + "\n", strings.Repeat("x,", windowBytes),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, ok := splitAll(t, text)
		if bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) {
			return // encoding/csv takes a lone CR for text, and we for a line end
		}
		oracle := stdcsv.NewReader(bytes.NewReader(text))
		oracle.FieldsPerRecord = -1
		want, err := oracle.ReadAll()
		if ok != (err == nil) || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, %v; encoding/csv has %q, %v", got, ok, want, err)
		}
	})
}

// Any file at all is refused as a whole, or reads the same in any chunks.
func FuzzAnyFile(f *testing.F) {
	for _, seed := range []string{
		"a,b\n1,2026-03-04\n", "sep=;\nTitle\n\nb; a\n4 Mar 2026 3:04 PM; (1.234,5)\n", "\xff\xfea\x00\t\x00b\x00", "a,b,\r\"\r,\"\"\r",
	} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, typed bool) {
		var config ReaderConfig
		if typed {
			config.Types = types("a:decimal b:datetime")
		}
		folder := newFolder(t, config, text)
		schema, err := folder.reader(t).Schema(t.Context())
		if err != nil {
			wantError(t, err, "in.csv")
			return
		}
		got, err := folder.run(t, artifact.Start{Schema: schema}, artifact.Limit{Records: 1}, allCuts)
		must(t, err)
		wantSame(t, got, folder.readAll(t))
	})
}
