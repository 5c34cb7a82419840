package csv

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
)

// maxTitles is how many rows above a header are recognised as titles.
const maxTitles = 30

// maxName is the longest cell that is compared with the names in the job.
const maxName = 4 << 10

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
		named := len(wanted) > 0 && (i == 0 || r.filled > widest) && r.has(wanted)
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
		if len(cell) <= maxName {
			cells[record.Fold(cell)] = true
		}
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
