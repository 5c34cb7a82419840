package csv

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

const (
	// A block is about so many fields, which fit the fastest cache, or so few records.
	blockFields  = 1024
	blockRecords = 16
)

// builder makes a batch of a cut. It splits a block of records and then goes
// through it column by column, so that each loop does one thing.
type builder struct {
	*plan
	raw      []byte
	batch    record.Batch
	failures []artifact.Failure
	// badRows lists the rows of batch that have a bad value.
	badRows []int

	// fields holds the block, record after record, and indexes the number of each
	// in the cut, or -1 once it has failed.
	fields  []field
	indexes []int
}

// build decodes raw, which is likely to have so many records.
func (b *builder) build(p *plan, raw []byte, records int) (record.Batch, []artifact.Failure) {
	b.plan, b.raw, b.batch = p, raw, textfile.NewBatch(raw, len(p.schema), records)
	defer b.forget()
	wellEncoded := p.checkEncoding(raw) == nil
	for at, index := 0, 0; at < len(raw); {
		at, index = b.splitBlock(at, index, wellEncoded)
		rows := b.batch.Len()
		for i := range p.slots {
			b.appendColumn(i)
		}
		for row, index := range b.indexes {
			if index < 0 {
				b.badRows = append(b.badRows, rows+row)
			}
		}
	}
	if len(b.badRows) == 0 {
		return b.batch, b.failures
	}
	slices.SortFunc(b.failures, func(x, y artifact.Failure) int { return x.Index - y.Index })
	return b.batch.Select(b.goodRows()), b.failures
}

// forget lets go of the cut, while the builder waits for the next.
func (b *builder) forget() {
	*b = builder{fields: b.fields, indexes: b.indexes}
}

func (b *builder) goodRows() []int32 {
	good, bad := make([]int32, 0, b.batch.Len()), b.badRows
	for row := range b.batch.Len() {
		if len(bad) > 0 && bad[0] == row {
			bad = bad[1:]
		} else {
			good = append(good, int32(row))
		}
	}
	return good
}

func (b *builder) fail(index int, err error) {
	b.failures = append(b.failures, artifact.Fail(index, fault.Parse.Wrap(err)))
}

// splitBlock fills the block with the records from raw[at] on, the first of
// which has that index, and returns the same for the next block.
func (b *builder) splitBlock(at, index int, wellEncoded bool) (int, int) {
	raw, width := b.raw, len(b.slots)
	most := max(blockFields/max(width, 1), blockRecords)
	b.fields, b.indexes = slices.Grow(b.fields[:0], most*width)[:most*width], b.indexes[:0]
	for fields := b.fields; at < len(raw) && len(b.indexes) < most; {
		if b.mayBeEmpty(raw[at]) {
			if end, rows := b.skipEmptyRows(raw, at, true); rows > 0 {
				at = end
				continue
			}
		}
		count, next, flaw := b.split(raw, at, fields[:width])
		var err error
		if flaw != flawless || count != width || next-at > maxRecord {
			next = b.endOfRecord(raw, at, true)
			err = b.explain(raw[at:next])
		} else if !wellEncoded {
			err = b.checkFieldEncoding(raw, fields[:width])
		}
		if err != nil {
			b.fail(index, err)
		} else {
			fields, b.indexes = fields[width:], append(b.indexes, index)
		}
		at, index = next, index+1
	}
	return at, index
}

// appendColumn appends field i of each record in the block to its column.
func (b *builder) appendColumn(i int) {
	s, raw, width := b.slots[i], b.raw, len(b.slots)
	fields := b.fields[:len(b.indexes)*width]
	var c *record.Column
	if s.column >= 0 {
		c = &b.batch[s.column]
	}
	for at := i; at < len(fields); at += width {
		f := &fields[at]
		var ready bool
		switch s.check {
		case checkNothing:
			ready = !f.doubled && f.end > f.start
		case checkInt:
			ready = spelling.IsInt(raw[f.start:f.end])
		case checkDecimal:
			ready = s.mark.IsDecimal(raw[f.start:f.end])
		case checkDate:
			ready = spelling.IsDate(raw[f.start:f.end])
		}
		if ready {
			c.AppendView(int(f.start), int(f.end))
		} else if err := b.appendValue(c, *f, i); err != nil {
			if index := &b.indexes[at/width]; *index >= 0 {
				b.fail(*index, err)
				*index = -1
			}
		}
	}
}

// appendValue is the way of a value that may be NULL or need rewriting. For a
// bad one it appends NULL. c is nil if field i has no column.
func (b *builder) appendValue(c *record.Column, f field, i int) error {
	text := b.raw[f.start:f.end]
	if c == nil {
		if strings.TrimSpace(asString(text)) != "" {
			return fmt.Errorf("field %d has the value %.200q, but no name in the header; give it one", i+1, text)
		}
		return nil
	}
	switch target := b.schema[b.slots[i].column]; {
	case !f.quoted && (len(text) == 0 || slices.Contains(b.NullValues, asString(text))):
		c.AppendNull()
	case target.Kind != record.KindText:
		if f.doubled {
			text = appendUndoubled(nil, text)
		}
		return b.Columns[i].Spelling.AppendValue(c, target, asString(text))
	case f.doubled:
		c.AppendBuilt(appendUndoubled(c.Buffer(), text))
	default:
		c.AppendView(int(f.start), int(f.end))
	}
	return nil
}

// asString views bytes that never change again.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
