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
	// pack appends text as one member. It is safe for concurrent use.
	pack func(dst, text []byte) []byte
}

func compressionOf(path string) (compression, bool) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz", ".gzip":
		return compression{openGzip, packGzip}, true
	case ".zst", ".zstd":
		return compression{openZstd, packZstd}, true
	}
	return compression{}, false
}

// Unpack copies the content of the named file from r to w, less every layer of
// compression that its name shows.
func Unpack(w io.Writer, r io.Reader, name string) error {
	c, ok := compressionOf(name)
	if !ok {
		_, err := io.Copy(w, r)
		return err
	}
	inner, err := c.open(r)
	if err != nil {
		return err
	}
	defer inner.Close()
	return Unpack(w, inner, strings.TrimSuffix(name, filepath.Ext(name)))
}

func openGzip(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }

func openZstd(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// Compressors are large, so all files share them: a step may have a writer for
// each of many partitions.
var (
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		// Only a bad option makes NewWriter fail.
		encoder, _ := zstd.NewWriter(nil, zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
		return encoder
	})
)

func packGzip(dst, text []byte) []byte {
	w, _ := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	out := bytes.NewBuffer(dst)
	w.Reset(out)
	_, _ = w.Write(text) // a Buffer takes everything
	_ = w.Close()
	return out.Bytes()
}

func packZstd(dst, text []byte) []byte { return zstdEncoder().EncodeAll(text, dst) }
