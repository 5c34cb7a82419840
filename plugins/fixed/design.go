package fixed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

// maxLength bounds a record.
const maxLength = 1 << 20

// design is a job's [Records], checked and with each field in its place.
type design struct {
	ruler
	unended bool
	details shape
	edges   [2]shape
	control textfile.Control
}

// shape is one type of record. Its slots ascend, and do not overlap.
type shape struct {
	slots  []slot
	length int
}

// slot is a field in its place.
type slot struct {
	Field
	// from and to count units from 0.
	from, to int
	// The rest is set by [slot.settle].
	kind  record.Kind
	right bool
	pad   byte
	date  datePattern
}

func newDesign(r Records, lineEnd string) (*design, error) {
	d := &design{unended: lineEnd == "none"}
	var err error
	if d.ruler, err = newRuler(r, d.unended); err != nil {
		return nil, err
	}
	if d.details, err = d.place(r.Fields, false); err != nil {
		return nil, property.At(err, "fields")
	}
	if !slices.ContainsFunc(r.Fields, func(f Field) bool { return f.Name != "" }) {
		return nil, property.Errorf("fields", "name at least one column")
	}
	if r.Length != 0 && (r.Length < d.details.length || r.Length > maxLength) {
		return nil, property.Errorf("length", "expected from %d, where the fields end, to %d", d.details.length, maxLength)
	}
	d.details.length = cmp.Or(r.Length, d.details.length)
	for edge, fields := range [...][]Field{r.HeaderRecord, r.Trailer} {
		key := textfile.Edge(edge).Key()
		if d.edges[edge], err = d.place(fields, true); err != nil {
			return nil, property.At(err, key)
		}
		if d.unended && d.edges[edge].length > d.details.length {
			return nil, property.Errorf(key, "it is longer than the other records, and there are no line ends; set `length: %d`", d.edges[edge].length)
		}
		d.edges[edge].length = max(d.edges[edge].length, d.details.length)
		for _, f := range fields {
			d.control.Fields[edge] = append(d.control.Fields[edge], f.Content)
		}
	}
	return d, d.control.Check()
}

func (d *design) place(fields []Field, control bool) (s shape, _ error) {
	for i, f := range fields {
		next := 0
		if i+1 < len(fields) {
			next = fields[i+1].Start
		}
		for _, detail := range d.details.slots {
			if f.Sum != "" && record.Fold(detail.Name) == record.Fold(f.Sum) && f.Places == nil && f.DecimalMark == "" {
				f.Places, f.DecimalMark = detail.Places, detail.DecimalMark
			}
		}
		placed, err := d.slotOf(f, s.length, next)
		switch {
		case err != nil:
		case control && f.Name != "":
			err = errors.New("a control record has no columns; give a value, count or sum, or only a width")
		case !control && f.IsTotal():
			err = errors.New("a total belongs in `header-record` or `trailer`")
		case f.Name != "" && f.Value != "":
			err = errors.New("give a name or a value, not both")
		}
		if err != nil {
			return s, property.At(err, strconv.Itoa(i))
		}
		s.slots, s.length = append(s.slots, placed), placed.to
	}
	return s, nil
}

// slotOf places a field after so many units, and before one with that Start.
func (d *design) slotOf(f Field, after, next int) (slot, error) {
	s := slot{Field: f, from: cmp.Or(f.Start, after+1) - 1}
	constant, err := d.width([]byte(f.Value))
	if err != nil {
		return s, property.Errorf("value", "the encoding lacks one of its characters")
	}
	width := cmp.Or(f.Width, constant, len(f.Format), max(next-1-s.from, 0))
	switch s.to = s.from + width; {
	case s.from < after:
		return s, property.Errorf("start", "expected %d or more: positions count from 1, and fields are listed in order and do not overlap", after+1)
	case width < 1:
		return s, errors.New("give it a `width` of 1 or more")
	case width > maxLength || s.from > maxLength-width:
		return s, fmt.Errorf("a record may have %d %s at most", maxLength, d.unit())
	case constant > width:
		return s, property.Errorf("value", "it is wider than its field")
	case f.Pad != "" && (len(f.Pad) != 1 || f.Pad[0] < ' ' || f.Pad[0] > '~' || f.Pad[0] >= '1' && f.Pad[0] <= '9'):
		return s, property.Errorf("pad", "expected one ASCII character, and no digit but 0")
	case f.Places != nil && (*f.Places < 0 || *f.Places > width):
		return s, property.Errorf("places", "expected from 0 to the field's width")
	}
	kind := record.KindText
	if f.IsTotal() {
		kind = record.KindDecimal
	}
	return s, s.settle(kind)
}

// settle fills in what depends on the slot's kind, which is otherwise unless the
// field says.
func (s *slot) settle(otherwise record.Kind) (err error) {
	s.kind, s.date = cmp.Or(s.Type, otherwise), datePattern{}
	numeric := s.Places != nil || s.Sign != "" || s.DecimalMark != ""
	if s.Format != "" {
		if s.date, err = parseDatePattern(s.Format); err != nil {
			return property.At(err, "format")
		}
	}
	switch {
	case s.Type != "":
	case numeric:
		s.kind = record.KindDecimal
	case s.Format != "" && !s.isMoment():
		if s.kind = record.KindDate; s.date.timed {
			s.kind = record.KindDateTime
		}
	}
	switch width := s.to - s.from; {
	case s.Value != "" && s.kind != record.KindText:
		return errors.New("a constant is text; write it as it stands in the file")
	case numeric && !s.isNumber():
		return fmt.Errorf("places, sign and decimal-mark are for an int or a decimal, not the type %s", s.kind)
	case s.Format != "" && !s.isMoment():
		return property.Errorf("format", "it is for a date or a datetime, not the type %s", s.kind)
	case len(s.Format) > width:
		return property.Errorf("format", "it is wider than its field")
	case s.Format == "" && s.kind == record.KindDate && width == len("YYYYMMDD"):
		s.date, err = parseDatePattern("YYYYMMDD")
	case s.Format == "" && s.kind == record.KindDateTime && width == len("YYYYMMDDHHMMSS"):
		s.date, err = parseDatePattern("YYYYMMDDHHMMSS")
	}
	s.right, s.pad = s.Align == "right" || s.Align == "" && (s.isNumber() || s.kind == record.KindFloat), ' '
	switch {
	case s.Pad == "0" && s.kind != record.KindText && (!s.isNumber() || !s.right):
		return property.Errorf("pad", "zeros would change the value")
	case s.Pad != "":
		s.pad = s.Pad[0]
	case s.isNumber() && s.right:
		s.pad = '0'
	}
	return err
}

func (s *slot) isNumber() bool { return s.kind == record.KindInt || s.kind == record.KindDecimal }

func (s *slot) isMoment() bool { return s.kind == record.KindDate || s.kind == record.KindDateTime }

func (s *slot) isFiller() bool { return s.Name == "" && s.Content == Content{} }

// implied reports whether the slot's numbers have places and no mark.
func (s *slot) implied() bool { return s.Places != nil && s.DecimalMark == "" }

// trim returns where the value stands in the slot's text. Zeros are left, for they
// may be its own.
func (s *slot) trim(text []byte) (start, end int) {
	pad, end := s.pad, len(text)
	if pad == '0' {
		pad = ' '
	}
	for s.right && start < end && text[start] == pad {
		start++
	}
	for !s.right && start < end && text[end-1] == pad {
		end--
	}
	for at := start; at < end; at++ {
		if text[at] != ' ' {
			return start, end
		}
	}
	return 0, 0
}
