package textfile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
)

// scratches holds text on its way to be converted or compressed.
var scratches = sync.Pool{New: func() any { return new([]byte) }}

// Roll divides an output into numbered files.
type Roll struct {
	Records int64 `doc:"The most records in one file."`
	Size    Size  `doc:"The most bytes in one file before compression, such as 500MB. A single larger record gets a file of its own."`
}

// Size is a number of bytes.
type Size int64

// UnmarshalText reads sizes such as 500MB and 2 GiB.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if *s = Size(n); err != nil || *s < 0 {
		return errors.New("expected a size such as 500MB or 2GiB")
	}
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return fmt.Append(nil, int64(s)), nil }

// Destination holds the properties path, encoding, bom, roll and manifest.
type Destination struct {
	Path     property.Path
	Encoding string
	BOM      bool
	Roll     *Roll
	Manifest property.Path
}

// Totals describes one output file.
type Totals struct {
	// Part numbers the file from 1.
	Part    int
	Records int64
	// Sums has one for each of [Format.Sums]. NULL adds nothing.
	Sums []decimal.Decimal
}

// Format is how a writer spells a file, in UTF-8.
type Format struct {
	// Records appends those from start up to end, with Separator between them. It is
	// called concurrently, and blames a record with fault.AtItem and its index in batch.
	Records   func(dst []byte, batch record.Batch, start, end int) ([]byte, error)
	Separator string
	// Header and Trailer, which may be nil, start and end each file.
	Header, Trailer func(Totals) ([]byte, error)
	// Counted means that Header depends on its Totals.
	Counted bool
	// Sums lists the columns that Totals adds up, each of kind int or decimal, and
	// Columns those that are written. Both index the schema.
	Sums, Columns []int
}

// Sink is all of an artifact.FileWriter and Finisher but its Bind. It encodes,
// compresses and rolls the text of a [Format], and keeps its totals.
type Sink struct {
	to     Destination
	output *Output
	schema record.Schema
	format Format
}

// NewSink returns a Sink without touching its files.
func NewSink(to Destination) (*Sink, error) {
	if r := to.Roll; r != nil && (r.Records < 0 || r.Records == 0 && r.Size == 0) {
		return nil, property.Errorf("roll", "give a number of records, a size, or both")
	}
	if to.Roll == nil && strings.Contains(string(to.Path), partMark) {
		return nil, property.Errorf("path", "%s numbers rolled files; add `roll`, or take it out", partMark)
	}
	output, err := NewOutput(string(to.Path), to.Encoding, to.BOM)
	return &Sink{to: to, output: output}, err
}

// Output returns the sink's encoder.
func (s *Sink) Output() *Output { return s.output }

// spooled reports whether the files can be made only at the end.
func (s *Sink) spooled() bool {
	return s.to.Roll != nil || s.to.Manifest != "" || s.format.Trailer != nil || s.format.Counted || s.format.Separator != ""
}

// Use binds the sink to a format for records of schema.
func (s *Sink) Use(schema record.Schema, format Format) (artifact.Traits, error) {
	s.schema, s.format = schema, format
	traits := artifact.Traits{Independent: true, Path: string(s.to.Path), Spooled: s.spooled()}
	header, trailer, err := s.frame(Totals{Part: 1, Sums: make([]decimal.Decimal, len(format.Sums))})
	if err != nil {
		return traits, err
	}
	if err := s.output.Check(string(header) + string(trailer)); err != nil {
		return traits, property.Errorf("encoding", "the header or trailer: %w", err)
	}
	if traits.Spooled {
		traits.Header = fmt.Appendf(nil, "spool 1 %v %v %v\n", s.to.Roll != nil, s.fields(format.Columns), s.fields(format.Sums))
		return traits, nil
	}
	traits.Header, err = s.output.First(header)
	return traits, err
}

func (s *Sink) fields(columns []int) (names []string) {
	for _, column := range columns {
		names = append(names, s.schema[column].Name)
	}
	return names
}

// frame returns the text around a file's records.
func (s *Sink) frame(totals Totals) (header, trailer []byte, err error) {
	if s.format.Header != nil {
		header, err = s.format.Header(totals)
	}
	if s.format.Trailer != nil && err == nil {
		trailer, err = s.format.Trailer(totals)
	}
	return header, trailer, err
}

// Encode implements artifact.FileWriter.
func (s *Sink) Encode(_ context.Context, dst []byte, batch record.Batch) ([]byte, error) {
	records, run := batch.Len(), batch.Len()
	if s.to.Roll != nil { // any record may begin a file
		run = 1
	}
	out, err := dst, error(nil)
	for start := 0; start < records && err == nil; start += run {
		if s.spooled() {
			out, err = s.appendRun(out, batch, start, start+run)
		} else {
			out, err = s.appendText(out, batch, start, start+run, s.output.Append)
		}
	}
	if err != nil {
		return dst, err
	}
	return out, nil
}

// appendText appends records as store turns them into bytes.
func (s *Sink) appendText(dst []byte, batch record.Batch, start, end int, store func(dst, text []byte) ([]byte, error)) ([]byte, error) {
	if s.output.Plain() {
		return s.format.Records(dst, batch, start, end)
	}
	scratch, _ := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	text, err := s.format.Records((*scratch)[:0], batch, start, end)
	if err != nil {
		return dst, err
	}
	*scratch = text
	if dst, err = store(dst, text); err != nil {
		return dst, s.blame(batch, start, end, err)
	}
	return dst, nil
}

// appendRun appends records to the spool: the length of their bytes, those bytes,
// their number, and each sum after its length. A file's bytes are compressed here,
// on the workers, unless it is rolled.
func (s *Sink) appendRun(dst []byte, batch record.Batch, start, end int) ([]byte, error) {
	store := s.output.Append
	if s.to.Roll != nil {
		store = s.output.convert
	}
	at := len(dst)
	dst, err := s.appendText(binary.LittleEndian.AppendUint32(dst, 0), batch, start, end, store)
	if err != nil {
		return nil, err
	}
	binary.LittleEndian.PutUint32(dst[at:], uint32(len(dst)-at-4))
	dst = binary.AppendUvarint(dst, uint64(end-start))
	for _, column := range s.format.Sums {
		var sum decimal.Decimal
		for row := start; row < end; row++ {
			if text, present := batch[column].At(row); present {
				value, err := decimal.Parse(text)
				if err != nil {
					return nil, s.refuse(row, column, text, err)
				}
				sum = sum.Add(value)
			}
		}
		at = len(dst)
		dst = sum.Append(binary.LittleEndian.AppendUint32(dst, 0))
		binary.LittleEndian.PutUint32(dst[at:], uint32(len(dst)-at-4))
	}
	return dst, nil
}

// blame finds the first value that the encoding cannot hold.
func (s *Sink) blame(batch record.Batch, start, end int, cause error) error {
	for row := start; row < end; row++ {
		for _, column := range s.format.Columns {
			value, _ := batch[column].At(row)
			if err := s.output.Check(value); err != nil {
				return s.refuse(row, column, value, err)
			}
		}
	}
	return fault.Fatal.Wrap(cause)
}

func (s *Sink) refuse(row, column int, value string, err error) error {
	return fault.AtItem(row, fault.Constraint.Wrap(&record.ValueError{Column: s.schema[column].Name, Value: value, Err: err}))
}
