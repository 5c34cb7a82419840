package nested_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/json"
	"github.com/millrace/millrace/plugins/xml"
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

type props = map[string]any

var (
	artifacts = slices.Concat(json.Artifacts(), xml.Artifacts())
	readers   = map[string]int{"json": 0, "jsonl": 1, "xml": 4}
	writers   = map[string]int{"json": 2, "jsonl": 3, "xml": 5}
)

// use refers to an artifact of the file named in.
func use(name string, properties props) plugins.Ref {
	all := props{"path": "in"}
	maps.Copy(all, properties)
	return plugins.Use(name, all)
}

func create[A any](t tester, dir string, index int, ref plugins.Ref) A {
	made, err := plugins.Make[A](artifact.WithScope(context.Background(), artifact.Scope{Dir: dir}), artifacts[index], ref.Properties)
	must(t, err)
	return made
}

// read returns the batches of text, and its transcript: the columns, then each record
// with bars between its values and ∅ for NULL. A bad record starts with !, and a
// failure with !!.
func read(t tester, dir, name string, properties props, text string) (record.Schema, []record.Batch, string) {
	must(t, os.WriteFile(filepath.Join(dir, "in"), []byte(text), 0o600))
	ctx, r := context.Background(), create[artifact.Reader](t, dir, readers[name], use(name, properties))
	defer artifact.Close(r)
	var out []string
	var batches []record.Batch
	schema, err := r.Schema(ctx)
	if err == nil {
		var columns []string
		for _, field := range schema {
			columns = append(columns, field.Name+":"+string(field.Kind))
		}
		out, err = append(out, strings.Join(columns, " ")), r.Open(ctx, artifact.Start{Schema: schema})
	}
	for err == nil {
		var cut artifact.Cut
		if cut, err = r.Next(ctx, artifact.Limit{Records: 1}); err != nil {
			break
		}
		batch, failures, decodeErr := r.(artifact.Decoder).Decode(ctx, schema, cut.Format, cut.Raw)
		if err = decodeErr; len(failures) > 0 {
			out = append(out, "!"+failures[0].Error.Message)
		} else if err == nil {
			out, batches = append(out, show(batch)), append(batches, batch)
		}
	}
	if !errors.Is(err, io.EOF) {
		out = append(out, "!!"+err.Error())
	}
	return schema, batches, strings.Join(out, "\n")
}

func show(batch record.Batch) string {
	values := make([]string, len(batch))
	for i := range batch {
		var present bool
		if values[i], present = batch[i].At(0); !present {
			values[i] = "∅"
		}
	}
	return strings.Join(values, "|")
}

// outbox keeps the files of a Finisher.
type outbox map[string][]byte

func (outbox) Name(path string) string { return path }
func (outbox) Remove(string) bool      { return false }

func (o outbox) Create(path string, write func(io.Writer) error) error {
	var file bytes.Buffer
	err := write(&file)
	o[path] = file.Bytes()
	return err
}

func writeFiles(t tester, name string, properties props, schema record.Schema, batches ...record.Batch) (outbox, error) {
	ctx, w := context.Background(), create[artifact.FileWriter](t, "/", writers[name], use(name, properties))
	traits, err := w.Bind(ctx, artifact.Setup{Schema: schema})
	var encoded []byte
	for i := 0; i < len(batches) && err == nil; i++ {
		encoded, err = w.Encode(ctx, encoded, batches[i])
	}
	if err != nil || !traits.Spooled {
		return outbox{traits.Path: encoded}, err
	}
	out := outbox{}
	return out, w.(artifact.Finisher).Finish(ctx, func() io.ReadCloser { return io.NopCloser(bytes.NewReader(encoded)) }, out)
}

func write(t tester, name string, properties props, schema record.Schema, batch record.Batch) (string, error) {
	files, err := writeFiles(t, name, properties, schema, batch)
	return string(files["/in"]), err
}
