package textfile

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
)

// The keys of positions and of partitions' values.
const (
	keyFile    = "file"
	keyIndex   = "index"
	keyOffset  = "offset"
	keyLine    = "line"
	keyHash    = "hash"
	keyName    = "name"
	keyStem    = "stem"
	keySplit   = "split"
	keyLength  = "length"
	keyRecords = "records"
	keyLines   = "lines"
	keyAnchor  = "anchor"
	keyTitles  = "titles"
	keyLayout  = "layout"
	keyEdition = "edition"
)

// position is a lane's checkpoint. In a range, offset and line count from the
// range's start, so they hold when the range has moved.
type position struct {
	file   string
	index  int
	offset int64
	line   int
	hash   uint64
	// layout is kept while it rests on text that hash does not cover yet.
	layout []byte
}

func (p position) values() executioncontext.Context {
	values := executioncontext.New(executioncontext.Set(keyFile, p.file),
		number(keyIndex, p.index), number(keyOffset, p.offset), number(keyLine, p.line), number(keyHash, p.hash))
	if p.layout != nil {
		return values.With(executioncontext.Set(keyLayout, p.layout))
	}
	return values
}

func positionOf(c executioncontext.Context) position {
	return position{
		file: executioncontext.Get[string](c, keyFile), index: numberOf[int](c, keyIndex),
		offset: numberOf[int64](c, keyOffset), line: numberOf[int](c, keyLine), hash: numberOf[uint64](c, keyHash),
		layout: executioncontext.Get[[]byte](c, keyLayout),
	}
}

type integer interface{ int | int64 | uint64 }

func number[N integer](key string, n N) executioncontext.Entry {
	return executioncontext.Set(key, int64(n))
}

func numberOf[N integer](c executioncontext.Context, key string) N {
	return N(executioncontext.Get[int64](c, key))
}

func (r *Reader) position() position {
	p := position{
		file: r.paths[r.index], index: r.index,
		offset: r.stream.offset(), line: r.stamp.Line - r.linesBefore(), hash: r.hash.Sum64(),
	}
	if p.offset < int64(r.stream.head) {
		p.layout = r.stamp.Layout
	}
	return p
}

// linesBefore counts the lines of the file that come before the lane.
func (r *Reader) linesBefore() int {
	if r.part == nil {
		return 0
	}
	return r.part.line - 1
}

// resume reads the committed part again, to prove that it is what it was.
func (r *Reader) resume(ctx context.Context, at position) error {
	if at.index < 0 || at.index >= len(r.paths) {
		return r.changed(at)
	}
	for r.index < at.index {
		path := r.paths[r.index]
		var err error
		if r.stream, err = openText(path, r.charset, r.input.Declared); err == nil {
			_, err = r.stream.copyTo(ctx, &r.hash, everything)
		}
		if err != nil {
			return r.dir.fail(path, err)
		}
		if err := r.leave(); err != nil {
			return err
		}
	}
	before := r.hash.Sum64()
	if err := r.enter(); err != nil {
		return err
	}
	if at.offset == 0 && at.hash == before {
		return nil // the file was empty, and need not be now
	}
	first := r.stream.offset()
	last, err := r.stream.copyTo(ctx, &r.hash, at.offset-first)
	if err != nil {
		return r.dir.fail(r.paths[r.index], err)
	}
	if r.stream.offset() != at.offset || r.hash.Sum64() != at.hash {
		return r.changed(at)
	}
	r.stamp.Line, r.ignored = at.line+r.linesBefore(), 0
	if r.stream.offset() == first {
		return nil // no record is committed
	}
	if at.layout != nil {
		if err := r.checkLayout(r.paths[r.index], at.layout, r.stamp.Layout); err != nil {
			return err
		}
	}
	return r.finishLine(at, last)
}

// finishLine handles a last line that had no line end when it was committed. It
// may have gained one since, but nothing else.
func (r *Reader) finishLine(at position, last byte) error {
	s := r.stream
	if err := s.fill(headBytes); err != nil {
		return r.dir.fail(r.paths[r.index], err)
	}
	// LineEnd is asked about two bytes, since a CR at the very end may be half of one.
	if len(s.ahead) == 0 || s.layout.LineEnd([]byte{last, ' '}) > 0 {
		return nil
	}
	n := s.layout.LineEnd(s.ahead)
	if n == 0 {
		return r.changed(at)
	}
	_, _ = r.hash.Write(s.take(n))
	r.stamp.Line++
	return nil
}

// errChanged is the way out of every change to what is committed.
var errChanged = errors.New("restore the input, or start over with --new")

func (r *Reader) changed(at position) error {
	what := fmt.Sprintf("%s has changed before line %d", r.dir.Shown(at.file), at.line+r.linesBefore())
	if at.index != 0 || len(r.paths) != 1 {
		what = fmt.Sprintf("the list of files, or the text of one, has changed before %s:%d", r.dir.Shown(at.file), at.line)
	}
	return fault.Fatal.Errorf("%s, in the part that is committed already; %w", what, errChanged)
}
