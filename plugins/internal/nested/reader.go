package nested

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"unicode/utf8"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// Reader is an artifact.Reader, Decoder and Verifier.
type Reader struct {
	*textfile.Table
	input     textfile.Input
	syntax    syntax
	selection Selection
	latest    atomic.Pointer[layout]
}

// NewReader returns a Reader without touching its files.
func NewReader(ctx context.Context, input textfile.Input, format Format, selection Selection) (*Reader, error) {
	if err := selection.check(); err != nil {
		return nil, err
	}
	files, err := textfile.NewReader(ctx, input, syntax{format})
	if err != nil {
		return nil, err
	}
	r := &Reader{input: input, syntax: syntax{format}, selection: selection}
	r.Table = textfile.NewTable(files, r)
	return r, nil
}

// Verify implements artifact.Verifier. It looks at the end of each file that can
// be read from there. The others show that they are cut short when they are read.
func (r *Reader) Verify(_ context.Context, partitions []executioncontext.Context) error {
	return r.CheckTails(partitions, func(found textfile.Layout, tail []byte) error {
		tail = bytes.TrimRight(tail, " \t\r\n")
		if l, ok := found.(*layout); ok && len(tail) > 0 && !l.Closes(tail) {
			return fmt.Errorf("it ends in %q and not with the end of its document, so it is cut short or has text after that; fetch it again", tail[max(len(tail)-30, 0):])
		}
		return nil
	})
}

func (r *Reader) open(format, raw []byte) (textfile.Stamp, *layout, error) {
	stamp, err := textfile.StampOf(format, raw)
	if err != nil {
		return stamp, nil, err
	}
	l := r.latest.Load()
	if l == nil || !bytes.Equal(l.encoded, stamp.Layout) {
		l, err = r.syntax.layout(stamp.Layout)
		r.latest.Store(l)
	}
	return stamp, l, fault.Fatal.Wrap(err)
}

// find returns the first record from raw[at] on. Where the rest cannot be divided,
// as after a reject was mended badly, it is one record with an Err.
func (l *layout) find(raw []byte, at int) (item Item, found bool) {
	if at == len(raw) {
		return Item{}, false
	}
	if item = l.Next(raw[at:], true); item.Err != nil {
		return Item{Start: at, End: len(raw), Err: item.Err}, true
	}
	return Item{Start: at + item.Start, End: at + item.End}, item.End > item.Start
}

// Decode implements artifact.Decoder.
func (r *Reader) Decode(_ context.Context, schema record.Schema, format, raw []byte) (record.Batch, []artifact.Failure, error) {
	b := newBuilder(&r.selection, schema)
	failures, err := r.build(b, format, raw)
	return b.batch, failures, err
}

var errConverted = errors.New("has bytes that the file's encoding does not have; mend them, or correct `encoding`")

func (r *Reader) build(b *Builder, format, raw []byte) (failures []artifact.Failure, _ error) {
	stamp, l, err := r.open(format, raw)
	if err != nil {
		return nil, err
	}
	b.start(l, raw, min(stamp.Records, len(raw)/2+1))
	parse, counted := l.Parser(b), 0
	suspect := l.converted && bytes.Contains(raw, []byte(string(utf8.RuneError)))
	for at, index := 0, 0; ; index++ {
		item, found := l.find(raw, at)
		if at = item.End; !found {
			return failures, nil
		}
		err := item.Err
		if err == nil {
			err = parse(item.Start, item.End)
		}
		if err == nil && suspect && bytes.ContainsRune(raw[item.Start:item.End], utf8.RuneError) {
			err = errConverted
		}
		if b.endRecord(err == nil); err == nil {
			continue
		}
		if f, ok := errors.AsType[*Fault](err); ok {
			stamp.Line, counted = stamp.Line+lines(raw[counted:f.At]), f.At
			if f.Fatal {
				return nil, fault.Fatal.Errorf("%s: %w", stamp.Place(), err)
			} else if lines(raw[item.Start:f.At]) > 0 {
				err = fmt.Errorf("line %d: %w", stamp.Line, err)
			}
		}
		failures = append(failures, artifact.Fail(index, fault.Parse.Wrap(err)))
	}
}

// Locate implements artifact.Decoder.
func (r *Reader) Locate(_ context.Context, format, raw []byte, indexes []int) ([]artifact.Origin, error) {
	stamp, l, err := r.open(format, raw)
	if err != nil {
		return nil, err
	}
	return stamp.Locate(l, raw, indexes, func(text []byte) (textfile.Extract, bool) {
		item, found := l.find(text, 0)
		return textfile.Extract{Lines: lines(text[:item.Start]), Text: bytes.TrimRight(text[item.Start:item.End], "\r\n"), Layout: stamp.Layout}, found
	})
}
