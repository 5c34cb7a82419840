package json

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/nested"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

// writer implements artifact.FileWriter.
type writer struct {
	*textfile.Sink
	config  WriterConfig
	array   bool
	keys    []string
	members []member
}

// member is one column as it is written.
type member struct {
	record.Field
	index int    // in the batch
	key   []byte // in quotes, with its colon
}

func writerOf(array bool) func(context.Context, WriterConfig) (artifact.Writer, error) {
	return func(_ context.Context, c WriterConfig) (artifact.Writer, error) {
		keys, err := splitKeys(c.Records)
		if err != nil {
			return nil, err
		} else if keys != nil && !array {
			return nil, property.Errorf("records", "JSON Lines have no array; use the writer json")
		}
		sink, err := textfile.NewSink(textfile.Destination{Path: c.Path, Roll: c.Roll, Manifest: c.Manifest})
		if err != nil {
			return nil, err
		}
		return &writer{Sink: sink, config: c, array: array, keys: keys}, nil
	}
}

func (w *writer) Bind(_ context.Context, setup artifact.Setup) (artifact.Traits, error) {
	names, indexes, err := nested.Pick(setup.Schema, w.config.Columns)
	if err != nil {
		return artifact.Traits{}, err
	}
	w.members = make([]member, len(names))
	for i, index := range indexes {
		key, err := appendString(nil, names[i])
		if err != nil {
			return artifact.Traits{}, property.Errorf("columns", "the name %q %w", names[i], err)
		}
		w.members[i] = member{setup.Schema[index], index, append(key, ':')}
	}
	format := textfile.Format{Records: w.appendRecords, Columns: indexes}
	if w.array {
		format.Separator = ","
		format.Header = func(textfile.Totals) ([]byte, error) { return appendOpening(nil, w.keys), nil }
		format.Trailer = func(textfile.Totals) ([]byte, error) {
			return []byte("\n]" + strings.Repeat("}", len(w.keys)) + "\n"), nil
		}
	}
	return w.Use(setup.Schema, format)
}

// appendRecords gives each record a line, which in an array it starts and does not end.
func (w *writer) appendRecords(dst []byte, batch record.Batch, start, end int) (_ []byte, err error) {
	for row := start; row < end; row++ {
		if w.array && row > start {
			dst = append(dst, ",\n"...)
		} else if w.array {
			dst = append(dst, '\n')
		}
		if dst, err = w.appendObject(dst, batch, row); err != nil {
			return nil, err
		}
		if !w.array {
			dst = append(dst, '\n')
		}
	}
	return dst, nil
}

func (w *writer) appendObject(dst []byte, batch record.Batch, row int) (_ []byte, err error) {
	dst = append(dst, '{')
	first := len(dst)
	for i := range w.members {
		m := &w.members[i]
		value, present := batch[m.index].At(row)
		if !present && w.config.OmitNulls {
			continue
		}
		if len(dst) > first {
			dst = append(dst, ',')
		}
		if dst = append(dst, m.key...); !present {
			dst = append(dst, "null"...)
		} else if dst, err = appendValue(dst, m.Kind, value); err != nil {
			return nil, nested.Refuse(row, m.Name, value, err)
		}
	}
	return append(dst, '}'), nil
}

func appendValue(dst []byte, kind record.Kind, value string) ([]byte, error) {
	switch kind {
	case record.KindInt, record.KindDecimal, record.KindFloat:
		if value == "" || endOfNumber(nested.Bytes(value), 0) != len(value) {
			return nil, errors.New("JSON has no such number; make it NULL or text")
		}
		return append(dst, value...), nil
	case record.KindBool:
		if value != "true" && value != "false" {
			return nil, errors.New("not true or false")
		}
		return append(dst, value...), nil
	case record.KindJSON:
		var s skimmer
		if s.skim(nested.Bytes(value), 0) == len(value) && !s.spaced && utf8.ValidString(value) {
			return append(dst, value...), nil
		}
		dst, err := jsontext.AppendFormat(dst, value, asWritten)
		_, err = reword(err, 0)
		return dst, err
	}
	return appendString(dst, value)
}

func appendString(dst []byte, text string) ([]byte, error) {
	switch {
	case !utf8.ValidString(text):
		return nil, errors.New("has bytes that are not UTF-8")
	case endOfPlain(nested.Bytes(text), 0) < len(text):
		return jsontext.AppendQuote(dst, text)
	}
	return append(append(append(dst, '"'), text...), '"'), nil
}
