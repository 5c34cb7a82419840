package nested_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/plugins/plugintest"
)

func TestReading(t *testing.T) {
	r, first := props{"record": "r"}, props{"sample": "1", "record": "r"}
	for _, c := range []struct {
		name       string
		properties props
		text, want string
	}{
		{"jsonl", nil, `{"a":1.50,"b":1E3,"c":""}` + "\r\n\n" + `{"d":[1, {}],"c":null}`, "a:decimal b:decimal c:text d:json\n1.50|1000||∅\n∅|∅|∅|[1,{}]"},
		{"jsonl", nil, "[{\"a\":1},\n{\"a\":2}]", "a:decimal\n1\n2"},
		{"json", nil, "{\n\"a\":1\n}\n{\n\"a\":2\n}", "a:decimal\n1\n2"},
		{"json", props{"records": "d.i", "paths": props{"c": "a.b.1"}}, `{"x":[],"d":{"i":[{"a":{"b":[1,"é"]}}],"n":1}}`, "a:json c:text\n{\"b\":[1,\"é\"]}|é"},
		{"json", props{"types": props{"a": "date", "b": "int"}}, `[{"a":"25 Mar 2026","b":"007"}]`, "2026-03-25|7"},
		{"json", nil, `[]`, "name the `columns`"},
		{"json", nil, `{"items":[{"a":1}]}`, "set `records: items`"},
		{"json", nil, `[{"a":1},{"a":1,"a":2},{"a":NaN},{"a":2}]`, "!field \"a\": the key is there twice\n!field \"a\": not JSON"},
		{"json", nil, "[{\"a\":1},\n{\"a\":\"x},\n{\"a\":\"y},{\"a\":2}]", "!!in:2: "},
		{"jsonl", nil, "{\"a\":\"\xff\"}\n{\"a\":\n{\"a\":\"x\"}\n", "set `encoding`\n!field \"a\": not JSON: it ends too soon\nx"},
		{"jsonl", props{"sample": "1"}, "{\"a\":1}\n{\"b\":1}", "!\"b\" is in none of the first records"},
		{"jsonl", props{"sample": "1"}, "{\"a\":1}\n{\"a\":\"01\"}", "this value is of another kind"},
		{"xml", r, `<x xmlns:p="u"><r id="1"><id>2</id><p:a c="&lt;">x<!-- </r> --><![CDATA[&]]></p:a><t>1</t><t k="v"/></r><r><t>3</t><p:a xsi:nil="true"/></r></x>`,
			"@id:text id:text a:text a.c:text t:json\n1|2|x&|<|[\"1\",{\"@k\":\"v\"}]\n∅|∅|∅|∅|[\"3\"]"},
		{"xml", r, "<?xml version='1.0' encoding='ISO-8859-1'?><x><r><a>\xe9</a></r></x>", "a:text\né"},
		{"xml", r, `<!DOCTYPE x [<!ENTITY e "v">]><x><r><a>1</a></r><r><a>&e;</a></r></x>`, "1\n!field \"a\": the entity &e;"},
		{"xml", r, "<x><r><a>1</a></r>\n<r><a>2</b></r></x>", "!!in:2: not XML: <a> is closed by </b>"},
		{"xml", r, `<x><r a="1"/><y><r a="2"/></y></x>`, "give `record` the path"},
		{"xml", r, `<x><R a="1"/></x>`, "no element is the `record`"},
		{"xml", first, `<x><r><a>1</a></r><r><a>1</a><a>2</a></r></x>`, "the element repeats"},
		{"xml", props{"record": "r", "paths": props{"b": "../@b", "d": "../../h/d"}}, `<x><h><d>D</d></h><g b="B"><r a="1"/></g></x>`, "1|B|D"},
		{"xml", props{"record": "r", "paths": props{"b": "../@b"}}, `<x><g b="B"><r a="1"/></g><g b="C"><r a="2"/></g></x>`, "in a second <g>"},
	} {
		if _, _, got := read(t, t.TempDir(), c.name, c.properties, c.text); !strings.Contains(got, c.want) {
			t.Errorf("%s reads %q as\n%s\nwant\n%s", c.name, c.text, got, c.want)
		}
	}
}

// documents have records of which the third is bad.
var documents = []struct {
	name                     string
	properties               props
	head, record, gap, trail string
}{
	{"jsonl", nil, "", `{"id":%d,"k":"}\"\n"%s}`, "\r\n", ""},
	{"json", nil, "\uFEFF[\n", `{"id":%d,"k":["]\\"]%s}`, " ,\n", "\n]"},
	{"json", props{"records": "a.b"}, `{"a":{"b":[`, `{"id":%d,"k":{}%s}`, ",", `],"n":[1]}}`},
	{"xml", props{"record": "r"}, "<?xml version=\"1.0\"?>\n<x><g>", "<r id='%d'><k><![CDATA[</r>]]><r/>%s</k></r>", "</g>\n<!-- <r> --><g>", "</g></x>"},
}

func document(i, records int) string {
	d, parts := documents[i], make([]string, records)
	for n := range parts {
		flaw := ""
		if n == 2 {
			flaw = `,"id":"&"`
		}
		parts[n] = fmt.Sprintf(d.record, n, flaw)
	}
	return d.head + strings.Join(parts, d.gap) + d.trail
}

func TestRestartsAndRangesGiveTheSameRecords(t *testing.T) {
	for i, d := range documents {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "in"), []byte(document(i, 12)), 0o600))
		subject := plugintest.Subject{Registry: plugintest.Compiled(artifacts...), Ref: use(d.name, d.properties), Dir: dir}
		if err := (plugintest.Reader{Subject: subject, Records: 12, Key: []string{"id"}}).Check(t.Context()); err != nil {
			t.Errorf("document %d: %v", i, err)
		}
	}
}

func TestEveryTruncationFails(t *testing.T) {
	dir := t.TempDir()
	for i := 1; i < len(documents); i++ {
		text := document(i, 2)
		for size := range len(text) {
			if _, _, got := read(t, dir, documents[i].name, documents[i].properties, text[:size]); !strings.Contains(got, "!!") {
				t.Errorf("%q reads as %q", text[:size], got)
			}
		}
	}
}
