package nested_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzJSON(f *testing.F) {
	f.Add(`{"a":"x\n\u00e9","b":[1,{"c":"]"}]},{"a":-1.5e3},{}`)
	f.Add(`{"b":{"k":1,"l":[true, null]}}`)
	f.Add(`{"a":["\u12ab"]}`)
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
			if json.Unmarshal(want[row]["a"], &value) == nil && value != nil && show(batches[row]) != *value {
				t.Fatalf("record %d is %q", row, show(batches[row]))
			}
			var compact bytes.Buffer
			if raw := want[row]["a"]; value == nil && len(raw) > 0 && raw[0] != 'n' || len(raw) > 0 && raw[0]|0x20 == '{' {
				if must(t, json.Compact(&compact, raw)); show(batches[row]) != compact.String() {
					t.Fatalf("record %d is %q", row, show(batches[row]))
				}
			}
		}
	})
}

// harmless matches what encoding/xml refuses and the reader does not look for: flaws
// of text outside the records, of names beyond ASCII, and inside comments and instructions.
var harmless = regexp.MustCompile(`illegal character|invalid UTF-8|character entity|invalid XML name|unescaped \]\]>|"--" not allowed|target name|xml: (unsupported|encoding)`)

// valuesOf returns the <a> of each record as encoding/xml reads it, up to any error.
func valuesOf(text string) (values []string, _ error) {
	for d, depth := xml.NewDecoder(strings.NewReader(text)), 0; ; {
		token, err := d.Token()
		switch token := token.(type) {
		case nil:
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return values, err
		case xml.EndElement:
			depth--
		case xml.StartElement:
			if depth != 1 || token.Name.Local != "r" {
				depth++
				continue
			}
			var r struct {
				Attribute *string `xml:"a,attr"`
				Element   *string `xml:"a"`
			}
			if err := d.DecodeElement(&r, &token); err != nil {
				return values, err
			}
			values = append(values, *cmp.Or(r.Element, r.Attribute, new("∅")))
		}
	}
}

// FuzzXML holds a clean reading to that of encoding/xml. Where that refuses the text,
// its reason must be harmless, and no record may be missing or different.
func FuzzXML(f *testing.F) {
	f.Add(`<r k="v"><a>x&amp;&#233;<![CDATA[<]]><!-- c --></a></r><y/><r><b/></r>`)
	f.Add(`<r><a>1</a></r><r><a>2</a> </r>`)
	f.Add(`<?p?><r xmlns:p="u"><p:b/></r>`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, records string) {
		text := "<x>" + records + "</x>"
		_, batches, transcript := read(t, dir, "xml", props{"record": "x/r", "columns": []string{"a"}, "types": props{"a": "text"}}, text)
		if strings.Contains("\n"+transcript, "\n!") || strings.Contains(records, "<x") {
			return
		}
		want, refusal := valuesOf(text)
		if refusal != nil && !harmless.MatchString(refusal.Error()) && !manyColons.MatchString(records) {
			t.Fatalf("%v, and it reads as %s", refusal, transcript)
		}
		// With plain letters for the flaws, encoding/xml may get to the end.
		mended, err := valuesOf(flaws.ReplaceAllString(text, "z"))
		if len(batches) < len(want) || refusal == nil && len(batches) != len(want) || err == nil && len(batches) != len(mended) {
			t.Fatalf("want %q, and it reads as %s", want, transcript)
		}
		for row, value := range want {
			if got := show(batches[row]); got != value && !loosely.MatchString(records) {
				t.Fatalf("record %d is %q, want %q", row, got, value)
			}
		}
	})
}

var (
	flaws      = regexp.MustCompile(`[^\t\r\n -~]|&`)
	manyColons = regexp.MustCompile(`:[^\s<>]*:`)
	// loosely matches where the two differ on purpose: in which names stand for the
	// column, and in the white space of an attribute.
	loosely = regexp.MustCompile(`[<\s](A|[_-]+[aA]|[aA][_-])|:[_-]*[aA]|xmlns\s*=|nil|\sa\s*=\s*("[^"]*|'[^']*)[\t\r\n]`)
)
