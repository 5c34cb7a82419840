package nested_test

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

type order struct {
	ID   int64
	Note *string
	Code *string
	Tags []string
	Due  bool
	Rate float64
	Line line
}

type line struct {
	Item  string
	Count int32
}

func TestStructsRoundTrip(t *testing.T) {
	layout, err := record.LayoutOf[order]()
	must(t, err)
	dir, text := t.TempDir(), rapid.StringOf(rapid.RuneFrom([]rune("a <>&\"'\\]{}\r\n\té😀")))
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"json", "jsonl", "xml"}).Draw(t, "format")
		batch, want := record.NewBatch(layout.Schema(), 0), []order(nil)
		for range rapid.IntRange(0, 4).Draw(t, "records") {
			want = append(want, order{rapid.Int64().Draw(t, "id"), rapid.Ptr(text, true).Draw(t, "note"), rapid.Ptr(text, true).Draw(t, "code"), rapid.SliceOfN(text, 1, 3).Draw(t, "tags"),
				rapid.Bool().Draw(t, "due"), rapid.Float64Range(-1e30, 1e30).Draw(t, "rate"), line{text.Draw(t, "item"), rapid.Int32().Draw(t, "count")}})
			must(t, layout.Append(batch, &want[len(want)-1]))
		}
		to, from := props{}, props{"columns": layout.Schema().Names()}
		if name == "xml" {
			to["attributes"], from["record"], from["lists"] = []string{"code"}, "record", []string{"tags"}
			from["types"] = props{"line": "json"}
		}
		file, err := write(t, name, to, layout.Schema(), batch)
		must(t, err)
		schema, batches, transcript := read(t, dir, name, from, file)
		if strings.Contains(transcript, "!") || len(batches) != len(want) {
			t.Fatalf("%s reads as %s", file, transcript)
		}
		scanner, err := layout.Scanner(schema)
		must(t, err)
		for row := range want {
			var got order
			if must(t, scanner.Scan(batches[row], 0, &got)); !reflect.DeepEqual(got, want[row]) {
				t.Fatalf("%s: record %d is %+v", file, row, got)
			}
		}
	})
}

func TestWritersRefuseWhatTheFormatCannotHold(t *testing.T) {
	for _, c := range []struct {
		name  string
		kind  record.Kind
		value string
	}{
		{"json", record.KindFloat, "NaN"}, {"jsonl", record.KindFloat, "+Inf"}, {"jsonl", record.KindText, "\xff"},
		{"xml", record.KindText, "a\x01"}, {"xml", record.KindJSON, `{"a b":1}`}, {"xml", record.KindJSON, `[[1]]`},
	} {
		schema := record.Schema{{Name: "v", Kind: c.kind}}
		batch := record.NewBatch(schema, 1)
		batch[0].Append(c.value)
		if _, err := write(t, c.name, nil, schema, batch); !fault.Constraint.Has(err) {
			t.Errorf("%s: %q gives the error %v", c.name, c.value, err)
		}
	}
}
