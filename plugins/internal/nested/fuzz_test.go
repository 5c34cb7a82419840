package nested_test

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzJSON(f *testing.F) {
	f.Add(`{"a":"x\n\u00e9","b":[1,{"c":"]"}]},{"a":-1.5e3},{}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, elements string) {
		text := "[" + elements + "]"
		var want []map[string]json.RawMessage
		valid := jsontext.Value(text).IsValid() && json.Unmarshal([]byte(text), &want) == nil
		for _, object := range want {
			valid = valid && object != nil
			if _, folded := object["A"]; folded || strings.ContainsAny(elements, "_- ") && len(object) > 1 {
				t.Skip("another key may stand for the column")
			}
		}
		_, batches, got := read(t, dir, "json", props{"columns": []string{"a"}, "types": props{"a": "text"}}, text)
		if clean := !strings.Contains("\n"+got, "\n!"); !valid && clean || valid && len(batches) != len(want) {
			t.Fatalf("valid is %v, and it reads as %s", valid, got)
		}
		for row := 0; valid && row < len(want); row++ {
			var value *string
			if json.Unmarshal(want[row]["a"], &value) == nil && value != nil && show(batches[row], 0) != *value {
				t.Fatalf("record %d is %q", row, show(batches[row], 0))
			}
		}
	})
}

// FuzzXML holds the reader to the same values wherever both parsers take the text.
// They differ on purpose in what they refuse.
func FuzzXML(f *testing.F) {
	f.Add(`<r k="v"><a>x&amp;&#233;<![CDATA[<]]><!-- c --></a></r><y/><r><b/></r>`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, records string) {
		text := "<x>" + records + "</x>"
		var want struct {
			Records []struct {
				A *string `xml:"a"`
			} `xml:"r"`
		}
		_, batches, got := read(t, dir, "xml", props{"record": "x/r", "columns": []string{"a"}, "types": props{"a": "text"}}, text)
		if xml.Unmarshal([]byte(text), &want) != nil || strings.Contains("\n"+got, "\n!") || strings.Contains(records, ":") || strings.Contains(records, "<x") {
			return
		}
		if len(batches) != len(want.Records) {
			t.Fatalf("want %d records, and it reads as %s", len(want.Records), got)
		}
		for row, r := range want.Records {
			if r.A != nil && show(batches[row], 0) != *r.A {
				t.Fatalf("record %d is %q, want %q", row, show(batches[row], 0), *r.A)
			}
		}
	})
}
