package csv

import (
	"context"
	stdcsv "encoding/csv"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

func tryBind(config WriterConfig, schema record.Schema) (artifact.FileWriter, artifact.Traits, error) {
	if config.Path == "" {
		config.Path = "out.csv"
	}
	w, err := plugins.Make[artifact.FileWriter](context.Background(), Artifacts()[1], Write(config).Properties)
	if err != nil {
		return nil, artifact.Traits{}, err
	}
	traits, err := w.Bind(context.Background(), artifact.Setup{Schema: schema})
	return w, traits, err
}

func bind(t tester, config WriterConfig, schema record.Schema) (artifact.FileWriter, artifact.Traits) {
	w, traits, err := tryBind(config, schema)
	must(t, err)
	return w, traits
}

func TestACleanFileIsWrittenAsItWasRead(t *testing.T) {
	text := ledgerText(t, 5000)
	f := newFolder(t, ReaderConfig{Types: ledgerTypes}, text)
	r, schema := f.reader(t), f.schema(t)
	must(t, r.Open(t.Context(), artifact.Start{Schema: schema}))
	cut, err := r.Next(t.Context(), artifact.Limit{})
	must(t, err)
	batch, _, err := r.Decode(t.Context(), schema, cut.Format, cut.Raw)
	must(t, err)
	w, traits := bind(t, WriterConfig{}, schema)
	out, err := w.Encode(t.Context(), traits.Header, batch)
	must(t, err)
	if string(out) != text {
		t.Errorf("got %.300q", out)
	}
	if got := len(f.readAll(t).Records); got != 5000 {
		t.Errorf("read %d records", got)
	}
}

var twoTexts = record.Schema{{Name: "a", Kind: record.KindText}, {Name: "b", Kind: record.KindText}}

// batchOf fills a batch record by record. ∅ is NULL.
func batchOf(schema record.Schema, values ...string) record.Batch {
	batch := record.NewBatch(schema, 0)
	for i, value := range values {
		if c := &batch[i%len(schema)]; value == "∅" {
			c.AppendNull()
		} else {
			c.Append(value)
		}
	}
	return batch
}

// write returns the file that holds the batches.
func write(t tester, config WriterConfig, schema record.Schema, batches ...record.Batch) string {
	w, traits := bind(t, config, schema)
	out := traits.Header
	for _, batch := range batches {
		var err error
		out, err = w.Encode(context.Background(), out, batch)
		must(t, err)
	}
	return string(out)
}

func TestWriterOptions(t *testing.T) {
	schema := record.Schema{{Name: "text", Kind: record.KindText}, {Name: "n", Kind: record.KindDecimal}}
	batch := batchOf(schema, "=é", "-1.5", "", "∅")
	for want, config := range map[string]WriterConfig{
		"text,n\n=é,-1.5\n\"\",\n":        {},
		"=é\t-1.5\r\n\"\"\t\r\n":          {Header: new(false), Delimiter: "tab", LineEnd: "crlf"},
		"N,Text\n-1.5,=é\n,\"\"\n":        {Columns: []string{"N", "Text"}},
		"\uFEFFtext,n\n'=é,-1.5\n\"\",\n": {BOM: true, Spreadsheet: true},
		"text.n\n=\xe9.\"-1.5\"\n\"\".\n": {Delimiter: ".", Encoding: "windows-1252"},
	} {
		if got := write(t, config, schema, batch); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWriterRefusesBadProperties(t *testing.T) {
	for want, config := range map[string]WriterConfig{
		`unknown column "c"`:     {Columns: []string{"a", "c"}},
		"named twice":            {Columns: []string{"a", "a"}},
		"has no byte order mark": {BOM: true, Encoding: "windows-1252"},
		"delimiter":              {Delimiter: `"`},
	} {
		_, _, err := tryBind(config, twoTexts)
		wantError(t, err, want)
	}
}

func TestACharacterThatTheEncodingLacksIsBlamedOnItsRecord(t *testing.T) {
	w, _ := bind(t, WriterConfig{Encoding: "windows-1252"}, twoTexts)
	_, err := w.Encode(t.Context(), nil, batchOf(twoTexts, "x", "é", "y", "a转"))
	wantError(t, err, `column "b": value "a转": windows-1252 has no character "转"`)
	if item, _ := fault.ItemOf(err); item != 1 || !fault.Constraint.Has(err) {
		t.Errorf("item %d, class %v", item, fault.ClassOf(err))
	}
}

func TestValuesAreQuotedOnlyWhereNeeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plain := rapid.StringOfN(rapid.RuneFrom([]rune("a-\x00\v¬¢\u008a")), 0, 20, -1)
		value := "x" + plain.Draw(t, "before") + rapid.SampledFrom([]string{"", ",", `"`, "\r", "\n"}).Draw(t, "special") + plain.Draw(t, "after")
		var want strings.Builder
		must(t, stdcsv.NewWriter(&want).WriteAll([][]string{{"a", "b"}, {value, value}}))
		if got := write(t, WriterConfig{}, twoTexts, batchOf(twoTexts, value, value)); got != want.String() {
			t.Fatalf("got %q, want %q", got, &want)
		}
	})
}

func TestWhatIsWrittenInChunksReadsBackAcrossARestart(t *testing.T) {
	f := newFolder(t, ReaderConfig{Columns: []string{"a", "b"}, Delimiter: ",", SkipLines: new(0)}, "")
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"f.csv", "f.csv.gz", "f.csv.zst"}).Draw(t, "name")
		config := WriterConfig{
			Path: property.Path(name), BOM: rapid.Bool().Draw(t, "bom"),
			Encoding: rapid.SampledFrom([]string{"", "utf-16"}).Draw(t, "encoding"),
			LineEnd:  rapid.SampledFrom([]string{"lf", "crlf"}).Draw(t, "line end"),
		}
		var batches []record.Batch
		var want []string
		for _, value := range rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune("a转,\"\r\n "))), 1, 5).Draw(t, "values") {
			batches, want = append(batches, batchOf(twoTexts, "x", value, "y", "∅")), append(want, "x|"+value, "y|∅")
		}
		f.config.Path = []property.Path{config.Path}
		f.put(t, name, write(t, config, twoTexts, batches...))
		got, err := f.run(t, artifact.Start{Schema: twoTexts}, artifact.Limit{Records: 1}, 1)
		must(t, err)
		rest, err := f.run(t, artifact.Start{Schema: twoTexts, Position: got.position}, artifact.Limit{}, allCuts)
		must(t, err)
		if got.add(rest); !slices.Equal(got.Records, want) {
			t.Fatalf("got %q, want %q", got.Records, want)
		}
	})
}

func TestACompressedFileThatIsCutShortFailsTheStep(t *testing.T) {
	for _, name := range []string{"f.csv.gz", "f.csv.zst"} {
		whole := write(t, WriterConfig{Path: property.Path(name)}, twoTexts, batchOf(twoTexts, "x", numbered(0, 100)))
		f := newFolder(t, ReaderConfig{Path: []property.Path{property.Path(name)}}, "")
		f.put(t, name, whole[:len(whole)-10])
		_, err := f.run(t, artifact.Start{Schema: twoTexts}, artifact.Limit{}, allCuts)
		if wantError(t, err, name+": the compressed file is cut short"); !fault.Fatal.Has(err) {
			t.Errorf("class %v", fault.ClassOf(err))
		}
	}
}
