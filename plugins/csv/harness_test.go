package csv

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/ledgerdata"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// folder is a working folder with a reader's configuration.
type folder struct {
	dir    string
	config ReaderConfig
}

// newFolder holds text as in.csv, which is the default path.
func newFolder(t testing.TB, config ReaderConfig, text string) folder {
	if config.Path == nil {
		config.Path = []property.Path{"in.csv"}
	}
	f := folder{t.TempDir(), config}
	f.put(t, "in.csv", text)
	return f
}

func (f folder) put(t tester, name, text string) {
	path := filepath.Join(f.dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func (f folder) reader(t tester) *reader {
	ctx := artifact.WithScope(context.Background(), artifact.Scope{Dir: f.dir})
	r, err := plugins.Make[*reader](ctx, Artifacts()[0], Read(f.config).Properties)
	must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// types is written as "id:int amount:decimal".
func types(text string) property.Map[record.Kind] {
	var m property.Map[record.Kind]
	for pair := range strings.FieldsSeq(text) {
		name, kind, _ := strings.Cut(pair, ":")
		m = append(m, property.Pair[record.Kind]{Key: name, Value: record.Kind(kind)})
	}
	return m
}

var ledgerTypes = types("id:int booked:date amount:decimal")

func ledgerText(t tester, rows int) string {
	var text strings.Builder
	must(t, ledgerdata.Generate(&text, rows, 1))
	return text.String()
}

// result is what a lane has read. A good record is its values between bars, with
// ∅ for NULL, and a bad one is "!" and its message.
type result struct {
	Records, Places []string
	Ignored         int
	position        executioncontext.Context
}

func (r *result) add(more result) {
	r.Records, r.Places = append(r.Records, more.Records...), append(r.Places, more.Places...)
	r.Ignored, r.position = r.Ignored+more.Ignored, more.position
}

const allCuts = -1

// run reads so many cuts of a lane, as the engine does.
func (f folder) run(t tester, start artifact.Start, limit artifact.Limit, cuts int) (result, error) {
	r, out := f.reader(t), result{position: start.Position}
	defer r.Close()
	if err := r.Open(context.Background(), start); err != nil {
		return out, err
	}
	for ; cuts != 0; cuts-- {
		cut, err := r.Next(context.Background(), limit)
		if errors.Is(err, io.EOF) {
			out.add(result{Ignored: cut.Ignored, position: cut.Position})
			break
		} else if err != nil {
			return out, err
		}
		if cut.Count == 0 || limit.Records > 0 && cut.Count > limit.Records {
			t.Fatalf("a cut of %d records under %+v", cut.Count, limit)
		}
		out.add(decodeCut(t, r, start.Schema, cut))
	}
	return out, nil
}

func decodeCut(t tester, r *reader, schema record.Schema, cut artifact.Cut) result {
	out := result{Records: decode(t, r, schema, cut.Format, cut.Raw), Ignored: cut.Ignored, position: cut.Position}
	if len(out.Records) != cut.Count {
		t.Fatalf("a cut of %d records decodes to %q: %q", cut.Count, out.Records, cut.Raw)
	}
	indexes := make([]int, cut.Count)
	for i := range indexes {
		indexes[i] = i
	}
	origins, err := r.Locate(context.Background(), cut.Format, cut.Raw, indexes)
	must(t, err)
	for i, origin := range origins {
		if again := decode(t, r, schema, origin.Format, origin.Raw); len(again) != 1 || again[0] != out.Records[i] {
			t.Fatalf("%q decodes alone as %q, and in its cut as %q", origin.Raw, again, out.Records[i])
		}
		out.Places = append(out.Places, origin.Place)
	}
	return out
}

func decode(t tester, r *reader, schema record.Schema, format, raw []byte) []string {
	batch, failures, err := r.Decode(context.Background(), schema, format, raw)
	must(t, err)
	var records []string
	for row := 0; row < batch.Len() || len(failures) > 0; {
		if len(failures) > 0 && failures[0].Index == len(records) {
			if failures[0].Error.Class.Name() != "parse" {
				t.Fatalf("a failure of class %v", failures[0].Error.Class)
			}
			records, failures = append(records, "!"+failures[0].Error.Message), failures[1:]
			continue
		}
		records, row = append(records, show(batch, row)), row+1
	}
	return records
}

func show(batch record.Batch, row int) string {
	values := make([]string, len(batch))
	for i := range batch {
		var present bool
		if values[i], present = batch[i].At(row); !present {
			values[i] = "∅"
		}
	}
	return strings.Join(values, "|")
}

func (f folder) schema(t tester) record.Schema {
	schema, err := f.reader(t).Schema(context.Background())
	must(t, err)
	return schema
}

func (f folder) readAll(t tester) result {
	out, err := f.run(t, artifact.Start{Schema: f.schema(t)}, artifact.Limit{}, allCuts)
	must(t, err)
	return out
}

func wantError(t tester, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", err, words)
	}
}

// numbered returns the lines "from,v" up to "to-1,v".
func numbered(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		text.WriteString(strconv.Itoa(i) + ",v\n")
	}
	return text.String()
}
