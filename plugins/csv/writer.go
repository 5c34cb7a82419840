package csv

import (
	"context"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

// formulaStarts are the characters by which a spreadsheet knows a formula.
const formulaStarts = "=+-@\t\r\n"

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

func (w *writer) appendRows(dst []byte, batch record.Batch, columns []outColumn) []byte {
	const sampleRows = 16
	rows, start, delimiter, crlf := batch.Len(), len(dst), w.delimiter, w.config.LineEnd == "crlf"
	for row := range rows {
		if row == sampleRows {
			// Room for rows like the first, within reason, spares growing by steps.
			dst = slices.Grow(dst, min((len(dst)-start)/sampleRows*(rows+rows/8-sampleRows), 4<<20))
		}
		for i := range columns {
			c := &columns[i]
			switch value, present := batch[c.index].At(row); {
			case c.bare || !present:
				dst = append(dst, value...)
			case c.guarded && isFormula(value):
				dst = appendText(dst, "'"+value, delimiter)
			default:
				dst = appendText(dst, value, delimiter)
			}
			dst = append(dst, delimiter)
		}
		if dst = dst[:len(dst)-1]; crlf {
			dst = append(dst, '\r')
		}
		dst = append(dst, '\n')
	}
	return dst
}

func isFormula(value string) bool {
	value = strings.TrimLeft(value, " ")
	return value != "" && strings.IndexByte(formulaStarts, value[0]) >= 0
}

func appendText(dst []byte, value string, delimiter byte) []byte {
	if !needsQuotes(value, delimiter) {
		return append(dst, value...)
	}
	dst = append(dst, quote)
	for {
		n := strings.IndexByte(value, quote)
		if n < 0 {
			return append(append(dst, value...), quote)
		}
		dst, value = append(append(dst, value[:n+1]...), quote), value[n+1:]
	}
}

func needsQuotes(value string, delimiter byte) bool {
	text, at := unsafe.Slice(unsafe.StringData(value), len(value)), 0
	if last := len(text) - 8; last >= 0 {
		delimiters := uint64(delimiter) * lowBits
		for at < last && specials(binary.LittleEndian.Uint64(text[at:]), delimiters) == 0 {
			at += 8
		}
		if at >= last && specials(binary.LittleEndian.Uint64(text[last:]), delimiters) == 0 {
			return false
		}
	}
	for _, c := range text[min(at, len(text)):] {
		if isSpecial(c, delimiter) {
			return true
		}
	}
	return value == ""
}
