package csv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

type reader struct {
	*textfile.Table
	decoder
	config ReaderConfig
}

func newReader(ctx context.Context, config ReaderConfig) (artifact.Reader, error) {
	s := &syntax{config: config}
	if config.Delimiter != "" {
		var err error
		if s.delimiter, err = parseDelimiter(config.Delimiter); err != nil {
			return nil, err
		}
	}
	if config.SkipLines != nil && *config.SkipLines < 0 {
		return nil, property.Errorf("skip-lines", "expected 0 or more")
	}
	if err := distinct(config.Columns); err != nil {
		return nil, property.At(err, "columns")
	}
	input := textfile.Input{Paths: config.Path, AllowMissing: config.AllowMissing, Encoding: config.Encoding}
	files, err := textfile.NewReader(ctx, input, s)
	if err != nil {
		return nil, err
	}
	r := &reader{config: config}
	r.Table = textfile.NewTable(files, r)
	return r, nil
}

func distinct(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return fmt.Errorf("the column %q is named twice", name)
		}
		seen[name] = true
	}
	return nil
}

// Schema returns the stated columns, or else those of the first file that is
// not empty. It is empty if the job allows there to be none.
func (r *reader) Schema(context.Context) (record.Schema, error) {
	var schema record.Schema
	for _, name := range r.config.Columns {
		schema = append(schema, record.Field{Name: name})
	}
	if err := setKinds(schema, r.config.Types); schema != nil && err != nil {
		return nil, err
	}
	err := r.Survey(func(found textfile.Layout) (bool, error) {
		l, ok := found.(*layout)
		if !ok || len(l.Columns) == 0 {
			return false, nil
		}
		if schema != nil {
			return true, l.Fits(schema)
		}
		schema = l.names()
		return true, setKinds(schema, r.config.Types)
	})
	switch {
	case err != nil:
		return nil, err
	case schema == nil && !r.config.AllowMissing:
		return nil, fault.Fatal.Errorf("%s is empty, without even a header; if that may happen, name the `columns`", r.config.Path[0])
	}
	return schema, nil
}

// setKinds gives each column its stated type, or text.
func setKinds(schema record.Schema, types property.Map[record.Kind]) error {
	kinds, err := spelling.StatedKinds(schema, types, func(err error) error { return withHeaderHint(err, schema, types) })
	for i, kind := range kinds {
		schema[i].Kind = cmp.Or(kind, record.KindText)
	}
	return err
}

// withHeaderHint adds the likely cause when none of the typed columns is there.
func withHeaderHint(err error, schema record.Schema, types property.Map[record.Kind]) error {
	_, unknown := errors.AsType[*record.UnknownColumnError](err)
	if !unknown || len(types) < 2 || slices.ContainsFunc(types, func(t property.Pair[record.Kind]) bool {
		_, err := schema.Find(t.Key)
		return err == nil
	}) {
		return err
	}
	return fmt.Errorf("%w (if that is not the file's header, set `delimiter`, `skip-lines` or `header: false`)", err)
}
