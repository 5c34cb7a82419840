package nested_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A sample of one record must give what a sample of all does.
func TestKindsDoNotDependOnTheSample(t *testing.T) {
	nulls := strings.Repeat(`{"a":null,"b":"a\":1"}`+"\n", 3)
	for _, c := range []struct {
		properties props
		text, want string
	}{
		{props{}, "{\"a\":1}\n{\"a\":2.50}\n{\"a\":1e-7}\n{\"a\":-0.0}", "a:decimal\n1\n2.50\n0.0000001\n0.0"},
		{props{}, nulls + `{"a" : 1.5}`, "a:decimal b:text"},
		{props{}, nulls + `{"a":"x"}`, "a:text b:text"},
		{props{}, nulls + `{"a":true}`, "a:bool b:text"},
		{props{}, nulls + `{"a":[1]}`, "a:json b:text"},
		{props{}, nulls, "a:text b:text"},
		{props{}, "{\"é\":null}\n{\"\\u00e9\":1}", "é:decimal"},
		{props{"columns": []string{"tax_rate"}}, nulls + `{"taxRate":7}`, "tax_rate:decimal"},
		{props{"paths": props{"n": "a.0"}}, nulls + `{"a":[7]}`, "a:json b:text n:decimal"},
		{props{"null-values": []string{"-"}}, "{\"a\":\"-\"}\n{\"a\":1}", "a:decimal\n∅\n1"},
	} {
		_, _, whole := read(t, t.TempDir(), "jsonl", c.properties, c.text)
		c.properties["sample"] = "1"
		if _, _, got := read(t, t.TempDir(), "jsonl", c.properties, c.text); got != whole || !strings.HasPrefix(got, c.want) || strings.Contains(got, "!") {
			t.Errorf("%q reads as\n%s\nand with all of it sampled as\n%s\nwant\n%s", c.text, got, whole, c.want)
		}
	}
}

func TestEachFileIsSampled(t *testing.T) {
	for _, c := range []struct {
		name               string
		properties         props
		first, other, want string
	}{
		{"jsonl", props{"sample": "1"}, "{\"a\":1}\n{\"a\":2}", `{"b":true}`, "a:decimal b:bool\n1|∅\n2|∅\n∅|true"},
		{"xml", props{"record": "r"}, `<x xmlns="v1"><r><a>1</a></r></x>`, `<x xmlns="v2"><r><a>2</a></r></x>`, "a:text\n1\n2"},
		{"xml", props{"record": "r"}, `<x xmlns:p="u"><r><p:a>1</p:a></r></x>`, `<x xmlns:q="u"><r><q:a>2</q:a></r></x>`, "a:text\n1\n2"},
		{"xml", props{"record": "r"}, `<x xmlns:p="u"><r><p:a>1</p:a></r></x>`, `<x><r><a>2</a></r></x>`, "p:a:text a:text\n1|∅\n∅|2"},
		{"xml", props{"record": "r", "columns": []string{"a"}}, `<x xmlns:p="u"><r><p:a>1</p:a></r></x>`, `<x><r><a>2</a></r></x>`, "different namespaces"},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "in2"), []byte(c.other), 0o600))
		c.properties["path"] = "in*"
		if _, _, got := read(t, dir, c.name, c.properties, c.first); !strings.Contains(got, c.want) {
			t.Errorf("%q and %q read as\n%s\nwant\n%s", c.first, c.other, got, c.want)
		}
	}
}

func TestNamespacesAreNotMixed(t *testing.T) {
	// late puts what follows beyond the start of the file, which says whose each name is.
	late := "<r><a>1</a></r><!--" + strings.Repeat(" ", 70_000) + "-->"
	for _, c := range []struct{ columns, records, want string }{
		{"", `<r><a>1</a></r><r><p:a>2</p:a></r>`, "a:text p:a:text\n1|∅\n∅|2"},
		{"", `<r><p:a>1</p:a></r><r><q:a>2</q:a></r>`, "a:text q:a:text\n1|∅\n∅|2"},
		{"", `<r><a>1</a><a xmlns="v">2</a></r>`, "a:text q:a:text\n1|2"},
		{"", `<r><a>1</a><a xmlns="urn:w">2</a></r><r><a>3</a></r>`, "a:text urn:w:a:text\n1|2\n3|∅"},
		{"", `<r><p:a>1</p:a></r><r xmlns:p="v"><p:a>2</p:a></r>`, "a:text q:a:text\n1|∅\n∅|2"},
		{"", `<r k="1"/><r p:k="2"/>`, "k:text p:k:text\n1|∅\n∅|2"},
		{"", `<r><p:a>1</p:a></r><r><z:a xmlns:z="u">2</z:a></r>`, "a:text\n1\n2"},
		{"", `<r><a>1</a><p:b><q:c>2</q:c></p:b></r>`, "a:text b.c:text\n1|2"},
		{"", `<r><a p:nil="true">1</a></r>`, "a:text a.nil:text\n1|true"},
		{"", `<r><a>1</a></r><p:r><a>2</a></p:r>`, "1\n!this <p:r> is in the namespace \"u\""},
		{"", late + `<r><p:a>2</p:a></r>`, "a:text p:a:text\n1|∅\n∅|2"},
		{"a", `<r><p:a>1</p:a><a>2</a></r><r><p:a>3</p:a></r>`, "a:text\n2\n∅"},
		{"a", late + `<r><p:a>2</p:a></r>`, "1\n!\"p:a\" is in another namespace"},
		{"a", late + `<r><z:a xmlns:z="">2</z:a><p:b/></r>`, "a:text\n1\n2"},
		{"a p:a", late + `<r><p:a>2</p:a></r>`, "1|∅\n∅|2"},
		{"", `<g xmlns:s="1"><r><s:a>1</s:a></r></g><g xmlns:s="2"><r><s:a>2</s:a></r></g>`, "declares the namespace \"2\""},
	} {
		properties := props{"record": "r"}
		if c.columns != "" {
			properties["columns"] = strings.Fields(c.columns)
		}
		if _, _, got := read(t, t.TempDir(), "xml", properties, `<x xmlns:p="u" xmlns:q="v">`+c.records+`</x>`); !strings.Contains(got, c.want) {
			t.Errorf("%q reads as\n%s\nwant\n%s", strings.Join(strings.Fields(c.records), " "), got, c.want)
		}
	}
}
