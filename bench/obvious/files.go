package main

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
)

const bufferSize = 64 << 10

// open gives use the text of a file, which it decompresses as its name says.
func open(path string, use func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var text io.Reader = file
	switch filepath.Ext(path) {
	case ".gz":
		text, err = gzip.NewReader(bufio.NewReaderSize(file, bufferSize))
	case ".zst":
		text, err = zstd.NewReader(file)
	}
	if err != nil {
		return err
	}
	return use(bufio.NewReaderSize(text, bufferSize))
}

// create is the opposite of open. It compresses at each library's default level.
func create(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := func(w io.WriteCloser) error {
		out := bufio.NewWriterSize(w, bufferSize)
		return errors.Join(fill(out), out.Flush(), w.Close())
	}
	switch filepath.Ext(path) {
	case ".gz":
		packed := bufio.NewWriterSize(file, bufferSize)
		return errors.Join(buffered(gzip.NewWriter(packed)), packed.Flush(), file.Close())
	case ".zst":
		packer, _ := zstd.NewWriter(file) // only an option can fail
		return errors.Join(buffered(packer), file.Close())
	}
	return buffered(file)
}

func formatOf(path string) format {
	return formats[filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(path, ".gz"), ".zst"))]
}

func readFiles(glob string) source {
	return func(next func(*entry) error) error {
		paths, err := filepath.Glob(glob)
		decode := formatOf(glob).read
		if len(paths) == 0 || decode == nil {
			return fmt.Errorf("%s is no file of a known format", glob)
		}
		for i := 0; i < len(paths) && err == nil; i++ {
			err = open(paths[i], func(r io.Reader) error { return decode(r, next) })
		}
		return err
	}
}

func writeFile(path string, entries source) error {
	encode := formatOf(path).write
	if encode == nil {
		return fmt.Errorf("%s is of no known format", path)
	}
	return create(path, func(w io.Writer) error { return encode(w, entries) })
}

// A path with manifestSuffix lists CSV files of partSize entries each.
const (
	manifestSuffix = ".manifest"
	partSize       = 100_000
)

type manifest struct {
	Files []part `json:"files"`
}

type part struct {
	Path    string `json:"path"`
	Records int    `json:"records"`
	SHA256  string `json:"sha256"`
}

// readRolled fails unless the manifest is true, and each part but the last is full.
func readRolled(path string) source {
	return func(next func(*entry) error) error {
		var list manifest
		err := open(path, func(r io.Reader) error { return json.NewDecoder(r).Decode(&list) })
		for i := 0; i < len(list.Files) && err == nil; i++ {
			listed, sum := list.Files[i], sha256.New()
			found := part{Path: listed.Path}
			err = open(filepath.Join(filepath.Dir(path), listed.Path), func(r io.Reader) error {
				return readCSV(io.TeeReader(r, sum), func(e *entry) error {
					found.Records++
					return next(e)
				})
			})
			found.SHA256 = hex.EncodeToString(sum.Sum(nil))
			if err == nil && (found != listed || found.Records != partSize && i < len(list.Files)-1) {
				err = fmt.Errorf("the manifest lists %v, and the file is %v", listed, found)
			}
		}
		return err
	}
}

func writeRolled(path string, entries source) error {
	var list manifest
	var current *openPart
	finish := func() error {
		if current == nil {
			return nil
		}
		done, err := current.close()
		list.Files, current = append(list.Files, done), nil
		return err
	}
	err := entries(func(e *entry) (err error) {
		if current == nil {
			name := fmt.Sprintf("%s-%05d.csv", strings.TrimSuffix(path, manifestSuffix), len(list.Files)+1)
			if current, err = newPart(name, e.names()); err != nil {
				return err
			}
		}
		if err := current.add(e); err != nil || current.records < partSize {
			return err
		}
		return finish()
	})
	if err := errors.Join(err, finish()); err != nil {
		return err
	}
	return create(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(list) })
}

// openPart is a rolled file that is being written.
type openPart struct {
	file    *os.File
	hash    hash.Hash
	out     *csv.Writer
	row     []string
	records int
}

func newPart(path string, names []string) (*openPart, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	p := &openPart{file: file, hash: sha256.New()}
	p.out = csv.NewWriter(bufio.NewWriterSize(io.MultiWriter(file, p.hash), bufferSize))
	return p, p.out.Write(names)
}

func (p *openPart) add(e *entry) error {
	p.row, p.records = e.appendTo(p.row[:0]), p.records+1
	return p.out.Write(p.row)
}

func (p *openPart) close() (part, error) {
	p.out.Flush()
	return part{filepath.Base(p.file.Name()), p.records, hex.EncodeToString(p.hash.Sum(nil))}, errors.Join(p.out.Error(), p.file.Close())
}
