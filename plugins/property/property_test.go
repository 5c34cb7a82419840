package property_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
)

type Limits struct {
	MaxWait time.Duration
	Small   int8
	Count   uint
	Ratio   float64
	Strict  *bool
}

type column struct {
	Name string `prop:"name,required" doc:"Its name."`
	Kind record.Kind
}

type config struct {
	Limits
	Path    property.Path
	Mode    string `default:"insert" enum:"insert,upsert"`
	Query   property.Template
	Columns []column
	Labels  property.Map[[]string]
}

// mapping takes each key, followed by its text or Value.
func mapping(pairs ...any) property.Value {
	v := property.Value{Shape: property.Mapping}
	for i := 0; i < len(pairs); i += 2 {
		value, ok := pairs[i+1].(property.Value)
		if !ok {
			value = property.Text(pairs[i+1].(string))
		}
		v.Entries = append(v.Entries, property.Entry{Key: pairs[i].(string), Value: value})
	}
	return v
}

func list(items ...property.Value) property.Value {
	return property.Value{Shape: property.List, Items: items}
}

func decode(v property.Value) (config, error) {
	v, err := v.Expand(func(name string) (string, error) {
		if name == "missing" {
			return "", errors.New("no such parameter")
		}
		return "hunter2 ${x}", nil
	})
	if err != nil {
		return config{}, err
	}
	return property.Decode[config](v, "work")
}

func TestDecodeUndoesEncode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := config{
			Limits: rapid.Make[Limits]().Draw(t, "limits"), Mode: "upsert", Query: property.Code(rapid.String().Draw(t, "query")),
			Columns: []column{{"id", record.KindInt}, {Name: "memo"}}, Labels: rapid.Make[property.Map[[]string]]().Draw(t, "labels"),
		}
		got, err := property.Decode[config](property.Encode(want), "")
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestDecode(t *testing.T) {
	got, err := decode(mapping("path", "a/../$${b}", "small", "010", "query", "id > ${n}", "columns", mapping("name", "${n}")))
	want := config{
		Limits: Limits{Small: 10}, Path: property.Path(filepath.Join("work", "${b}")), Mode: "insert",
		Query: property.Template{{Text: "id > "}, {Text: "hunter2 ${x}", Variable: "n"}}, Columns: []column{{Name: "hunter2 ${x}"}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestMistakesHaveTheirPathAndShowNoSecret(t *testing.T) {
	for want, v := range map[string]property.Value{
		`[pth] pth: unknown key; did you mean "path"?`:                 mapping("pth", "x"),
		`[path] path: the path is empty`:                               mapping("path", ""),
		`[path] path: expected a single value`:                         mapping("path", list()),
		`[path] path: ${ must be followed by a name`:                   mapping("path", "${a"),
		`[labels a 0] labels: a: no such parameter`:                    mapping("labels", mapping("a", list(property.Text("${missing}")))),
		`[labels] labels: expected keys with values`:                   mapping("labels", "x"),
		`[mode] mode: unknown value "upsrt"; did you mean "upsert"?`:   mapping("mode", "upsrt"),
		`[small] small: "128" is beyond the limit of 127`:              mapping("small", "128"),
		`[count] count: "-1" is not a whole number of 0 or more`:       mapping("count", "-1"),
		`[max-wait] max-wait: "5" is not a duration`:                   mapping("max-wait", "5"),
		`[columns 1] columns: the key "name" is required`:              mapping("columns", list(mapping("name", "a"), mapping())),
		`[ratio] ratio: the value of ${env.KEY} is not a number`:       mapping("ratio", "${env.KEY}"),
		`[mode] mode: the value of ${env.KEY} is none of: insert`:      mapping("mode", "${env.KEY}"),
		`[columns kind] columns: kind: the value of ${env.KEY} is not`: mapping("columns", mapping("name", "a", "kind", "${env.KEY}")),
	} {
		_, err := decode(v)
		mistake, ok := errors.AsType[*property.Error](err)
		if !ok || !strings.HasPrefix(fmt.Sprint(mistake.Path, err), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLineOfFallsBackToTheNearestPart(t *testing.T) {
	item := mapping("kind", "int")
	item.Line = 7
	v := mapping("columns", list(item))
	v.Line = 3
	for want, err := range map[int]error{7: property.At(errors.New("no"), "columns", "0", "name"), 3: property.Errorf("path", "no")} {
		if got := v.LineOf(fmt.Errorf("reader: %w", err)); got != want {
			t.Errorf("%v: got line %d, want %d", err, got, want)
		}
	}
}

func TestDescribe(t *testing.T) {
	want := []property.Description{
		{Name: "max-wait", Type: "duration"}, {Name: "small", Type: "integer"}, {Name: "count", Type: "integer"},
		{Name: "ratio", Type: "number"}, {Name: "strict", Type: "boolean"}, {Name: "path", Type: "path"},
		{Name: "mode", Type: "text", Default: "insert", Enum: []string{"insert", "upsert"}}, {Name: "query", Type: "code"},
		{Name: "columns", Type: "list of object", Fields: []property.Description{
			{Name: "name", Type: "text", Doc: "Its name.", Required: true}, {Name: "kind", Type: "text", Enum: record.Kinds()},
		}},
		{Name: "labels", Type: "map of list of text"},
	}
	if diff := cmp.Diff(want, property.Describe[config]()); diff != "" {
		t.Error(diff)
	}
}

func expand(text string) (property.Value, error) {
	return property.Text(text).Expand(func(name string) (string, error) {
		if name == "unset" {
			return "", property.ErrUnset
		}
		return map[string]string{"a": "A", "b": "${a}"}[name], nil
	})
}

func TestFallbacks(t *testing.T) {
	for text, want := range map[string]string{
		"${a:-x}": "A", "${empty:-x}": "x", "${unset:-}.": ".", "${unset:-<${empty:-${b}}>}": "<${a}>",
		"${${empty}${a}:-x}": "A", "${${empty}${empty}:-x:-y}": "x:-y",
	} {
		if got, err := expand(text); err != nil || got.Text != want {
			t.Errorf("%s gives %q, %v; want %q", text, got.Text, err, want)
		}
	}
	if _, err := expand("${empty:-${unset}}"); !errors.Is(err, property.ErrUnset) {
		t.Errorf("got %v", err)
	}
}

func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"", "a ${b} c", "${ a }${b}", "$${a}", "$$${a}", "${", "${}", "$ {$}", "${c:-${a}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		escaped, err := expand(strings.ReplaceAll(text, "${", "$${"))
		if err != nil || len(escaped.Parts) > 1 || escaped.Text != text {
			t.Errorf("escaped, %q gives %q, %v", text, escaped.Parts, err)
		}
		value, _ := expand(text)
		for _, part := range value.Parts {
			if part.Text == "" && part.Variable == "" {
				t.Errorf("%q has an empty part", text)
			}
		}
	})
}
