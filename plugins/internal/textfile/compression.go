package textfile

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// compression is a file format whose members can be joined end to end.
type compression struct {
	open func(io.Reader) (io.ReadCloser, error)
	// packer returns a function that appends text as one member. That function
	// is safe for concurrent use.
	packer func() func(dst, text []byte) []byte
}

func compressionOf(path string) (compression, bool) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz", ".gzip":
		return compression{openGzip, gzipPacker}, true
	case ".zst", ".zstd":
		return compression{openZstd, zstdPacker}, true
	}
	return compression{}, false
}

func openGzip(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }

func openZstd(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func gzipPacker() func(dst, text []byte) []byte {
	var idle sync.Pool
	return func(dst, text []byte) []byte {
		w, ok := idle.Get().(*gzip.Writer)
		if !ok {
			w = gzip.NewWriter(nil)
		}
		defer idle.Put(w)
		out := bytes.NewBuffer(dst)
		w.Reset(out)
		_, _ = w.Write(text) // a Buffer takes everything
		_ = w.Close()
		return out.Bytes()
	}
}

func zstdPacker() func(dst, text []byte) []byte {
	// Only a bad option makes NewWriter fail.
	encoder, _ := zstd.NewWriter(nil, zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
	return func(dst, text []byte) []byte { return encoder.EncodeAll(text, dst) }
}
