// Package textfile is what readers and writers of text files share, whatever
// their format: finding the files, compression, character sets, cutting at
// record boundaries, safe restart, and ranges that are read in parallel.
//
// A format supplies a [Syntax], and sees UTF-8 text unless it keeps the encoding to
// itself. Offsets and hashes are of that text, which for a plain file is the file.
package textfile

import (
	"errors"

	"github.com/millrace/millrace/core/record"
)

// Syntax is a file format.
type Syntax interface {
	// Inspect finds out from the start of a file how it is laid out. It may
	// return [ErrShortHead] unless head.Whole is set.
	Inspect(head Head) (Preamble, error)
	// Layout reads a Preamble.Layout, which may come from another process.
	Layout(encoded []byte) (Layout, error)
}

// ErrShortHead asks for a longer [Head].
var ErrShortHead = errors.New("the first records are too long; is this the right file, and the right `encoding`?")

// Head is the start of a file's text, less its byte order mark.
type Head struct {
	Text []byte
	// Whole means that Text is all of the file.
	Whole bool
	// Converted means that the file has a stated encoding, and that U+FFFD
	// stands for bytes which that encoding does not have.
	Converted bool
	// Marked means that the file has a byte order mark.
	Marked bool
}

// Preamble is what comes before a file's first record.
type Preamble struct {
	Span
	// Layout is all that cutting and decoding need to know of the file.
	Layout []byte
	// Header is the header record of a [Framer].
	Header []byte
}

// Layout finds the records of one file.
type Layout interface {
	// Scan passes over the whole records at the start of text, and the ignored
	// lines before each. It stops after so many records, or after the record
	// that reaches so many bytes. final says that nothing follows text. Ignored
	// lines that no record follows are passed over only if no record precedes
	// them, so a Span that has records ends with one.
	//
	// Where a record ends must depend only on the text from its start on, and
	// must not change when the text is cut off at a later record's start.
	Scan(text []byte, final bool, records, bytes int) Span
	// LineEnd returns the length of the line end that text starts with, or 0.
	LineEnd(text []byte) int
	// Fits returns an error unless the records can be read as those of schema.
	Fits(schema record.Schema) error
	// Agrees reports whether a record means the same as it did in an earlier
	// layout of the same Syntax.
	Agrees(earlier Layout) bool
}

// Span measures a stretch of text.
type Span struct {
	Bytes, Records int
	// Lines counts line ends, and Ignored the lines that are neither records
	// nor a header.
	Lines, Ignored int
	// Err says why the text cannot be divided into records, and fails the step. The
	// Span then has no records, and Lines counts those before the fault.
	Err error
	// Unclosed means that a final text ends with a record where a file must not, as
	// a range does and a truncated document too.
	Unclosed bool
}

// ErrUnclosed is a document whose end is missing.
var ErrUnclosed = errors.New("the file ends before its document does, so it is cut short; fetch it again")

func (s *Span) add(more Span) {
	s.Bytes += more.Bytes
	s.Records += more.Records
	s.Lines += more.Lines
	s.Ignored += more.Ignored
}
