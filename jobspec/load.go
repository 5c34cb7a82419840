package jobspec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/jobspec/internal/xmljob"
)

const maxFileBytes = 4 << 20

// Load reads a job file: YAML, JSR 352 XML or Spring Batch XML. Every error is an [*Error].
func Load(path string) (*Definition, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, &Error{Err: err}
	}
	defer file.Close()
	return Read(path, file)
}

// Read is [Load] for a file that is open.
func Read(path string, file io.Reader) (*Definition, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, &Error{Err: err}
	}
	return Parse(path, data)
}

// Parse is [Load] for a file that has been read.
func Parse(path string, data []byte) (*Definition, error) {
	if len(data) > maxFileBytes {
		return nil, &Error{File: path, Err: fmt.Errorf("a job file may have up to %d MiB", maxFileBytes>>20)}
	}
	read := (&converter{file: path}).document
	if isXML(path, data) {
		read = xmljob.Convert
	}
	root, err := read(data)
	if located, ok := errors.AsType[*xmljob.Error](err); ok {
		return nil, &Error{path, located.Line, located.Err}
	}
	if err != nil {
		return nil, err
	}
	return define(path, root)
}

// isXML also knows a file by its first character, since no YAML job starts with <.
func isXML(path string, data []byte) bool {
	return strings.EqualFold(filepath.Ext(path), ".xml") || bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("<"))
}
