package fixed

import (
	"bytes"
	"errors"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// The bytes that may end a line or a file.
const (
	ebcdicNL, ebcdicLF      = 0x15, 0x25
	endOfFile, ebcdicEnding = 0x1a, 0x3f
)

// form is what the start of a file says about its records. It travels with each
// cut; the fields are the job's, so that a rerun reads by those that were mended.
type form struct {
	// newline is 0 if records have no line ends.
	newline byte
	// converted is as in textfile.Head.
	converted bool
	// unicode means that the text is UTF-8, though the job states a native encoding.
	unicode bool
	// alone means that the text is one record less its line end, and ended that it had one.
	alone, ended bool
}

func (f form) bytes() []byte {
	encoded := []byte{f.newline, 0}
	for i, set := range [...]bool{f.converted, f.unicode, f.alone, f.ended} {
		if set {
			encoded[1] |= 1 << i
		}
	}
	return encoded
}

// layout implements textfile.Layout.
type layout struct {
	*syntax
	form
	// stored is the ruler of the text as it is cut.
	stored ruler
	space  byte
	// ignored holds the prefixes of ReaderConfig.Ignore, as they are stored.
	ignored [][]byte
}

func (s *syntax) layoutOf(f form) *layout {
	l := &layout{syntax: s, form: f, stored: s.ruler, space: ' '}
	if f.unicode {
		l.stored = ruler{characters: s.single != nil}
	}
	if l.stored.ebcdic {
		l.space = 0x40
	}
	for _, prefix := range s.config.Ignore {
		stored, _ := l.stored.store([]byte(prefix)) // newSyntax has tried it
		l.ignored = append(l.ignored, stored)
	}
	return l
}

func (s *syntax) parseLayout(encoded []byte) (*layout, error) {
	if len(encoded) != 2 || (encoded[0] == 0) != s.unended {
		return nil, errors.New("the records were not cut by the fixed reader, or with another `line-end`")
	}
	flag := func(i int) bool { return encoded[1]>>i&1 != 0 }
	return s.layoutOf(form{encoded[0], flag(0), flag(1), flag(2), flag(3)}), nil
}

// line is a stretch of text up to a line end, or of a record's length.
type line struct {
	// text lacks the line end, and size counts it.
	text  []byte
	size  int
	ended bool
}

// line returns the first of text. Its size is 0 if that takes more text to tell.
func (l *layout) line(text []byte, final bool) line {
	if l.alone {
		return line{text, len(text), l.ended}
	}
	if l.unended {
		size, missing := l.stored.advance(text, l.details.length)
		// The last character may not be whole yet.
		if missing == 0 && (final || !l.stored.characters || size+3 <= len(text)) {
			return line{text[:size], size, true}
		}
	} else if n := bytes.IndexByte(text, l.newline); n >= 0 {
		end := n
		for end > 0 && text[end-1] == '\r' {
			end--
		}
		return line{text[:end], n + 1, true}
	}
	if !final {
		return line{}
	}
	return line{l.trimDebris(text), len(text), false}
}

func (l *layout) trimDebris(text []byte) []byte {
	for len(text) > 0 && l.isDebris(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// isDebris reports whether c is what programs leave at the end of a file.
func (l *layout) isDebris(c byte) bool {
	return c == '\r' || c == '\n' || c == endOfFile || l.stored.ebcdic && (c == ebcdicNL || c == ebcdicLF || c == ebcdicEnding)
}

// ignores reports whether a line is no record: it is of a type that the job passes
// over, or blank. Spaces of a record's length are one of NULLs.
func (l *layout) ignores(text []byte) bool {
	if l.alone {
		return false
	}
	for _, prefix := range l.ignored {
		if bytes.HasPrefix(text, prefix) {
			return true
		}
	}
	spaces := 0
	for _, c := range text {
		if c == l.space && !l.unended {
			spaces++
		} else if c != '\t' && !l.isDebris(c) {
			return false
		}
	}
	return spaces != len(text) || spaces != l.details.length
}

// record returns the first record of a final text, and the ignored lines before it.
// Its size is 0 if there is none.
func (l *layout) record(text []byte) (found line, before textfile.Span) {
	for before.Bytes < len(text) {
		if found = l.line(text[before.Bytes:], true); !l.ignores(found.text) {
			return found, before
		}
		before.Bytes, before.Lines = before.Bytes+found.size, before.Lines+1
	}
	return line{}, before
}

// Scan implements textfile.Layout.
func (l *layout) Scan(text []byte, final bool, records, goal int) textfile.Span {
	var span textfile.Span
	at, lines, ignored := 0, 0, 0
	for at < len(text) && span.Records < records && span.Bytes < goal {
		found := l.line(text[at:], final)
		if found.size == 0 {
			break
		}
		if at += found.size; found.ended {
			lines++
		}
		if l.ignores(found.text) {
			ignored++
		} else {
			span.Bytes, span.Records, span.Lines, span.Ignored = at, span.Records+1, lines, ignored
		}
	}
	if span.Records == 0 {
		span.Bytes, span.Lines, span.Ignored = at, lines, ignored
	}
	return span
}

// LineEnd implements textfile.Layout. Without line ends, any byte may end a record.
func (l *layout) LineEnd(text []byte) int {
	if l.unended {
		return 1
	}
	if found := l.line(text, true); len(found.text) == 0 {
		return found.size
	}
	return 0
}

// Fits implements textfile.Layout. A file says nothing of its columns.
func (*layout) Fits(record.Schema) error { return nil }

// Agrees implements textfile.Layout.
func (l *layout) Agrees(earlier textfile.Layout) bool {
	other, ok := earlier.(*layout)
	return ok && l.form == other.form
}
