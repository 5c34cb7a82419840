package fixed

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	*textfile.Sink
	*design
	lineEnd string
	schema  record.Schema
	// columns holds the index in schema of each slot, or -1.
	columns []int
}

func newWriter(_ context.Context, config WriterConfig) (artifact.Writer, error) {
	d, err := newDesign(config.Records, config.LineEnd)
	if err != nil {
		return nil, err
	}
	sink, err := textfile.NewSink(textfile.Destination{Path: config.Path, Encoding: config.Encoding, Roll: config.Roll, Manifest: config.Manifest})
	if err != nil {
		return nil, err
	}
	return &writer{Sink: sink, design: d, lineEnd: map[string]string{"lf": "\n", "crlf": "\r\n"}[config.LineEnd]}, nil
}

func (w *writer) Bind(_ context.Context, setup artifact.Setup) (artifact.Traits, error) {
	w.schema, w.columns = setup.Schema, make([]int, len(w.details.slots))
	format := textfile.Format{Records: w.appendRecords}
	for i := range w.details.slots {
		s := &w.details.slots[i]
		w.columns[i] = -1
		err := w.Output().Check(s.Value)
		if s.Name != "" {
			if w.columns[i], err = w.schema.Find(s.Name); err == nil {
				format.Columns = append(format.Columns, w.columns[i])
				err = s.settle(w.schema[w.columns[i]].Kind)
			}
		}
		if err != nil {
			return artifact.Traits{}, property.At(err, "fields", strconv.Itoa(i))
		}
	}
	if err := w.control.Frame(&format, w.schema, w.controlRecord); err != nil {
		return artifact.Traits{}, err
	}
	return w.Use(w.schema, format)
}

func (w *writer) appendRecords(dst []byte, batch record.Batch, start, end int) ([]byte, error) {
	dst = slices.Grow(dst, min((end-start)*(w.details.length+len(w.lineEnd)), 4<<20))
	for row := start; row < end; row++ {
		passed := 0
		for i, column := range w.columns {
			s := &w.details.slots[i]
			value, kind := s.Value, s.kind
			if column >= 0 {
				value, _ = batch[column].At(row)
				kind = w.schema[column].Kind
			}
			var err error
			if dst, err = w.appendField(appendRepeated(dst, ' ', s.from-passed), s, kind, value); err != nil {
				return nil, fault.AtItem(row, fault.Constraint.Wrap(&record.ValueError{Column: s.Name, Value: value, Err: err}))
			}
			passed = s.to
		}
		dst = append(appendRepeated(dst, ' ', w.details.length-passed), w.lineEnd...)
	}
	return dst, nil
}

func (w *writer) controlRecord(edge textfile.Edge, values []string) (text []byte, err error) {
	passed := 0
	for i, value := range values {
		s := &w.edges[edge].slots[i]
		if text, err = w.appendField(appendRepeated(text, ' ', s.from-passed), s, record.KindDecimal, value); err != nil {
			return nil, fault.Fatal.Errorf("field %d of the %s: value %q: %w", i+1, edge, value, err)
		}
		passed = s.to
	}
	return append(appendRepeated(text, ' ', w.edges[edge].length-passed), w.lineEnd...), nil
}

// appendField appends a value of some kind in the slot's width. NULL is "", and blank.
func (w *writer) appendField(dst []byte, s *slot, kind record.Kind, value string) (_ []byte, err error) {
	room, start := s.to-s.from, len(dst)
	if value == "" && s.isFiller() {
		return appendRepeated(dst, s.pad, room), nil
	} else if value == "" {
		return appendRepeated(dst, ' ', room), nil
	}
	if kind != s.kind && s.kind != record.KindText {
		if value, err = s.kind.Normalize(value); err != nil {
			return dst, err
		}
	}
	switch {
	case s.isNumber():
		dst, err = s.appendSpelledNumber(dst, value)
	case s.date.parts != nil:
		dst, err = s.date.appendSpelled(dst, s.kind, value)
	case hasLineBreak(bytesOf(value)) || w.ebcdic && strings.Contains(value, "\u0085"):
		err = errors.New("a fixed-width record cannot hold a line break; replace it first")
	default:
		dst = append(dst, value...)
	}
	if err != nil {
		return dst, err
	}
	width, err := w.width(dst[start:])
	if err != nil {
		return dst, w.Output().Check(value)
	}
	if width > room {
		return dst, fmt.Errorf("it takes %d %s, and the field has %d; shorten it first, or widen the field", width, w.unit(), room)
	}
	size := len(dst) - start
	if dst = appendRepeated(dst, s.pad, room-width); s.right && width < room {
		copy(dst[start+room-width:], dst[start:start+size])
		appendRepeated(dst[:start], s.pad, room-width)
	}
	return dst, nil
}
