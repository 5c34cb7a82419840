package fixed

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// valueOf returns properties that are written as in a job file.
func valueOf(n *yaml.Node) property.Value {
	v := property.Text(n.Value)
	for i, child := range n.Content {
		if n.Kind == yaml.SequenceNode {
			v.Shape, v.Items = property.List, append(v.Items, valueOf(child))
		} else if i%2 == 1 {
			v.Shape, v.Entries = property.Mapping, append(v.Entries, property.Entry{Key: n.Content[i-1].Value, Value: valueOf(child)})
		}
	}
	return v
}

func create[A any](t tester, role int, dir, properties string) (A, error) {
	var doc yaml.Node
	must(t, yaml.Unmarshal([]byte("{path: in.txt, "+properties+"}"), &doc))
	return plugins.Make[A](artifact.WithScope(context.Background(), artifact.Scope{Dir: dir}), Artifacts()[role], valueOf(doc.Content[0]))
}

// read verifies text and reads it in so many ranges, with a restart after each cut of
// so many records. A good record is its values between bars, and a bad one "!" and its message.
func read(t tester, dir, properties, text string, grid, records int) (lines []string, ignored int, _ error) {
	ctx := context.Background()
	must(t, os.WriteFile(filepath.Join(dir, "in.txt"), []byte(text), 0o600))
	r, err := create[*reader](t, 0, dir, properties)
	if err != nil {
		return nil, 0, err
	}
	defer r.Close()
	if err := r.Verify(ctx, make([]executioncontext.Context, 1)); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return nil, 0, err
	}
	schema, err := r.Schema(ctx)
	if err != nil {
		return nil, 0, err
	}
	partitions, err := r.Partition(ctx, grid)
	must(t, err)
	for _, values := range partitions {
		for start, ended := (artifact.Start{Schema: schema, Partition: values}), false; !ended; {
			must(t, r.Open(ctx, start))
			cut, err := r.Next(ctx, artifact.Limit{Records: records})
			if ended = errors.Is(err, io.EOF); !ended {
				must(t, err)
				lines = append(lines, decodeCut(t, r, cut)...)
			}
			start.Position, ignored = cut.Position, ignored+cut.Ignored
		}
	}
	return lines, ignored, nil
}

// decodeCut also checks that each record reads the same alone, as in a rerun.
func decodeCut(t tester, r *reader, cut artifact.Cut) []string {
	lines, indexes := decode(t, r, cut.Format, cut.Raw), make([]int, cut.Count)
	if len(lines) != cut.Count {
		t.Fatalf("a cut of %d records decodes to %q", cut.Count, lines)
	}
	for i := range indexes {
		indexes[i] = i
	}
	origins, err := r.Locate(context.Background(), cut.Format, cut.Raw, indexes)
	must(t, err)
	for i, origin := range origins {
		if again := decode(t, r, origin.Format, origin.Raw); len(again) != 1 || again[0] != lines[i] {
			t.Fatalf("%q decodes alone as %q, and in its cut as %q", origin.Raw, again, lines[i])
		}
		if strings.HasPrefix(lines[i], "!") {
			lines[i] = "!" + origin.Place + ": " + lines[i][1:]
		}
	}
	return lines
}

func decode(t tester, r *reader, format, raw []byte) (lines []string) {
	batch, failures, err := r.Decode(context.Background(), r.schema, format, raw)
	must(t, err)
	must(t, batch.Fits(r.schema))
	for row := 0; row < batch.Len() || len(failures) > 0; {
		if len(failures) > 0 && failures[0].Index == len(lines) {
			lines, failures = append(lines, "!"+failures[0].Error.Message), failures[1:]
			continue
		}
		values := make([]string, len(batch))
		for i := range batch {
			value, present := batch[i].At(row)
			if normal, _ := r.schema[i].Kind.Normalize(value); present && normal != value {
				t.Fatalf("%q is no canonical %s", value, r.schema[i].Kind)
			}
			if values[i] = value; !present {
				values[i] = "∅"
			}
		}
		lines, row = append(lines, strings.Join(values, "|")), row+1
	}
	return lines
}

// write returns the file of one record, whose one column is v.
func write(t tester, properties string, kind record.Kind, value string) (string, error) {
	w, err := create[artifact.FileWriter](t, 1, "/", properties)
	if err != nil {
		return "", err
	}
	schema := record.Schema{{Name: "v", Kind: kind}}
	traits, err := w.Bind(context.Background(), artifact.Setup{Schema: schema})
	if err != nil {
		return "", err
	}
	batch := record.NewBatch(schema, 1)
	if value == "∅" {
		batch[0].AppendNull()
	} else {
		batch[0].Append(value)
	}
	out, err := w.Encode(context.Background(), traits.Header, batch)
	return string(out), err
}

// wantOutcome takes a want that starts with "!" for words of a message.
func wantOutcome(t *testing.T, got string, err error, want string) {
	t.Helper()
	if err != nil {
		got = "!" + err.Error()
	}
	if words, bad := strings.CutPrefix(want, "!"); got != want && (!bad || !strings.Contains(got, "!") || !strings.Contains(got, words)) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
