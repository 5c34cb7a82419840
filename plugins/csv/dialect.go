package csv

import (
	"bytes"

	"github.com/millrace/millrace/plugins/internal/textfile"
)

const (
	quote = '"'
	// endOfFile is the Ctrl-Z with which old programs end a file.
	endOfFile = 0x1a
	// maxRecord bounds a record, and so how far a stray quote is followed.
	maxRecord = 16 << 20
	// quoteWindow is how far past a line quotes are looked for at one time.
	quoteWindow = 512
)

// dialect is what it takes to find records and fields.
type dialect struct {
	Delimiter byte `msgpack:"d"`
	// Newline is CR, or LF with any CRs before it.
	Newline byte `msgpack:"n"`
	// Single means that there is one column, so a blank line is a NULL.
	Single bool `msgpack:"s,omitempty"`
	// Padded means that a space after a delimiter is part of the delimiter.
	Padded bool `msgpack:"p,omitempty"`
	// KeepEmpty means that a row of only delimiters is a record.
	KeepEmpty bool `msgpack:"k,omitempty"`
}

// Scan implements textfile.Layout. It looks only for line ends and quotes.
func (d *dialect) Scan(text []byte, final bool, records, goal int) textfile.Span {
	var span textfile.Span
	at, ignored := 0, 0
	unquoted := 0 // text[at:unquoted] has no quote
	for at < len(text) && span.Records < records && span.Bytes < goal {
		if d.mayBeEmpty(text[at]) {
			if end, rows := d.skipEmptyRows(text, at, final); rows > 0 {
				at, ignored = end, ignored+rows
				continue
			}
		}
		end := d.endOfLine(text, at, final)
		if end > unquoted {
			unquoted = max(unquoted, at)
			window := text[unquoted:min(end+quoteWindow, len(text))]
			if q := bytes.IndexByte(window, quote); q < 0 {
				unquoted += len(window)
			} else if unquoted += q; unquoted < end {
				end = d.endOfQuoted(text, at, unquoted, end, final)
			}
		}
		if end < 0 {
			break
		}
		at = end
		span.Bytes, span.Records, span.Ignored = at, span.Records+1, ignored
	}
	if span.Records == 0 {
		span.Bytes, span.Ignored = at, ignored
	}
	span.Lines = d.lines(text[:span.Bytes])
	return span
}

func (d *dialect) lines(text []byte) int { return bytes.Count(text, []byte{d.Newline}) }

// endOfLine returns where the line after text[at] starts, or -1 if that takes
// more text to tell.
func (d *dialect) endOfLine(text []byte, at int, final bool) int {
	if n := bytes.IndexByte(text[at:], d.Newline); n >= 0 {
		return at + n + 1
	}
	if final {
		return len(text)
	}
	return -1
}

// endOfRecord is [dialect.endOfLine] for the record that starts at start.
func (d *dialect) endOfRecord(text []byte, start int, final bool) int {
	if end := d.endOfLine(text, start, final); end >= 0 {
		return d.endOfQuoted(text, start, start, end, final)
	}
	return -1
}

// endOfQuoted follows the quotes of a record from at on, in a line that ends at
// end. A malformed quoted field ends the record with the line on which it opened.
func (d *dialect) endOfQuoted(text []byte, start, at, end int, final bool) int {
	for end >= 0 {
		if at < end && text[at] != quote {
			n := bytes.IndexByte(text[at:end], quote)
			if n < 0 {
				return end
			}
			at += n
		}
		if at >= end {
			return end
		}
		if at > start && !d.endsInDelimiter(text[start:at]) {
			at++ // a bare quote, which opens nothing
			continue
		}
		reach := min(len(text), start+maxRecord+1)
		closed, _ := closeQuote(text[:max(reach, at+1)], at+1)
		switch {
		case closed < 0 && reach == len(text) && !final:
			return -1
		case closed < 0 || closed > start+maxRecord:
			return end
		case closed < len(text) && text[closed] == d.Delimiter:
			at = closed + 1
		default:
			after, ok := d.skipLineEnd(text, closed)
			if !ok {
				return end
			}
			if !final && text[after-1] != d.Newline {
				return -1
			}
			return after
		}
		if at >= end {
			end = d.endOfLine(text, at, final)
		}
	}
	return -1
}

func (d *dialect) endsInDelimiter(text []byte) bool {
	last := len(text) - 1
	return text[last] == d.Delimiter || d.Padded && last > 0 && text[last] == ' ' && text[last-1] == d.Delimiter
}

// closeQuote returns the index after the quote that closes a field whose value
// starts at at, or -1, and whether the value holds doubled quotes.
func closeQuote(text []byte, at int) (closed int, doubled bool) {
	for {
		n := bytes.IndexByte(text[at:], quote)
		if n < 0 {
			return -1, false
		}
		if at += n + 1; at == len(text) || text[at] != quote {
			return at, doubled
		}
		at, doubled = at+1, true
	}
}

// skipLineEnd passes over a line end at text[at], and accepts the end of text too.
func (d *dialect) skipLineEnd(text []byte, at int) (int, bool) {
	for ; at < len(text); at++ {
		if text[at] == d.Newline {
			return at + 1, true
		}
		if text[at] != '\r' {
			return at, false
		}
	}
	return at, true
}

// LineEnd implements textfile.Layout.
func (d *dialect) LineEnd(text []byte) int {
	if n, ok := d.skipLineEnd(text, 0); ok {
		return n
	}
	return 0
}

// trimLineEnd returns a record less its line end.
func (d *dialect) trimLineEnd(text []byte) []byte {
	return bytes.TrimRight(bytes.TrimSuffix(text, []byte{d.Newline}), "\r")
}

// mayBeEmpty spares most records the call of [dialect.skipEmptyRows].
func (d *dialect) mayBeEmpty(first byte) bool { return first <= ' ' || first == d.Delimiter }

// skipEmptyRows passes over the lines from start on that are to be ignored, and
// counts them.
func (d *dialect) skipEmptyRows(text []byte, start int, final bool) (next, rows int) {
	if d.Single {
		return start, 0
	}
	for at := start; at < len(text); at++ {
		c := text[at]
		if c == d.Delimiter && d.KeepEmpty || c != d.Delimiter && c != ' ' && c != '\t' && c != '\r' && c != d.Newline && c != endOfFile {
			break
		}
		if c == d.Newline || final && at == len(text)-1 {
			start, rows = at+1, rows+1
		}
	}
	return start, rows
}
