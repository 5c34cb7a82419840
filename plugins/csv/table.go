package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/plugins/internal/textfile"
)

const (
	// delimiters are those that are recognised. The first is the default.
	delimiters = ",;\t|"
	// shapeRows is how many rows are looked at for the delimiter and the header.
	shapeRows = 100
	// fewRows is how many rows a head must have, unless it is the whole file.
	fewRows = 8
)

// table is the start of a file, as it reads with one delimiter.
type table struct {
	dialect
	rows []row // those that are not empty
	// width is the commonest number of fields.
	width int
	// header is the index of the header in rows, and named means that it has
	// all the columns that the job names.
	header int
	named  bool
}

type row struct {
	start, end int
	// cells holds the values, trimmed. It is nil if the row has a flaw.
	cells  []string
	flaw   flaw
	filled int
	// spaced means that some value follows its delimiter after a space, and tight
	// that some unquoted one follows it without.
	spaced, tight bool
	// afterGap means that an empty row comes before this one.
	afterGap bool
}

// readTable reads up to so many rows from start on.
func readTable(d dialect, head textfile.Head, start, most int) *table {
	t, text := &table{dialect: d}, head.Text
	var fields []field
	widths := map[int]int{}
	for gap := false; start < len(text) && len(t.rows) < most; {
		if end, rows := d.skipEmptyRows(text, start, head.Whole); rows > 0 {
			start, gap = end, true
			continue
		}
		r := row{start: start, end: d.endOfRecord(text, start, head.Whole), afterGap: gap}
		if r.end < 0 {
			break
		}
		line := text[start:r.end]
		var count int
		if count, _, r.flaw = d.split(line, 0, fields); r.flaw == flawless {
			if count = min(count, maxColumns+1); count > len(fields) {
				fields = make([]field, count)
				d.split(line, 0, fields)
			}
			r.setCells(line, fields[:count])
			if widths[count]++; widths[count] > widths[t.width] || widths[count] == widths[t.width] && t.width == 1 {
				t.width = count
			}
		}
		t.rows, start, gap = append(t.rows, r), r.end, false
	}
	return t
}

func (r *row) setCells(text []byte, fields []field) {
	r.cells = make([]string, len(fields))
	for i, f := range fields {
		value := text[f.start:f.end]
		if i > 0 && len(value) > 0 {
			spaced := text[int(f.start)-1-count(f.quoted)] == ' '
			r.spaced, r.tight = r.spaced || spaced, r.tight || !spaced && !f.quoted
		}
		if f.doubled {
			value = appendUndoubled(nil, value)
		}
		if r.cells[i] = strings.TrimSpace(asString(value)); r.cells[i] != "" {
			r.filled++
		}
	}
}

// chooseTable reads the head with the stated delimiter, or else with the one
// that fits best.
func (s *syntax) chooseTable(head textfile.Head, start int, newline, stated byte) (*table, error) {
	candidates := delimiters
	if stated != 0 {
		candidates = string(rune(stated))
	}
	var best, rival *table
	for _, delimiter := range []byte(candidates) {
		if best != nil && best.isPlain() && bytes.IndexByte(best.firstLine(head), delimiter) < 0 &&
			!slices.ContainsFunc(best.rows, func(r row) bool { return len(r.cells) != best.columns() }) {
			continue // it could fit only worse
		}
		t := s.tryDialect(dialect{Delimiter: delimiter, Newline: newline}, head, start)
		if best == nil {
			best = t
		} else if order := slices.Compare(s.fit(t), s.fit(best)); order > 0 {
			best, rival = t, nil
		} else if order == 0 && t.columns() > 1 {
			rival = t
		}
	}
	// Rows of a megabyte and more must do with a smaller sample.
	if enough := len(best.rows) >= fewRows || len(best.rows) > 0 && len(head.Text) > maxRecord/2; !enough && !head.Whole {
		return nil, textfile.ErrShortHead
	}
	if rival != nil {
		return nil, fmt.Errorf("the fields could be separated by %q or by %q; set `delimiter`", best.Delimiter, rival.Delimiter)
	}
	if len(best.rows) == shapeRows && len(s.config.Types) > 0 {
		best.rows = readTable(best.dialect, head, start, len(head.Text)).rows
	}
	return best, nil
}

// tryDialect reads the head with a delimiter, and finds out if it is padded.
func (s *syntax) tryDialect(d dialect, head textfile.Head, start int) *table {
	read := func(padded bool) *table {
		d.Padded = padded
		t := readTable(d, head, start, shapeRows)
		s.findHeader(t)
		return t
	}
	tight, padding := read(false), []byte{d.Delimiter, ' '}
	if tight.isPlain() && !bytes.Contains(tight.firstLine(head), padding) {
		return tight
	}
	if s.hasHeader() && d.Delimiter != ' ' && bytes.Contains(head.Text, padding) {
		if t := read(true); t.showsPadding() {
			return t
		}
	}
	return tight
}

// isPlain reports whether the first row has several columns, and all that the job names.
func (t *table) isPlain() bool { return t.named && t.header == 0 && t.columns() > 1 }

func (t *table) firstLine(head textfile.Head) []byte { return head.Text[t.rows[0].start:t.rows[0].end] }

// showsPadding reports whether a space follows each delimiter of the header,
// and of most rows.
func (t *table) showsPadding() bool {
	if t.columns() < 2 || !t.rows[t.header].spaced || t.rows[t.header].tight {
		return false
	}
	lead := 0
	for _, r := range t.rows[t.header+1:] {
		lead += count(r.spaced && !r.tight) - count(r.tight)
	}
	return lead > 0
}

// columns returns the number of fields in the header or first row.
func (t *table) columns() int {
	if len(t.rows) == 0 {
		return 0
	}
	return len(t.rows[t.header].cells)
}

// fit ranks a table by its merits, the weightiest first.
func (s *syntax) fit(t *table) []int {
	columns, regular := t.columns(), 0
	if !s.hasHeader() {
		if columns = len(s.config.Columns); columns == 0 {
			columns = t.width
		}
	}
	for _, r := range t.rows[t.header:] {
		if len(r.cells) == columns {
			regular++
		}
	}
	rows := max(len(t.rows)-t.header, 1)
	if columns < 2 {
		// A delimiter that splits nothing is no evidence, but is better than one
		// that breaks the header or the one column that the job names.
		return []int{count(t.named), 0, count(columns == 1), count(t.named) * regular}
	}
	// A header with a delimiter in its names splits into fewer, or into uneven rows.
	return []int{count(t.named), 1, count(2*regular > rows), regular - rows, -t.header, s.width(t, columns)}
}

// width counts in favour of a delimiter only in a header. In data, decimal
// commas can outnumber the delimiters.
func (s *syntax) width(t *table, columns int) int {
	if !s.hasHeader() || t.named {
		return 0
	}
	return columns
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}
