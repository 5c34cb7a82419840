package textfile

import (
	"context"
	"errors"
	"io"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/plugins/property"
)

// Survey calls visit with the layout of each file in turn, until it has seen
// enough or fails.
func (r *Reader) Survey(visit func(Layout) (enough bool, err error)) error {
	paths, err := r.input.Files(r.dir)
	for _, path := range paths {
		s, _, err := r.inspect(path)
		if err != nil {
			return err
		}
		_ = s.Close() // it was only read
		if enough, err := visit(s.layout); enough || err != nil {
			return r.dir.fail(path, err)
		}
	}
	return err
}

// Sample calls visit with cuts from the start of each file, until it has seen enough
// or fails. The files have equal shares of size, so their order does not count, and
// none has less than what inspecting it reads anyway. It leaves r where it stands.
func (r *Reader) Sample(ctx context.Context, size Size, visit func(artifact.Cut) (enough bool, err error)) error {
	paths, err := r.input.Files(r.dir)
	for _, path := range paths {
		file := &Reader{input: r.input, syntax: r.syntax, frame: r.frame, charset: r.charset, dir: r.dir}
		file.input.Paths = []property.Path{property.Path(path)}
		if enough, err := file.sample(ctx, max(size/Size(len(paths)), min(size, headBytes)), visit); enough || err != nil {
			return err
		}
	}
	return err
}

func (r *Reader) sample(ctx context.Context, left Size, visit func(artifact.Cut) (bool, error)) (enough bool, err error) {
	defer r.Close()
	for err = r.Open(ctx, artifact.Start{}); left > 0 && !enough && err == nil; {
		var cut artifact.Cut
		if cut, err = r.Next(ctx, artifact.Limit{Bytes: int(min(left, pieceBytes))}); errors.Is(err, io.EOF) {
			return false, nil
		} else if err = errors.Join(err, ctx.Err()); err == nil {
			left -= Size(len(cut.Raw))
			enough, err = visit(cut)
		}
	}
	return enough, err
}
