package csv

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// Control implements textfile.Framer.
func (s *syntax) Control() textfile.Control {
	return textfile.Control{Fields: [2][]Field{s.config.HeaderRecord, s.config.Trailer}, Titled: s.hasHeader()}
}

// headerRecord returns the first line from start on that is not blank, if files
// have a header record, and where the text goes on. The delimiter is not known yet.
func (s *syntax) headerRecord(d *dialect, head textfile.Head, start int) (line []byte, next int, _ error) {
	control := s.Control()
	if !control.Has(textfile.Header) || len(head.Text) == 0 {
		return nil, start, nil
	}
	start, _ = d.skipEmptyRows(head.Text, start, head.Whole)
	if next = d.endOfLine(head.Text, start, head.Whole); next < 0 {
		return nil, 0, textfile.ErrShortHead
	}
	marker := s.config.HeaderRecord[control.Marker(textfile.Header)].Value
	if line = head.Text[start:next]; !bytes.Contains(line, []byte(marker)) {
		return nil, 0, control.NoHeader()
	}
	return line, next, nil
}

// Cell implements textfile.Framer. A total with two readings is read as its column is.
func (s *syntax) Cell(found textfile.Layout, edge textfile.Edge, text []byte, i int) (string, error) {
	l, _ := found.(*layout)
	rows := readTable(l.dialect, textfile.Head{Text: text, Whole: true}, 0, 1).rows
	switch {
	case len(rows) > 0 && rows[0].flaw != flawless:
		return "", errors.New(rows[0].flaw.String())
	case len(rows) == 0 || i >= len(rows[0].cells):
		return "", errors.New("it is missing; if the file is cut short, fetch it again")
	}
	content, cell := s.Control().Fields[edge][i], rows[0].cells[i]
	if !content.IsTotal() || cell == "" {
		return cell, nil
	}
	var convention spelling.Convention
	for _, c := range l.Columns {
		if record.Fold(c.Name) == record.Fold(content.Sum) || content.Sum == "" && convention.Mark == spelling.UnknownMark {
			convention = c.Spelling
		}
	}
	total, err := spelling.Convention{}.Append(nil, record.KindDecimal, cell)
	if err != nil {
		total, err = convention.Append(nil, record.KindDecimal, cell)
	}
	if err != nil {
		return "", fmt.Errorf("value %.200q: %w", cell, err)
	}
	return string(total), nil
}

// controlRow spells a header record or trailer.
func (w *writer) controlRow(edge textfile.Edge, values []string) ([]byte, error) {
	row, columns := make(record.Batch, len(values)), make([]outColumn, len(values))
	for i, value := range values {
		columns[i] = outColumn{index: i, guarded: w.config.Spreadsheet && !w.control.Fields[edge][i].IsTotal()}
		if value == "" {
			row[i].AppendNull()
		} else {
			row[i].Append(value)
		}
	}
	return w.appendRows(nil, row, 0, 1, columns), nil
}
