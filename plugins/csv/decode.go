package csv

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"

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

// builders is shared by all decoders, since a step may make one for each of many ranges.
var builders = sync.Pool{New: func() any { return new(builder) }}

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
	// checkSlowly sends every value the long way.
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
		if target >= 0 && len(l.NullValues) == 0 {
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

// orBlankLine gives its line end back to the Origin of a NULL in a single
// column, which has no other bytes.
func (d *dialect) orBlankLine(raw []byte) []byte {
	if len(raw) == 0 && d.Single {
		return []byte{d.Newline}
	}
	return raw
}

// Decode implements artifact.Decoder.
func (d *decoder) Decode(_ context.Context, schema record.Schema, format, raw []byte) (record.Batch, []artifact.Failure, error) {
	stamp, err := textfile.StampOf(format, raw)
	if err != nil {
		return nil, nil, err
	}
	p, err := d.plan(schema, stamp.Layout)
	if err != nil {
		return nil, nil, fault.Fatal.Errorf("%s: %w", stamp.File, err)
	}
	raw = p.orBlankLine(raw)
	b, _ := builders.Get().(*builder)
	defer builders.Put(b)
	batch, failures := b.build(p, raw, min(stamp.Records, len(raw)/max(len(schema), 1)+1))
	return batch, failures, nil
}

// Locate implements artifact.Decoder.
func (d *decoder) Locate(_ context.Context, format, raw []byte, indexes []int) ([]artifact.Origin, error) {
	stamp, err := textfile.StampOf(format, raw)
	if err != nil {
		return nil, err
	}
	l, err := parseLayout(stamp.Layout)
	if err != nil {
		return nil, fault.Fatal.Wrap(err)
	}
	return stamp.Locate(l, l.orBlankLine(raw), indexes, func(text []byte) (textfile.Extract, bool) {
		start, _ := l.skipEmptyRows(text, 0, true)
		if start == len(text) {
			return textfile.Extract{}, false
		}
		return textfile.Extract{Lines: l.lines(text[:start]), Text: l.trimLineEnd(text[start:l.endOfRecord(text, start, true)]), Layout: stamp.Layout}, true
	})
}
