package fixed

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

type reader struct {
	*textfile.Table
	syntax *syntax
	schema record.Schema
}

func newReader(ctx context.Context, config ReaderConfig) (artifact.Reader, error) {
	s, err := newSyntax(config)
	if err != nil {
		return nil, err
	}
	r := &reader{syntax: s}
	for i, slot := range s.details.slots {
		if slices.ContainsFunc(r.schema, func(f record.Field) bool { return f.Name == slot.Name }) {
			return nil, property.At(fmt.Errorf("the column %q is named twice; leave a filler without a name", slot.Name), "fields", strconv.Itoa(i))
		}
		if slot.Name != "" {
			r.schema = append(r.schema, record.Field{Name: slot.Name, Kind: slot.kind})
		}
	}
	input := textfile.Input{Paths: config.Path, AllowMissing: config.AllowMissing}
	if s.native == nil {
		input.Encoding = config.Encoding
	}
	files, err := textfile.NewReader(ctx, input, s)
	if err != nil {
		return nil, err
	}
	r.Table = textfile.NewTable(files, r)
	return r, nil
}

// Schema implements artifact.Reader. It fails for a missing file, as Open would.
func (r *reader) Schema(context.Context) (record.Schema, error) {
	return r.schema, r.Survey(func(textfile.Layout) (bool, error) { return true, nil })
}

func (r *reader) parse(format, raw []byte) (textfile.Stamp, *layout, error) {
	stamp, err := textfile.StampOf(format, raw)
	if err != nil {
		return stamp, nil, err
	}
	l, err := r.syntax.parseLayout(stamp.Layout)
	return stamp, l, fault.Fatal.Wrap(err)
}

// Decode implements artifact.Decoder.
func (r *reader) Decode(_ context.Context, schema record.Schema, format, raw []byte) (record.Batch, []artifact.Failure, error) {
	stamp, l, err := r.parse(format, raw)
	if err != nil {
		return nil, nil, err
	}
	if !slices.EqualFunc(schema, r.schema, func(step, own record.Field) bool {
		return step == own || step == record.Field{Name: own.Name, Kind: record.KindText}
	}) {
		return nil, nil, fault.Fatal.Errorf("the names or types in `fields` are not those with which the step began; restore them, or start over with --new")
	}
	b := builder{layout: l, schema: schema, raw: raw}
	batch, failures := b.build(min(stamp.Records, len(raw)))
	return batch, failures, nil
}

// Locate implements artifact.Decoder. Raw is UTF-8, so that people can mend it.
func (r *reader) Locate(_ context.Context, format, raw []byte, indexes []int) ([]artifact.Origin, error) {
	stamp, l, err := r.parse(format, raw)
	if err != nil {
		return nil, err
	}
	return stamp.Locate(l, raw, indexes, func(rest []byte) (textfile.Extract, bool) {
		found, before := l.record(rest)
		alone, text := l.form, l.stored.appendUTF8(nil, found.text)
		alone.alone, alone.ended, alone.unicode = true, found.ended, l.native != nil
		if stored, err := l.stored.store(text); err != nil || !bytes.Equal(stored, found.text) {
			text, alone.unicode = found.text, l.unicode // UTF-8 would lose some of it
		}
		return textfile.Extract{Lines: before.Lines, Text: text, Layout: alone.bytes()}, found.size > 0 || l.alone && len(raw) == 0
	})
}
