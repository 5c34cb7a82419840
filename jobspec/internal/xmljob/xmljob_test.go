package xmljob_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace/millrace/jobspec/internal/xmljob"
	"github.com/millrace/millrace/plugins/property"
)

// show writes a value on one line, with ! after each part that lacks a line.
func show(v property.Value) string {
	var parts []string
	for _, item := range v.Items {
		parts = append(parts, show(item))
	}
	for _, e := range v.Entries {
		parts = append(parts, e.Key+": "+show(e.Value))
	}
	text := v.Text
	switch v.Shape {
	case property.List:
		text = "[" + strings.Join(parts, " | ") + "]"
	case property.Mapping:
		text = "{" + strings.Join(parts, ", ") + "}"
	}
	if v.Line < 1 {
		text += "!"
	}
	return text
}

func convert(t *testing.T, file string) property.Value {
	t.Helper()
	job, err := xmljob.Convert([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return job
}

// conversion is a file, and what the value at a path of keys must be.
type conversion struct{ name, file, path, want string }

func testConversions(t *testing.T, cases []conversion) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			v := convert(t, c.file)
			for key := range strings.FieldsSeq(c.path) {
				v = v.Get(key)
			}
			if got, want := show(v), strings.Join(strings.Fields(c.want), " "); got != want {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
		})
	}
}

// here marks the start of the line that a mistake must be reported on.
const here = "»"

// testMistakes takes, for each file, a part of its message.
func testMistakes(t *testing.T, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		file, want := c[0], c[1]
		before, _, marked := strings.Cut(file, here)
		line := 2 + strings.Count(before, "\n")
		_, err := xmljob.Convert([]byte(strings.Replace(file, here, "\n", 1)))
		if mistake, ok := errors.AsType[*xmljob.Error](err); !ok || marked && mistake.Line != line || !strings.Contains(err.Error(), want) {
			t.Errorf("%.400s\n got %v\nwant line %d: %s", file, err, line, want)
		}
	}
}

func repeat(n int, format string) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format, i, i+1)
	}
	return out.String()
}

func TestMistakesInTheXML(t *testing.T) {
	testMistakes(t, [][2]string{
		{"<!-- nothing -->", "no XML element"},
		{"»job: fees", "text outside the root"},
		{jsr(`<step id="s">»</flow>`), "this is not XML"},
		{jsr(`»<step id="a & b"/>`), "write &amp;"},
		{jsr(`»<step id="&secret;"/>`), "this is not XML"},
		{`»<!DOCTYPE job [<!ENTITY a "b">]>` + jsr(batchlet), "cannot have a DOCTYPE"},
		{jsr(batchlet) + "»<job/>", "second root"},
		{jsr(`<step id="s" »id="t"/>`), "attribute id twice"},
		{jsr("»<!-- caf\xe9 -->"), "not in UTF-8"},
		{`<?xml version="1.0" encoding="klingon"?><job/>`, `unknown encoding "klingon"`},
		{`»<job id="j"/>`, "unknown namespace"},
		{strings.Repeat("<a>", 64) + "»<a>", "nested 64 deep"},
		{"<a>" + strings.Repeat("<a/>", 500_000), "500000 elements"},
	})
}

func TestAFileAsEditorsSaveItMeansTheSame(t *testing.T) {
	const declared = `<?xml version="1.0" encoding="%s"?>`
	plain := "\n" + beans(taskletJob+"\n"+`<bean id="b" class="x">`+"\n"+`<property name="p"><value>é &lt; 2</value></property></bean>`)
	encode := func(e encoding.Encoding, text string) string {
		encoded, err := e.NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	want := convert(t, plain)
	for name, file := range map[string]string{
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"BOM":              "\ufeff" + fmt.Sprintf(declared, "windows-1252") + plain,
		"UTF-16LE":         encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), fmt.Sprintf(declared, "UTF-8")+plain),
		"UTF-16BE":         encode(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), fmt.Sprintf(declared, "UTF-16")+plain),
		"no longer UTF-16": fmt.Sprintf(declared, "utf-16") + plain,
		"Latin-1":          encode(charmap.ISO8859_1, fmt.Sprintf(declared, "ISO-8859-1")+plain),
		"Cp1252":           encode(charmap.Windows1252, fmt.Sprintf(declared, "Cp1252")+plain),
		"comments":         "<!-- a --><?xml-model href='x'?>" + strings.Replace(plain, "é", "é<!-- <b> -->", 1),
		"CDATA":            strings.Replace(plain, "é &lt; 2", "\n  <![CDATA[é < 2]]>\n", 1),
		"schemaLocation":   strings.Replace(plain, "<beans", `<beans xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="a b.xsd"`, 1),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, convert(t, file)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestALineEndInAnAttributeIsASpace(t *testing.T) {
	got := convert(t, jsr(properties("p", "a\r\n\tb&#10;c")+batchlet)).Get("properties").Get("p").Text
	if want := "a  b\nc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzConvert checks that any file gives a located mistake, or a tree with
// lines and sound variables.
func FuzzConvert(f *testing.F) {
	for _, c := range append(jsrConversions(), springConversions()...) {
		f.Add([]byte(c.file))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		job, err := xmljob.Convert(data)
		if err != nil {
			if mistake, ok := errors.AsType[*xmljob.Error](err); !ok || mistake.Line < 1 {
				t.Fatalf("not located: %v", err)
			}
			return
		}
		if _, err := job.Expand(func(string) (string, error) { return "", nil }); err != nil {
			t.Fatal(err)
		}
		if err := job.Walk(func(v property.Value) error {
			if v.Line < 1 {
				return errors.New("it has no line")
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	})
}
