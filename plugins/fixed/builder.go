package fixed

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// builder makes a batch of a cut.
type builder struct {
	*layout
	schema record.Schema
	raw    []byte
	batch  record.Batch
	// text holds the fields of a record that could not be taken as it stands, in
	// UTF-8, and bounds the start and end of each slot in it.
	text   []byte
	bounds [][2]int
}

// build decodes raw, which is likely to have so many records.
func (b *builder) build(records int) (record.Batch, []artifact.Failure) {
	b.batch = textfile.NewBatch(b.raw, len(b.schema), records)
	plain := make([][2]int, len(b.details.slots))
	for i, s := range b.details.slots {
		plain[i] = [2]int{s.from, s.to}
	}
	var failures []artifact.Failure
	for at, index := 0, 0; ; index++ {
		found, before := b.record(b.raw[at:])
		if found.size == 0 && (!b.alone || index > 0) {
			return b.batch, failures
		}
		var err error
		if at += before.Bytes; len(found.text) == b.details.length && !b.stored.ebcdic && isASCII(found.text) && b.isOneLine(found.text) {
			err = b.appendRecord(found.text, plain, at)
		} else if err = b.convert(found); err == nil {
			err = b.appendRecord(b.text, b.bounds, -1)
		}
		if at += found.size; err != nil {
			for i := range b.batch {
				b.batch[i].Truncate(index - len(failures))
			}
			failures = append(failures, artifact.Fail(index, fault.Parse.Wrap(err)))
		}
	}
}

// isOneLine reports whether a record has no line break where its file has none.
func (b *builder) isOneLine(text []byte) bool { return !b.unended || !hasLineBreak(text) }

// convert fills text and bounds from a record, if it has the right length.
func (b *builder) convert(found line) error {
	stored, err := b.restore(found.text)
	if err != nil {
		return err
	}
	b.text, b.bounds = b.text[:0], b.bounds[:0]
	rest, passed := stored, 0
	var flaw error
	for i := range b.details.slots {
		s := &b.details.slots[i]
		gap, _ := b.advance(rest, s.from-passed)
		size, missing := b.advance(rest[gap:], s.to-s.from)
		start := len(b.text)
		if !s.isFiller() {
			b.text = appendRepeated(b.appendUTF8(b.text, rest[gap:][:size]), ' ', missing)
		}
		b.bounds, rest, passed = append(b.bounds, [2]int{start, len(b.text)}), rest[gap+size:], s.to
		cell := b.text[start:]
		if s.Value != "" && size > 0 && missing == 0 && string(s.constant(cell)) != s.Value && b.length(stored) != b.details.length && isASCII(cell) {
			return s.unknownType(cell) // which explains its length
		}
		if flaw == nil && missing > 0 && !s.mayLose(size) {
			flaw = fmt.Errorf("the line is cut short at or before position %d, in a field that no trimming of spaces would touch", s.to)
		} else if flaw == nil && !isASCII(cell) {
			flaw = b.checkEncoding(s, cell, stored)
		}
	}
	if err := b.checkLength(stored, found.ended); err != nil {
		return err
	}
	if !b.isOneLine(b.text) {
		return errors.New("the record holds a line break, in a file with `line-end: none`")
	}
	return flaw
}

func (b *builder) checkEncoding(s *slot, cell, stored []byte) error {
	converted := b.converted || b.native != nil
	err := textfile.CheckText(cell, converted)
	if err == nil {
		return nil
	}
	if textfile.CheckText(b.appendUTF8(nil, stored), converted) == nil {
		err = errors.New("the field's edge falls inside a character; check the widths, and `unit`")
	}
	return &record.ValueError{Column: s.Name, Value: string(cell), Err: err}
}

func (b *builder) checkLength(stored []byte, ended bool) error {
	length, want := b.length(stored), b.details.length
	if length == want {
		return nil
	}
	text := b.appendUTF8(nil, stored)
	wide, hint := len(stored) != utf8.RuneCount(text), ""
	trimmed := length < want && ended && !bytes.HasSuffix(text, []byte(" "))
	switch {
	case !utf8.Valid(text):
		hint = textfile.ErrNotUTF8.Error()
	case bytes.IndexByte(text, '\t') >= 0:
		hint = "it has tabs, which an editor may have put in the place of spaces"
	case trimmed && b.config.Trimmed && (!wide || b.config.Unit != ""):
		return nil
	case trimmed && b.config.Trimmed:
		hint = "a trimmed line does not show what widths count; set `unit` to characters or bytes"
	case wide && b.characters && (len(stored) == want || b.converted):
		hint = "if widths count bytes, set `unit: bytes`; if trailing spaces were trimmed, set `trimmed: true`"
	case wide && utf8.RuneCount(text) == want:
		hint = "if widths count characters, set `unit: characters`"
	case b.single != nil && !b.ebcdic && utf8.Valid(stored) && utf8.RuneCount(stored) == want:
		hint = "the text seems to be UTF-8; take out `encoding`"
	case length > want && bytes.HasSuffix(text, bytes.Repeat([]byte(" "), length-want)):
		hint = "it has spaces after its end, or a value that is too wide has pushed them there; mend it, or set `length` if all lines are that long"
	case length > want:
		hint = "it may have a value that is too wide, or be no record; if all are that long, set `length`"
	case !ended:
		hint = "the file ends inside it, so it is cut short; if only trailing spaces were trimmed, end the line and set `trimmed: true`"
	case !trimmed:
		hint = "it is cut short, or has a value that is too narrow"
	default:
		hint = "it is cut short, or no record; if only trailing spaces were trimmed, set `trimmed: true`"
	}
	return fmt.Errorf("expected %d %s, found %d in %.200q; %s", want, b.unit(), length, text, hint)
}

// appendRecord appends the fields of text, which starts at that offset in raw, or is
// not in it with -1.
func (b *builder) appendRecord(text []byte, bounds [][2]int, offset int) error {
	slots, nulls := b.details.slots, b.config.NullValues
	for i := range slots {
		if s := &slots[i]; s.Value != "" {
			if cell := text[bounds[i][0]:bounds[i][1]]; string(s.constant(cell)) != s.Value {
				return s.unknownType(cell)
			}
		}
	}
	column := 0
	for i := range slots {
		s := &slots[i]
		if s.Name == "" {
			continue
		}
		c, cell, asText := &b.batch[column], text[bounds[i][0]:bounds[i][1]], b.schema[column].Kind == record.KindText
		if column++; !asText {
			switch built, present, err := s.appendCanonical(c.Buffer(), cell, nulls); {
			case err != nil:
				return &record.ValueError{Column: s.Name, Value: string(cell), Err: err}
			case present:
				c.AppendBuilt(built)
			default:
				c.AppendNull()
			}
			continue
		}
		switch start, end := s.trim(cell); {
		case start == end || len(nulls) > 0 && slices.Contains(nulls, string(cell[start:end])):
			c.AppendNull()
		case offset >= 0:
			c.AppendView(offset+bounds[i][0]+start, offset+bounds[i][0]+end)
		default:
			c.AppendBuilt(append(c.Buffer(), cell[start:end]...))
		}
	}
	return nil
}

// appendCanonical appends the value of a typed field, unless it is NULL.
func (s *slot) appendCanonical(dst, cell []byte, nulls []string) (_ []byte, present bool, err error) {
	start, end := s.trim(cell)
	text := bytes.TrimSpace(cell[start:end])
	switch {
	case len(text) == 0 || len(nulls) > 0 && slices.Contains(nulls, string(text)):
		return dst, false, nil
	case s.isNumber():
		dst, err = s.appendNumber(dst, text, cell[len(cell)-1] == ' ' || end < len(cell))
	case s.date.parts == nil:
		dst, err = spelling.Convention{}.Append(dst, s.kind, string(text))
		if err != nil && s.isMoment() {
			err = errors.New("not a date with one reading; mend it, or give the field a `format` such as DD/MM/YYYY")
		}
	default:
		if dst, err = s.date.appendCanonical(dst, s.kind, text); err != nil && len(bytes.Trim(text, "0")) == 0 {
			return dst, false, nil
		}
	}
	return dst, true, err
}

// mayLose reports whether trimming a line's spaces can leave so few bytes of the slot.
func (s *slot) mayLose(left int) bool {
	switch {
	case s.isFiller():
		return true
	case left == 0:
		return s.Name != ""
	}
	return !s.right && s.pad == ' ' || s.Sign == "trailing" && left == s.to-s.from-1
}

// constant returns the text of a cell that should be the slot's Value.
func (s *slot) constant(cell []byte) []byte {
	if extra := len(cell) - len(s.Value); extra == 0 {
		return cell
	} else if extra > 0 && s.right && len(bytes.TrimLeft(cell[:extra], string(s.pad))) == 0 {
		return cell[extra:]
	} else if extra > 0 && !s.right && len(bytes.TrimRight(cell[len(s.Value):], string(s.pad))) == 0 {
		return cell[:len(s.Value)]
	}
	return cell
}

func (s *slot) unknownType(cell []byte) error {
	return fmt.Errorf("unknown record type: expected %q at position %d, found %q; describe it in `header-record` or `trailer`, or list its prefix in `ignore`",
		s.Value, s.from+1, strings.ToValidUTF8(string(cell), "\uFFFD"))
}
