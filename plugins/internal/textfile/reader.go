package textfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/encoding"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/property"
)

// Input holds the properties path, allow-missing and encoding.
type Input struct {
	Paths        []property.Path
	AllowMissing bool
	Encoding     string
	// Declared, unless nil, returns the encoding that a file's first bytes name, or
	// "". Set it only where Encoding is empty.
	Declared func(start []byte) string
}

// Reader is an artifact.Reader of raw cuts, but for Schema, and splits itself
// into files or ranges. Each cut's Format is a [Stamp].
type Reader struct {
	input   Input
	syntax  Syntax
	frame   frame
	charset encoding.Encoding
	dir     Folder

	schema record.Schema
	paths  []string
	part   *fileRange // set if the lane is a range of paths[0]
	index  int        // of the open file in paths
	stream *stream
	stamp  Stamp // of the next cut
	// hash covers the lane's text so far, and the names of the files passed.
	hash    xxhash.Digest
	ignored int // lines that no cut has reported yet
}

// NewReader returns a Reader without touching its files.
func NewReader(ctx context.Context, input Input, syntax Syntax) (*Reader, error) {
	if len(input.Paths) == 0 {
		return nil, property.Errorf("path", "name at least one file")
	}
	stated, err := charset(input.Encoding)
	if err != nil {
		return nil, property.At(err, "encoding")
	}
	frame, err := frameOf(syntax)
	if err != nil {
		return nil, err
	}
	return &Reader{input: input, syntax: syntax, frame: frame, charset: stated, dir: Folder(artifact.ScopeOf(ctx).Dir)}, nil
}

func (r *Reader) inspect(path string) (*stream, Preamble, error) {
	s, err := openText(path, r.charset, r.input.Declared)
	if err != nil {
		return nil, Preamble{}, r.dir.fail(path, err)
	}
	preamble, err := s.inspect(r.syntax)
	if err == nil {
		err = r.frame.prepare(s, preamble)
	}
	if err != nil {
		_ = s.Close() // it was only read
		return nil, Preamble{}, r.dir.fail(path, err)
	}
	return s, preamble, nil
}

// Open implements artifact.Reader.
func (r *Reader) Open(ctx context.Context, start artifact.Start) error {
	if err := r.Close(); err != nil {
		return err
	}
	r.schema, r.part, r.index, r.ignored = start.Schema, nil, 0, 0
	r.hash.Reset()
	var err error
	if r.paths, err = r.filesOf(start.Partition); err != nil {
		return err
	}
	if executioncontext.Get[string](start.Partition, keySplit) == splitRange {
		r.part = new(rangeOf(start.Partition))
	}
	switch {
	case !start.Position.Empty():
		return r.resume(ctx, positionOf(start.Position))
	case len(r.paths) == 0:
		return nil
	}
	return r.enter()
}

// filesOf returns the file of one of our partitions, and otherwise all files.
func (r *Reader) filesOf(partition executioncontext.Context) ([]string, error) {
	if split := executioncontext.Get[string](partition, keySplit); split == splitFile || split == splitRange {
		return []string{executioncontext.Get[string](partition, keyFile)}, nil
	}
	return r.input.Files(r.dir)
}

// enter opens the current file or range at its first record.
func (r *Reader) enter() error {
	path := r.paths[r.index]
	r.stamp = Stamp{File: []byte(r.dir.Shown(path))}
	var err error
	if r.part != nil {
		if r.stream, err = openRange(path, r.part.offset, int64(r.part.Bytes)); err != nil {
			return r.dir.fail(path, err)
		}
		if r.stream.layout, err = r.syntax.Layout(r.part.layout); err != nil {
			return r.dir.fail(path, err)
		}
		r.stamp.Line, r.stamp.Layout = r.part.line, r.part.layout
		r.ignored += r.part.titles
	} else {
		var preamble Preamble
		if r.stream, preamble, err = r.inspect(path); err != nil {
			return err
		}
		_, _ = r.hash.Write(r.stream.take(preamble.Bytes))
		r.stamp.Line, r.stamp.Layout = 1+preamble.Lines, preamble.Layout
		r.ignored += preamble.Ignored
	}
	if r.schema == nil {
		return nil
	}
	return r.dir.fail(path, r.stream.layout.Fits(r.schema))
}

// leave closes the current file, which has been hashed to its end.
func (r *Reader) leave() error {
	_, _ = r.hash.WriteString("\x00" + filepath.Base(r.paths[r.index]) + "\x00")
	r.index++
	return r.Close()
}

// Next implements artifact.Reader. A cut never spans two files.
func (r *Reader) Next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	for r.stream != nil {
		span, text, err := r.stream.cut(cmp.Or(max(limit.Records, 0), everything), cmp.Or(max(limit.Bytes, 0), everything))
		if err != nil {
			at := Stamp{File: r.stamp.File, Line: r.stamp.Line + span.Lines}
			return artifact.Cut{}, fault.Fatal.Errorf("%s: %w", at.Place(), err)
		}
		_, _ = r.hash.Write(text)
		if r.part != nil && r.stream.ended() && r.hash.Sum64() != r.part.hash {
			return artifact.Cut{}, fault.Fatal.Errorf("%s changed while the step was reading it; run the job again once the file is complete", r.stamp.File)
		}
		stamp := r.stamp
		stamp.Records = span.Records
		r.stamp.Line += span.Lines
		r.ignored += span.Ignored
		switch {
		case span.Records > 0:
			cut := r.report()
			cut.Count, cut.Format, cut.Raw = span.Records, stamp.Bytes(), text
			return cut, nil
		case !r.stream.ended():
		case r.index == len(r.paths)-1:
			return r.report(), io.EOF
		default:
			if err := r.leave(); err != nil {
				return artifact.Cut{}, err
			}
			if err := r.enter(); err != nil {
				return artifact.Cut{}, err
			}
		}
		if err := ctx.Err(); err != nil {
			return artifact.Cut{}, fault.Interrupted.Wrap(err)
		}
	}
	return artifact.Cut{}, io.EOF
}

// report returns a Cut that says where the reader stands.
func (r *Reader) report() artifact.Cut {
	cut := artifact.Cut{
		Ignored:  r.ignored,
		Position: r.position().values(),
		Progress: (float64(r.index) + r.stream.progress()) / float64(len(r.paths)),
	}
	r.ignored = 0
	return cut
}

// Close closes the open file, if any.
func (r *Reader) Close() error {
	s := r.stream
	if r.stream = nil; s == nil {
		return nil
	}
	return fault.Fatal.Wrap(s.Close())
}

// Shown returns a path as messages spell it.
func (d Folder) Shown(path string) string {
	if short, err := filepath.Rel(string(d), path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

// fail names the file in an error for which no record is to blame.
func (d Folder) fail(path string, err error) error {
	if mistake, ok := errors.AsType[*property.Error](err); ok {
		return property.At(fmt.Errorf("%s: %w", d.Shown(path), mistake.Err), mistake.Path...)
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok && named.Path == path {
		err = named.Err
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		return fault.Interrupted.Wrap(err)
	}
	return fault.Fatal.Errorf("%s: %w", d.Shown(path), err)
}
