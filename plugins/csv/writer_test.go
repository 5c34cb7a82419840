package csv

import (
	"context"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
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
