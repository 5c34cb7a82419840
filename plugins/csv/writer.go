package csv

import (
	"context"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

// writer implements artifact.FileWriter.
type writer struct {
	*textfile.Sink
	config    WriterConfig
	delimiter byte
	columns   []outColumn
	control   textfile.Control
}

type outColumn struct {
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
	sink, err := textfile.NewSink(textfile.Destination{Path: config.Path, Encoding: config.Encoding, BOM: config.BOM, Roll: config.Roll, Manifest: config.Manifest})
	if err != nil {
		return nil, err
	}
	control := textfile.Control{Fields: [2][]Field{config.HeaderRecord, config.Trailer}, Titled: *config.Header}
	return &writer{Sink: sink, config: config, delimiter: delimiter, control: control}, control.Check()
}

func (w *writer) Bind(_ context.Context, setup artifact.Setup) (artifact.Traits, error) {
	names := w.config.Columns
	if len(names) == 0 {
		names = setup.Schema.Names()
	}
	w.columns = make([]outColumn, len(names))
	titles, header := make([]outColumn, len(names)), record.NewBatch(make(record.Schema, len(names)), 1)
	var format textfile.Format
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
			index:   index,
			bare:    kind != record.KindText && kind != record.KindJSON && strings.IndexByte(delimiters, w.delimiter) >= 0,
			guarded: kind == record.KindText && w.config.Spreadsheet,
		}
		titles[i] = outColumn{index: i, guarded: w.config.Spreadsheet}
		header[i].Append(name)
		format.Columns = append(format.Columns, index)
	}
	format.Records = func(dst []byte, batch record.Batch, start, end int) ([]byte, error) {
		return w.appendRows(dst, batch, start, end, w.columns), nil
	}
	if *w.config.Header {
		format.Header = func(textfile.Totals) ([]byte, error) { return w.appendRows(nil, header, 0, 1, titles), nil }
	}
	if err := w.control.Frame(&format, setup.Schema, w.controlRow); err != nil {
		return artifact.Traits{}, err
	}
	return w.Use(setup.Schema, format)
}
