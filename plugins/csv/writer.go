package csv

import (
	"context"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

// writer implements artifact.FileWriter.
type writer struct {
	config    WriterConfig
	delimiter byte
	output    *textfile.Output
	columns   []outColumn
}

type outColumn struct {
	name  string
	index int // in the batch
	// bare means that the kind's spelling never needs quotes.
	bare bool
	// guarded means that a formula is to be kept as text.
	guarded bool
}

func newWriter(_ context.Context, config WriterConfig) (artifact.Writer, error) {
	delimiter, err := parseDelimiter(config.Delimiter)
	if err != nil {
		return nil, err
	}
	if err := distinct(config.Columns); err != nil {
		return nil, property.At(err, "columns")
	}
	output, err := textfile.NewOutput(string(config.Path), config.Encoding, config.BOM)
	if err != nil {
		return nil, err
	}
	return &writer{config: config, delimiter: delimiter, output: output}, nil
}

func (w *writer) Bind(_ context.Context, setup artifact.Setup) (artifact.Traits, error) {
	names := w.config.Columns
	if len(names) == 0 {
		names = setup.Schema.Names()
	}
	w.columns = make([]outColumn, len(names))
	titles, header := make([]outColumn, len(names)), record.NewBatch(make(record.Schema, len(names)), 1)
	for i, name := range names {
		index := i
		if len(w.config.Columns) > 0 {
			var err error
			if index, err = setup.Schema.Find(name); err != nil {
				return artifact.Traits{}, property.At(err, "columns", strconv.Itoa(i))
			}
		}
		kind := setup.Schema[index].Kind
		w.columns[i] = outColumn{
			name: name, index: index,
			bare:    kind != record.KindText && kind != record.KindJSON && strings.IndexByte(delimiters, w.delimiter) >= 0,
			guarded: kind == record.KindText && w.config.Spreadsheet,
		}
		titles[i] = outColumn{index: i, guarded: w.config.Spreadsheet}
		header[i].Append(name)
	}
	var text []byte
	if *w.config.Header {
		text = w.appendRows(nil, header, titles)
	}
	if err := w.output.Check(string(text)); err != nil {
		return artifact.Traits{}, property.Errorf("encoding", "the header: %w", err)
	}
	first, err := w.output.First(text)
	return artifact.Traits{Independent: true, Path: string(w.config.Path), Header: first}, err
}

func (w *writer) Encode(_ context.Context, dst []byte, batch record.Batch) ([]byte, error) {
	switch {
	case batch.Len() == 0:
		return dst, nil
	case w.output.Plain():
		return w.appendRows(dst, batch, w.columns), nil
	}
	out, err := w.output.Append(dst, w.appendRows(nil, batch, w.columns))
	if err != nil {
		return dst, w.blame(batch, err)
	}
	return out, nil
}

// blame finds the first value that the encoding cannot hold.
func (w *writer) blame(batch record.Batch, cause error) error {
	for row := range batch.Len() {
		for _, c := range w.columns {
			value, _ := batch[c.index].At(row)
			if err := w.output.Check(value); err != nil {
				return fault.AtItem(row, fault.Constraint.Wrap(&record.ValueError{Column: c.name, Value: value, Err: err}))
			}
		}
	}
	return fault.Fatal.Wrap(cause)
}
