package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

const (
	// delimiters are those that are recognised. The first is the default.
	delimiters = ",;\t|"
	// shapeRows is how many rows are looked at for the delimiter and the header.
	shapeRows = 100
	// fewRows is how many rows a head must have, unless it is the whole file.
	fewRows   = 8
	maxTitles = 30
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
	// tight means that some value follows its delimiter without a space.
	tight bool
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
		r.tight = r.tight || i > 0 && len(value) > 0 && text[int(f.start)-1-count(f.quoted)] != ' '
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

// tryDialect reads the head with a delimiter. A space after it is padding if the
// header has one after each, and so has every row.
func (s *syntax) tryDialect(d dialect, head textfile.Head, start int) *table {
	read := func(padded bool) *table {
		d.Padded = padded
		t := readTable(d, head, start, shapeRows)
		s.findHeader(t)
		return t
	}
	if s.hasHeader() && d.Delimiter != ' ' && bytes.Contains(head.Text, []byte{d.Delimiter, ' '}) {
		t := read(true)
		if t.columns() > 1 && slices.ContainsFunc(t.rows[t.header+1:], func(r row) bool { return r.filled > 1 }) &&
			!slices.ContainsFunc(t.rows[t.header:], func(r row) bool { return r.tight }) {
			return t
		}
	}
	return read(false)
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

// findHeader passes over title rows, on evidence only: a row that it cannot
// prove to be the header leaves the first row in that place.
func (s *syntax) findHeader(t *table) {
	if !s.hasHeader() {
		return
	}
	most := maxTitles
	if s.config.SkipLines != nil {
		most = 0
	}
	widest, wanted := 0, s.wantedNames() // of the rows above
	for i, r := range t.rows[:min(len(t.rows), most+1)] {
		named := len(wanted) > 0 && r.has(wanted)
		if named && i == 0 {
			t.named = true
			if len(r.cells) > 1 || t.width == 1 {
				return
			}
		}
		if i > 0 && r.filled > widest {
			if named {
				t.header, t.named = i, true
				return
			}
			if t.header == 0 && !t.named && t.showsHeader(i, widest) {
				t.header = i
			}
		}
		widest = max(widest, r.filled)
	}
}

func (s *syntax) wantedNames() []string {
	names := slices.Clone(s.config.Columns)
	for _, t := range s.config.Types {
		names = append(names, t.Key)
	}
	return names
}

func (r *row) has(names []string) bool {
	if len(r.cells) == 0 {
		return false
	}
	cells := make(map[string]bool, len(r.cells))
	for _, cell := range r.cells {
		cells[record.Fold(cell)] = true
	}
	return !slices.ContainsFunc(names, func(name string) bool { return !cells[record.Fold(name)] })
}

// showsHeader reports whether the shape of the table shows row i to be its
// header, below rows that have at most so many values.
func (t *table) showsHeader(i, above int) bool {
	r := t.rows[i]
	if len(r.cells) != t.width || r.filled < 2 || slices.ContainsFunc(r.cells, spelling.IsValue) ||
		slices.ContainsFunc(t.rows[:i], func(title row) bool { return title.filled == 1 && title.cells[0] == "" }) {
		return false
	}
	heads := false
	for column, cell := range r.cells {
		heads = heads || cell != "" && t.holdsValues(column, i+1)
	}
	if above > 1 {
		return heads && r.afterGap
	}
	return heads || r.afterGap
}

// holdsValues reports whether a column has numbers or dates from row i on, and
// hardly anything else.
func (t *table) holdsValues(column, i int) bool {
	values, others := 0, 0
	for _, r := range t.rows[i:min(len(t.rows), shapeRows)] {
		switch {
		case len(r.cells) != t.width || column >= t.width || r.cells[column] == "":
		case spelling.IsValue(r.cells[column]):
			values++
		default:
			others++
		}
	}
	return values > 4*others
}

// doubtHeader returns an error if the row in the header's place may be a title
// or a record, and the job has not said what it is.
func (s *syntax) doubtHeader(t *table) error {
	header := t.rows[t.header]
	switch {
	case header.flaw != flawless:
		return fmt.Errorf("the header has a flaw: %s", header.flaw)
	case t.named:
		return nil
	case s.config.SkipLines == nil && t.header+1 < len(t.rows) && len(header.cells) > 1 &&
		header.cells[len(header.cells)-1] == "" && 2*header.filled <= t.rows[t.header+1].filled:
		return errors.New("this could be a title, or a header with names missing; set `skip-lines` to the number of lines above the header, even 0")
	case s.config.Header != nil:
		return nil
	}
	values := 0
	for column, cell := range header.cells {
		isYear := len(cell) == 4 && (cell[:2] == "19" || cell[:2] == "20")
		switch isValue := spelling.IsValue(cell); {
		case isValue && !isYear:
			values++
		case !isValue && cell != "" && t.holdsValues(column, t.header+1):
			return nil
		}
	}
	if values > 0 {
		return errors.New("this looks like a record, not a header; set `header: false` and name the `columns`, or set `header: true`")
	}
	return nil
}
