package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"
)

// digest stands for a text that is too large to keep.
type digest struct {
	size int64
	hash uint64
}

// digestOf returns a file's digest. An unordered one is the same for any order of the lines.
func digestOf(path string, unordered bool) (d digest, err error) {
	err = readFile(path, func(text io.Reader) (err error) {
		if !unordered {
			hash := xxhash.New()
			d.size, err = io.Copy(hash, text)
			d.hash = hash.Sum64()
			return err
		}
		for lines := bufio.NewReaderSize(text, 64<<10); err == nil; {
			var line []byte
			line, err = lines.ReadSlice('\n')
			d.size, d.hash = d.size+int64(len(line)), d.hash+xxhash.Sum64(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return d, err
}

// sameText fails unless two files hold the same.
func sameText(path, expected string, unordered bool) error {
	got, err := digestOf(path, unordered)
	if err != nil {
		return err
	}
	want, err := digestOf(expected, unordered)
	if err == nil && got != want {
		return fmt.Errorf("wrong output: its %d bytes are not the %d of %s", got.size, want.size, expected)
	}
	return err
}
