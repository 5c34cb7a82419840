// Package preview makes a writer's files in memory, to be shown or compared.
package preview

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/millrace/millrace/core/artifact"
)

// File is one that a writer would make.
type File struct {
	Path string
	Data []byte
}

// Files returns what a bound writer would make of all that it has encoded.
func Files(ctx context.Context, writer artifact.Writer, traits artifact.Traits, encoded []byte) ([]File, error) {
	if !traits.Spooled {
		return []File{{traits.Path, slices.Concat(traits.Header, encoded)}}, nil
	}
	finisher, ok := writer.(artifact.Finisher)
	if !ok {
		return nil, errors.New("the writer is spooled, but is no artifact.Finisher")
	}
	var out outbox
	err := finisher.Finish(ctx, func() io.ReadCloser { return io.NopCloser(bytes.NewReader(encoded)) }, &out)
	return out, err
}

// outbox implements artifact.Outbox.
type outbox []File

func (*outbox) Name(path string) string { return path }
func (*outbox) Remove(string) bool      { return false }

func (o *outbox) Create(path string, write func(io.Writer) error) error {
	var data bytes.Buffer
	err := write(&data)
	*o = append(*o, File{path, data.Bytes()})
	return err
}
