package csv

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

func (l *layout) checkEncoding(text []byte) error { return textfile.CheckText(text, l.Converted) }

// checkFieldEncoding blames the first field of a record that is badly encoded.
func (l *layout) checkFieldEncoding(text []byte, fields []field) error {
	for i, f := range fields {
		if err := l.checkEncoding(text[f.start:f.end]); err != nil {
			return l.blame(i, text[f.start:f.end], err)
		}
	}
	return nil
}

// blame names the column and the value of field i in err.
func (l *layout) blame(i int, value []byte, err error) error {
	c := unnamed(i)
	if i < len(l.Columns) {
		c = l.Columns[i]
	}
	return &record.ValueError{Column: c.Name, Value: string(value), Err: err}
}

// explain says why a record cannot be split into the layout's fields. It sees
// that record alone, so its words do not depend on the cut.
func (l *layout) explain(text []byte) error {
	if len(text) > maxRecord {
		return fmt.Errorf("the record is longer than %d MiB", maxRecord>>20)
	}
	count, at, flaw := l.split(text, 0, nil)
	if flaw == flawless {
		return l.wrongWidth(l.trimLineEnd(text), count)
	}
	err := errors.New(flaw.String())
	if lines := l.lines(text[:at]); lines > 0 {
		err = fmt.Errorf("in line %d of the record: %w", lines+1, err)
	}
	// Where the value ends is what is in doubt, so the rest of the record is shown.
	return l.blame(count, l.trimLineEnd(text[at:]), err)
}

func (l *layout) wrongWidth(text []byte, fields int) error {
	hint := "the line may be cut short, or not be a record"
	if fields > len(l.Columns) {
		hint = fmt.Sprintf("put a value that holds %q in quotes", string(rune(l.Delimiter)))
	}
	if l.Single {
		hint += ", or set `skip-lines` if the first line is a title"
	}
	return fmt.Errorf("expected %d fields, found %d in %.200q; %s", len(l.Columns), fields, text, hint)
}

func (f flaw) String() string {
	switch f {
	case bareQuote:
		return `a quote inside an unquoted value; put the value in quotes, and write its own as ""`
	case strayLineEnd:
		return "a line break of another kind than the file's; put the value in quotes, or end all lines alike"
	case neverClosed:
		return fmt.Sprintf("a quote opens and is not closed at the end of a field within %d MiB; close it or remove it", maxRecord>>20)
	}
	return `text after the closing quote; write a quote inside a value as ""`
}
