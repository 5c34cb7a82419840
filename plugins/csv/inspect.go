package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/wire"
	"github.com/millrace/millrace/plugins/internal/spelling"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// syntax implements textfile.Syntax.
type syntax struct {
	config    ReaderConfig
	delimiter byte // 0 unless stated
}

func (s *syntax) Layout(encoded []byte) (textfile.Layout, error) { return parseLayout(encoded) }

func (s *syntax) hasHeader() bool { return s.config.Header == nil || *s.config.Header }

func (s *syntax) Inspect(head textfile.Head) (textfile.Preamble, error) {
	l := &layout{NullValues: s.config.NullValues, Converted: head.Converted}
	l.Newline = newlineOf(head.Text)
	start, delimiter, err := s.skipLines(&l.dialect, head)
	if err != nil {
		return textfile.Preamble{}, err
	}
	control, start, err := s.headerRecord(&l.dialect, head, start)
	if err != nil {
		return textfile.Preamble{}, err
	}
	span, err := s.inspect(l, head, start, delimiter)
	if err != nil {
		return textfile.Preamble{}, err
	}
	span.Lines = l.lines(head.Text[:span.Bytes])
	span.Ignored -= l.lines(control)
	l.Single, l.KeepEmpty = len(l.Columns) == 1, s.config.KeepEmptyRows
	encoded, err := wire.Marshal(l)
	return textfile.Preamble{Span: span, Layout: encoded, Header: control}, err
}

// inspect fills l in, and returns the bytes and ignored lines before the records.
func (s *syntax) inspect(l *layout, head textfile.Head, start int, delimiter byte) (textfile.Span, error) {
	var none textfile.Span
	t, err := s.chooseTable(head, start, l.Newline, delimiter)
	if err != nil {
		return none, err
	}
	l.dialect = t.dialect
	span, body := textfile.Span{Bytes: start, Ignored: l.lines(head.Text[:start])}, t.rows
	switch {
	case !s.hasHeader():
		l.Columns = s.namelessColumns(t)
	case len(t.rows) > 0:
		header := t.rows[t.header]
		span, body = textfile.Span{Bytes: header.end, Ignored: l.lines(head.Text[:header.start])}, t.rows[t.header+1:]
		if err = checkHeaderText(l, head.Text[header.start:header.end]); err == nil {
			l.Columns, err = s.headerColumns(t)
		}
		if err != nil {
			return none, fmt.Errorf("line %d: %w", span.Ignored+1, err)
		}
	}
	if len(l.Columns) > maxColumns {
		return none, fmt.Errorf("more than %d columns", maxColumns)
	}
	s.learnSpelling(l, body)
	return span, nil
}

// newlineOf returns CR if a lone one ends the first line, and otherwise LF.
func newlineOf(text []byte) byte {
	at, quoted := bytes.IndexAny(text, "\r\n"), false
	for i, c := range text {
		if quoted = quoted != (c == quote); !quoted && (c == '\r' || c == '\n') {
			at = i
			break
		}
	}
	if at >= 0 && text[at] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(text[at:], "\r"), []byte("\n")) {
		return '\r'
	}
	return '\n'
}

// skipLines passes over a sep= line, which counts as one of the lines to skip,
// and the others. It returns the delimiter if that line or the job states it.
func (s *syntax) skipLines(d *dialect, head textfile.Head) (start int, delimiter byte, err error) {
	skip := 0
	if s.config.SkipLines != nil {
		skip = *s.config.SkipLines
	}
	if end := d.endOfLine(head.Text, 0, head.Whole); end > 0 {
		line := strings.Trim(asString(d.trimLineEnd(head.Text[:end])), `"`)
		if n := len("sep="); len(line) > n && strings.EqualFold(line[:n], "sep=") && canDelimit(line[n]) &&
			strings.Trim(line[n:], line[n:n+1]) == "" {
			delimiter, skip = line[n], max(skip, 1)
		}
	}
	for ; skip > 0 && (start < len(head.Text) || !head.Whole); skip-- {
		if start = d.endOfLine(head.Text, start, head.Whole); start < 0 {
			return 0, 0, textfile.ErrShortHead
		}
	}
	return start, cmp.Or(s.delimiter, delimiter), nil
}

func checkHeaderText(l *layout, text []byte) error {
	switch {
	case bytes.HasPrefix(text, []byte("PK\x03\x04")), bytes.HasPrefix(text, []byte("\xd0\xcf\x11\xe0")):
		return errors.New("this is a workbook or a zip archive; save the sheet as CSV")
	case bytes.HasPrefix(text, []byte("\x1f\x8b")), bytes.HasPrefix(text, []byte("\x28\xb5\x2f\xfd")):
		return errors.New("the file is compressed; end its name with .gz or .zst")
	case bytes.IndexByte(text, 0) >= 0:
		return errors.New("the header has NUL bytes; if this is UTF-16 text, set `encoding` to utf-16le or utf-16be")
	}
	return l.checkEncoding(text)
}

func (s *syntax) namelessColumns(t *table) []column {
	var columns []column
	for _, name := range s.config.Columns {
		columns = append(columns, column{Name: name})
	}
	for i := 0; len(s.config.Columns) == 0 && i < t.width; i++ {
		columns = append(columns, unnamed(i))
	}
	return columns
}

func (s *syntax) headerColumns(t *table) ([]column, error) {
	header, body := t.rows[t.header], t.rows[t.header+1:]
	if err := s.doubtHeader(t); err != nil {
		return nil, err
	}
	columns, names := make([]column, len(header.cells)), make([]string, len(header.cells))
	for i, cell := range header.cells {
		if columns[i].Name = strings.Clone(cell); cell == "" {
			columns[i] = unnamed(i)
			columns[i].Spare = header.filled > 0 && !slices.ContainsFunc(body, func(r row) bool {
				return len(r.cells) == len(columns) && r.cells[i] != ""
			})
		}
		names[i] = columns[i].Name
	}
	if err := distinct(names); err != nil {
		return nil, fmt.Errorf("%w; mend the header, or replace it with `skip-lines`, `header: false` and `columns`", err)
	}
	return columns, nil
}

// learnSpelling settles how each typed column is spelled: as the job says, or
// as its own first values show, or as the other columns' do.
func (s *syntax) learnSpelling(l *layout, body []row) {
	schema := make(record.Schema, len(l.Columns))
	for i, c := range l.Columns {
		schema[i].Name = c.Name
	}
	_ = setKinds(schema, s.config.Types) // Schema or Fits reports a column that is not there
	columns := make([]spelling.Evidence, len(schema))
	for _, r := range body {
		for i := 0; len(r.cells) == len(schema) && i < len(schema); i++ {
			columns[i].Observe(schema[i].Kind, r.cells[i])
		}
	}
	var file spelling.Evidence
	for _, evidence := range columns {
		file.Add(evidence)
	}
	var usual spelling.Convention
	if l.Delimiter == ',' {
		usual.Mark = spelling.LikelyPoint // where decimal commas are at home, commas do not delimit
	}
	usual = file.Convention(usual)
	for i := range schema {
		if schema[i].Kind == record.KindText {
			continue
		}
		l.Columns[i].Spelling = columns[i].Convention(usual).With(s.config.DecimalMark, s.config.DateOrder)
	}
}
