package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"
	"unsafe"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// decoder implements artifact.Decoder.
type decoder struct {
	latest atomic.Pointer[plan]
}

// plan is a layout matched with a schema.
type plan struct {
	*layout
	encoded []byte
	schema  record.Schema
	slots   []slot
}

// slot is what becomes of one field.
type slot struct {
	column int
	check  check
	mark   spelling.Mark
}

// check is the quick way to tell that a value can be taken as it stands.
type check uint8

const (
	checkNothing check = iota
	checkInt
	checkDecimal
	checkDate
	checkSlowly
)

func (d *decoder) plan(schema record.Schema, encoded []byte) (*plan, error) {
	if p := d.latest.Load(); p != nil && bytes.Equal(p.encoded, encoded) && slices.Equal(p.schema, schema) {
		return p, nil
	}
	l, err := parseLayout(encoded)
	if err != nil {
		return nil, err
	}
	targets, err := l.match(schema)
	if err != nil {
		return nil, err
	}
	p := &plan{layout: l, encoded: bytes.Clone(encoded), schema: schema, slots: make([]slot, len(targets))}
	for i, target := range targets {
		p.slots[i] = slot{target, checkSlowly, l.Columns[i].Spelling.Mark}
		if target >= 0 {
			p.slots[i].check = checkOf(schema[target].Kind)
		}
	}
	d.latest.Store(p)
	return p, nil
}

func checkOf(kind record.Kind) check {
	switch kind {
	case record.KindText:
		return checkNothing
	case record.KindInt:
		return checkInt
	case record.KindDecimal:
		return checkDecimal
	case record.KindDate:
		return checkDate
	}
	return checkSlowly
}

func parseStamp(format, raw []byte) (textfile.Stamp, error) {
	if len(raw) > record.MaxBatchBytes {
		return textfile.Stamp{}, fault.Fatal.Errorf("a chunk of more than %d MiB", record.MaxBatchBytes>>20)
	}
	stamp, err := textfile.ParseStamp(format)
	return stamp, fault.Fatal.Wrap(err)
}

// Decode implements artifact.Decoder.
func (d *decoder) Decode(_ context.Context, schema record.Schema, format, raw []byte) (record.Batch, []artifact.Failure, error) {
	stamp, err := parseStamp(format, raw)
	if err != nil {
		return nil, nil, err
	}
	p, err := d.plan(schema, stamp.Layout)
	if err != nil {
		return nil, nil, fault.Fatal.Errorf("%s: %w", stamp.File, err)
	}
	if len(raw) == 0 && p.Single {
		raw = []byte{p.Newline} // the Origin of a NULL
	}
	batch := make(record.Batch, len(schema))
	for i := range batch {
		batch[i] = record.NewViewColumn(raw, min(stamp.Records, len(raw)/len(schema)+1))
	}
	var failures []artifact.Failure
	fields := make([]field, len(p.slots))
	wellEncoded := p.checkEncoding(raw) == nil
	for at, index := 0, 0; at < len(raw); {
		if p.mayBeEmpty(raw[at]) {
			if end := p.emptyRow(raw, at, true); end > at {
				at = end
				continue
			}
		}
		count, next, flaw := p.split(raw, at, fields)
		var err error
		if flaw != flawless || count != len(fields) || next-at > maxRecord {
			next = p.endOfRecord(raw, at, true)
			err = p.explain(raw[at:next])
		} else if !wellEncoded {
			err = p.checkEncoding(raw[at:next])
		}
		if err == nil {
			err = p.appendRecord(batch, raw, fields)
		}
		if err != nil {
			for i := range batch {
				batch[i].Truncate(index - len(failures))
			}
			failures = append(failures, artifact.Fail(index, fault.Parse.Wrap(err)))
		}
		at, index = next, index+1
	}
	return batch, failures, nil
}

func (p *plan) appendRecord(batch record.Batch, raw []byte, fields []field) error {
	slots, plainNulls := p.slots[:len(fields)], len(p.NullValues) == 0
	for i, f := range fields {
		s := &slots[i]
		value := asString(raw[f.start:f.end])
		var ready bool
		switch s.check {
		case checkNothing:
			ready = !f.doubled && value != ""
		case checkInt:
			ready = spelling.IsInt(value)
		case checkDecimal:
			ready = s.mark.IsDecimal(value)
		case checkDate:
			_, err := record.ParseDate(value)
			ready = err == nil
		}
		if ready && plainNulls {
			batch[s.column].AppendView(int(f.start), int(f.end))
		} else if err := p.appendValue(batch, raw, f, i, ready); err != nil {
			return err
		}
	}
	return nil
}

// appendValue is the way of a value that may be NULL or need rewriting.
func (p *plan) appendValue(batch record.Batch, raw []byte, f field, index int, ready bool) error {
	value, target := asString(raw[f.start:f.end]), p.slots[index].column
	if target < 0 {
		if strings.TrimSpace(value) != "" {
			return fmt.Errorf("field %d has the value %.200q, but no name in the header; give it one", index+1, value)
		}
		return nil
	}
	c, isText := &batch[target], p.slots[index].check == checkNothing
	switch {
	case !f.quoted && (value == "" || slices.Contains(p.NullValues, value)):
		c.AppendNull()
	case isText && f.doubled:
		c.AppendBuilt(appendUndoubled(c.Buffer(), raw[f.start:f.end]))
	case isText || ready:
		c.AppendView(int(f.start), int(f.end))
	default:
		if f.doubled {
			value = asString(appendUndoubled(nil, raw[f.start:f.end]))
		}
		trimmed := strings.TrimSpace(value)
		if trimmed == "" {
			c.AppendNull()
			break
		}
		built, err := p.Columns[index].Spelling.Append(c.Buffer(), p.schema[target].Kind, trimmed)
		if err != nil {
			return &record.ValueError{Column: p.schema[target].Name, Value: value, Err: err}
		}
		c.AppendBuilt(built)
	}
	return nil
}

// asString views bytes that never change again.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

var (
	errNotUTF8    = errors.New("the text is not UTF-8; set `encoding` to the file's character set, such as windows-1252")
	errNotEncoded = errors.New("the text has bytes that its `encoding` does not have; set that to the file's character set")
)

func (l *layout) checkEncoding(text []byte) error {
	switch {
	case !utf8.Valid(text):
		return errNotUTF8
	case l.Converted && bytes.ContainsRune(text, utf8.RuneError):
		return errNotEncoded
	}
	return nil
}

// explain says why a record cannot be split into the layout's fields. It sees
// that record alone, so its words do not depend on the cut.
func (l *layout) explain(text []byte) error {
	if len(text) > maxRecord {
		return fmt.Errorf("the record is longer than %d MiB", maxRecord>>20)
	}
	count, at, flaw := l.split(text, 0, nil)
	if flaw == flawless {
		hint := "a line may be cut short, or not be a record"
		if count > len(l.Columns) {
			hint = fmt.Sprintf("put a value that holds %q in quotes", string(rune(l.Delimiter)))
		}
		if l.Single {
			hint += ", or set `skip-lines` if the first line is a title"
		}
		return fmt.Errorf("expected %d fields, found %d; %s", len(l.Columns), count, hint)
	}
	where := fmt.Sprintf("field %d", count+1)
	if count < len(l.Columns) {
		where = fmt.Sprintf("column %q", l.Columns[count].Name)
	}
	if lines := l.lines(text[:at]); lines > 0 {
		where += fmt.Sprintf(", in line %d of the record", lines+1)
	}
	return fmt.Errorf("%s: %s", where, flaw)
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

// Locate implements artifact.Decoder.
func (d *decoder) Locate(_ context.Context, format, raw []byte, indexes []int) ([]artifact.Origin, error) {
	stamp, err := parseStamp(format, raw)
	if err != nil {
		return nil, err
	}
	l, err := parseLayout(stamp.Layout)
	if err != nil {
		return nil, fault.Fatal.Wrap(err)
	}
	if len(raw) == 0 && l.Single {
		raw = []byte{l.Newline}
	}
	stamp.Records = 1
	origins := make([]artifact.Origin, len(indexes))
	passed := 0
	for i, index := range indexes {
		before := l.Scan(raw, true, index-passed, len(raw))
		start := before.Bytes
		for end := -1; end != start && start < len(raw); start = l.emptyRow(raw, start, true) {
			end = start
		}
		if index < passed || before.Records != index-passed || start == len(raw) {
			return nil, fault.Fatal.Errorf("%s: the chunk has no record %d", stamp.Place(), index)
		}
		stamp.Line += l.lines(raw[:start])
		raw, passed = raw[start:], index
		text := l.trimLineEnd(raw[:l.endOfRecord(raw, 0, true)])
		origins[i] = artifact.Origin{Place: stamp.Place(), Raw: bytes.Clone(text), Format: stamp.Bytes()}
	}
	return origins, nil
}
