// Package nested is what the formats share whose records are trees of named
// values, JSON and XML: cutting a document into records, choosing columns and
// their kinds, and filling a batch with typed values.
package nested

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// MaxRecord bounds a record together with the text since the one before it.
const MaxRecord = 32 << 20

var errLong = fmt.Errorf("no record ends within %d MiB from here; is one left open, or does the job name the wrong part as the records?", MaxRecord>>20)

// Format is a syntax of nested records.
type Format interface {
	// Inspect returns a file's grammar, and the length of what precedes its records.
	// With an error, which may be [textfile.ErrShortHead], that is where the fault is.
	Inspect(head textfile.Head) (Grammar, int, error)
	// NewGrammar returns an empty grammar, for msgpack to fill.
	NewGrammar() Grammar
}

// Grammar reads the records of one file. It travels as msgpack.
type Grammar interface {
	// Next finds the first record of text, under the rules of [textfile.Layout.Scan].
	Next(text []byte, final bool) Item
	// ByLine reports whether a record takes its line end with it.
	ByLine() bool
	// Closes reports whether a file may end in tail, which has no space at its end.
	Closes(tail []byte) bool
	// Parser returns a function that hands b the values of the record at
	// b.Raw[start:end]. Its error rejects the record, unless it is a [Fault] that is Fatal.
	Parser(b *Builder) func(start, end int) error
}

// Item is what [Grammar.Next] has found: the record from Start up to End, or none
// if these are equal. They then count the bytes that are left and hold no record,
// or are 0 to ask for more text.
type Item struct {
	Start, End int
	// Unclosed and Err are as in [textfile.Span]. Err is about the byte at Start.
	Unclosed bool
	Err      error
}

// Broken returns the Item of a fault at an offset.
func Broken(at int, err error) Item { return Item{Start: at, End: at, Err: err} }

// Fault is an error at an offset of [Builder.Raw].
type Fault struct {
	At  int
	Err error
	// Fatal means that the record's end is in doubt, so it cannot be skipped.
	Fatal bool
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// syntax implements textfile.Syntax. A layout is a byte that says whether the
// text was converted, and then the grammar.
type syntax struct{ Format }

func (s syntax) Inspect(head textfile.Head) (textfile.Preamble, error) {
	grammar, size, err := s.Format.Inspect(head)
	switch short := errors.Is(err, textfile.ErrShortHead); {
	case short && len(head.Text) >= MaxRecord:
		return textfile.Preamble{}, fmt.Errorf("line 1: %w", errLong)
	case short:
		return textfile.Preamble{}, err
	case err != nil:
		return textfile.Preamble{}, fmt.Errorf("line %d: %w", 1+lines(head.Text[:size]), err)
	}
	converted := []byte{0}
	if head.Converted {
		converted[0] = 1
	}
	encoded, err := msgpack.Marshal(grammar)
	return textfile.Preamble{Span: textfile.Span{Bytes: size, Lines: lines(head.Text[:size])}, Layout: append(converted, encoded...)}, err
}

func (s syntax) Layout(encoded []byte) (textfile.Layout, error) { return s.layout(encoded) }

func (s syntax) layout(encoded []byte) (*layout, error) {
	l := &layout{Grammar: s.NewGrammar(), encoded: bytes.Clone(encoded)}
	if len(encoded) == 0 || msgpack.Unmarshal(encoded[1:], l.Grammar) != nil {
		return nil, errors.New("the records were not cut by this reader")
	}
	l.converted = encoded[0] == 1
	return l, nil
}

// layout implements textfile.Layout.
type layout struct {
	Grammar
	encoded   []byte
	converted bool
}

func (l *layout) Scan(text []byte, final bool, records, goal int) textfile.Span {
	var span textfile.Span
	for span.Records < records && span.Bytes < min(goal, len(text)) {
		item := l.Next(text[span.Bytes:], final)
		if item.Err == nil && (item.End > MaxRecord || item.End == 0 && len(text)-span.Bytes > MaxRecord) {
			item = Broken(0, errLong)
		}
		if item.Start == item.End {
			if span.Records == 0 {
				span.Bytes, span.Err = item.End, item.Err
			}
			break
		}
		span.Bytes, span.Records, span.Unclosed = span.Bytes+item.End, span.Records+1, item.Unclosed
	}
	span.Lines = lines(text[:span.Bytes])
	return span
}

// LineEnd takes any byte for one where a record closes itself, since a committed
// record can then gain nothing.
func (l *layout) LineEnd(text []byte) int {
	switch {
	case !l.ByLine() || bytes.HasPrefix(text, []byte("\n")):
		return 1
	case bytes.HasPrefix(text, []byte("\r\n")):
		return 2
	}
	return 0
}

// Fits has nothing to check, since each record names its values.
func (*layout) Fits(record.Schema) error { return nil }

func (l *layout) Agrees(earlier textfile.Layout) bool {
	other, ok := earlier.(*layout)
	return ok && bytes.Equal(l.encoded, other.encoded)
}

func lines(text []byte) int { return bytes.Count(text, []byte("\n")) }
