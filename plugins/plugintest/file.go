package plugintest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/internal/preview"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// checkFile holds a file writer to the same files however its records are cut
// into chunks, and whichever instance encodes them.
func (w *writing) checkFile(ctx context.Context, writer artifact.FileWriter, traits artifact.Traits) error {
	if !filepath.IsAbs(traits.Path) {
		return fmt.Errorf("the path %q is not absolute", traits.Path)
	}
	second, secondTraits, err := w.bind(ctx)
	if err != nil {
		return err
	}
	if secondTraits.Path != traits.Path || !bytes.Equal(secondTraits.Header, traits.Header) {
		return errors.New("two instances differ in their path or header, so no restart could go on")
	}
	writers := []artifact.FileWriter{writer, second.(artifact.FileWriter)}
	rows := w.Records.Rows
	want, err := w.files(ctx, writers, traits, rows, len(rows))
	if err != nil {
		return err
	}
	if fewer, err := w.files(ctx, writers, traits, rows[1:], len(rows)); err != nil || slices.Equal(fewer, want) {
		return errors.Join(err, errors.New("the files do not depend on their records"))
	}
	if w.Refused != nil {
		_, refusal := writer.Encode(ctx, nil, w.Records.batch(rows[0], w.Refused, rows[1]))
		if _, isStore := writer.(artifact.TxWriter); refusal != nil || !isStore { // there it may be the table that refuses
			if err := checkRefusal(refusal); err != nil {
				return during(err, "Encode")
			}
		}
	}
	for _, size := range []int{1, 2, 3, len(rows)} {
		got, err := w.files(ctx, writers, traits, rows, size)
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("the files are %q, and in one chunk %q", got, want)
		}
		if err != nil {
			return during(err, "in chunks of %d", size)
		}
	}
	if _, err := os.Stat(traits.Path); err == nil {
		return fmt.Errorf("%s exists; a file writer only encodes, and the check needs a path that is free", traits.Path)
	}
	return nil
}

// files encodes all chunks at once, and returns the path and the text of each file.
func (w *writing) files(ctx context.Context, writers []artifact.FileWriter, traits artifact.Traits, rows [][]string, size int) (texts []string, _ error) {
	const before = "earlier bytes"
	chunks := slices.Collect(slices.Chunk(rows, size))
	pieces := make([][]byte, len(chunks))
	var group errgroup.Group
	for i, rows := range chunks {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			encoded, err := writers[i%len(writers)].Encode(ctx, []byte(before), w.Records.batch(rows...))
			var appended bool
			if pieces[i], appended = bytes.CutPrefix(encoded, []byte(before)); err == nil && !appended {
				err = errors.New("it does not append to the bytes that it is given")
			}
			return during(err, "Encode")
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	files, err := preview.Files(ctx, writers[size%len(writers)], traits, slices.Concat(pieces...))
	for i := 0; i < len(files) && err == nil; i++ {
		var text string
		text, err = textfile.Text(files[i].Path, "", files[i].Data)
		texts = append(texts, files[i].Path, text)
	}
	return texts, during(err, "finish the files")
}
