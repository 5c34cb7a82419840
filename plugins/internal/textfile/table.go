package textfile

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
)

// Records is the half of a format's reader that knows values.
type Records interface {
	artifact.Decoder
	Schema(ctx context.Context) (record.Schema, error)
}

// Table is a [Reader] that can look at its records' values. That makes it an
// artifact.GroupPartitioner and an artifact.Verifier too.
type Table struct {
	*Reader
	records Records
}

// NewTable returns the Table of a reader. If files have control records, their
// Decoder must take any column as text when the schema says so.
func NewTable(reader *Reader, records Records) *Table { return &Table{reader, records} }

// Framer is a [Syntax] whose files may have control records. Its Inspect passes
// over the header record. The trailer is the last record that Scan finds.
type Framer interface {
	Control() Control
	// Cell returns field i of a control record, a total in its canonical spelling.
	// text is as Scan passes over it, with its line end and ignored lines before it.
	Cell(layout Layout, edge Edge, text []byte, i int) (string, error)
}

// Sealer is a [Syntax] in whose files a flaw anywhere may show only at the end.
type Sealer interface {
	// Sealed reports whether CheckEnd is needed.
	Sealed() bool
	// CheckEnd is given the text of a file's last cut.
	CheckEnd(layout Layout, text []byte) error
}

// frame finds the control records of a Syntax's files. The zero value has none.
type frame struct {
	Control
	framer Framer
}

func frameOf(syntax Syntax) (frame, error) {
	framer, ok := syntax.(Framer)
	if !ok {
		return frame{}, nil
	}
	f := frame{framer.Control(), framer}
	for _, edge := range [...]Edge{Header, Trailer} {
		if f.Has(edge) && f.Marker(edge) < 0 {
			return f, property.Errorf(edge.Key(), "give it a field with a `value`, by which it can be told from a record")
		}
	}
	return f, f.Check()
}

// is reports whether text has the marker of a control record.
func (f frame) is(layout Layout, edge Edge, text []byte) bool {
	marker := f.Marker(edge)
	value, err := f.framer.Cell(layout, edge, text, marker)
	return err == nil && value == f.Fields[edge][marker].Value
}

// prepare checks that a file has its header record, and has s keep its trailer
// from the records.
func (f frame) prepare(s *stream, preamble Preamble) error {
	if f.Has(Trailer) {
		s.isTrailer = func(text []byte) bool { return f.is(s.layout, Trailer, text) }
	}
	if s.ended() && (f.Has(Header) || f.Has(Trailer)) {
		return errors.New("is empty, without even its control records; fetch it again")
	}
	if f.Has(Header) && !f.is(s.layout, Header, preamble.Header) {
		return f.NoHeader()
	}
	return nil
}

// NoHeader returns the error of a file that lacks its header record.
func (c Control) NoHeader() error {
	return fmt.Errorf("does not start with a header record, which is marked %q; is this the right file, and the right `encoding`?",
		c.Fields[Header][c.Marker(Header)].Value)
}

// scan is Layout.Scan from an offset in ahead, less a record that may yet prove
// to be the trailer, or is.
func (s *stream) scan(from, records, goal int) Span {
	text := s.ahead[from:]
	span := s.layout.Scan(text, s.final, records, goal)
	if s.isTrailer == nil || span.Records > 0 && s.layout.Scan(text[span.Bytes:], s.final, 1, 1).Records > 0 {
		return span
	}
	var before Span
	if span.Records > 1 {
		before = s.layout.Scan(text, s.final, span.Records-1, goal)
	}
	if s.final && (span.Records == 0 || !s.isTrailer(text[before.Bytes:span.Bytes])) {
		return span
	}
	return before
}

// takeTrailer takes all that is left, which is the trailer among ignored lines.
func (s *stream) takeTrailer() (Span, []byte) {
	span := s.layout.Scan(s.ahead, true, 1, 1)
	s.trailer = s.ahead[:span.Bytes]
	span.add(s.layout.Scan(s.ahead[span.Bytes:], true, 1, 1))
	span.Records = 0
	return span, s.take(len(s.ahead))
}

// piece is a raw cut that no lane reads.
type piece struct {
	Stamp
	raw []byte
}

// pieceBytes is the size of a piece.
const pieceBytes = 1 << 20

// pieces calls visit for all the records of a file that has just been inspected.
func (t *Table) pieces(ctx context.Context, path string, s *stream, preamble Preamble, visit func(piece) error) error {
	s.take(preamble.Bytes)
	stamp := Stamp{File: []byte(t.dir.Shown(path)), Line: 1 + preamble.Lines, Layout: preamble.Layout}
	for !s.ended() {
		span, text, err := s.cut(everything, pieceBytes)
		if stamp.Records = span.Records; err == nil && span.Records > 0 {
			err = visit(piece{stamp, text})
		}
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		stamp.Line += span.Lines
	}
	return nil
}
