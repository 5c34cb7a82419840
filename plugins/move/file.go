package move

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
)

// move renames one file if it can, and otherwise copies and then removes it.
func (m mover) move(ctx context.Context, file string) error {
	entry, err := os.Lstat(file)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	target := m.target(file)
	// A symbolic link would point elsewhere from another folder.
	if !m.Gzip && entry.Mode().IsRegular() && renameNew(file, target) == nil {
		return cmp.Or(syncFolder(string(m.To)), syncFolder(filepath.Dir(file)))
	}
	before, err := os.Stat(file)
	if err != nil {
		return err
	}
	if present, absent := os.Lstat(target); absent == nil {
		err = m.compare(ctx, file, target, present)
	} else {
		err = m.copy(ctx, file, target, before)
	}
	if err := cmp.Or(err, syncFolder(string(m.To)), Unchanged(file, before)); err != nil {
		return err
	}
	return cmp.Or(os.Remove(file), syncFolder(filepath.Dir(file)))
}

// copy makes target appear whole, with the file's permissions and time.
func (m mover) copy(ctx context.Context, file, target string, before fs.FileInfo) error {
	out, err := m.scratch.create()
	if err != nil {
		return err
	}
	defer os.Remove(out.Name())
	if m.Gzip {
		packer := gzip.NewWriter(out)
		packer.ModTime = before.ModTime()
		err = cmp.Or(pour(ctx, packer, file, false), packer.Close())
	} else {
		err = pour(ctx, out, file, false)
	}
	// Not every file system keeps these, and the content matters more.
	_ = out.Chmod(before.Mode().Perm())
	_ = os.Chtimes(out.Name(), before.ModTime(), before.ModTime())
	if err := cmp.Or(err, out.Sync(), out.Close(), Unchanged(file, before)); err != nil {
		return err
	}
	return renameNew(out.Name(), target)
}

// compare accepts a target that holds the file's content, as it does after a
// crash between the copy and the removal.
func (m mover) compare(ctx context.Context, file, target string, present fs.FileInfo) error {
	taken := fmt.Sprintf("%s exists, and is not replaced", m.dir.Shown(target))
	if !present.Mode().IsRegular() { // a link may lead back to the file
		return errors.New(taken)
	}
	want, got := sha256.New(), sha256.New()
	if err := cmp.Or(pour(ctx, want, file, false), pour(ctx, got, target, m.Gzip)); err != nil {
		return fmt.Errorf("%s: %w", taken, err)
	}
	if !bytes.Equal(want.Sum(nil), got.Sum(nil)) {
		return errors.New(taken + "; it has other content, so rename or remove one of the two")
	}
	return nil
}

// Unchanged returns an error if a file is not as it was before.
func Unchanged(file string, before fs.FileInfo) error {
	now, err := os.Stat(file)
	if err == nil && (!os.SameFile(now, before) || now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime())) {
		return errors.New("it is still being written, and was left in place")
	}
	return err
}

// pour writes a file's content to w, until ctx ends.
func pour(ctx context.Context, w io.Writer, file string, packed bool) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	var content io.Reader = f
	if packed {
		if content, err = gzip.NewReader(f); err != nil {
			return err
		}
	}
	const stride = 4 << 20
	for ctx.Err() == nil {
		if n, err := io.Copy(w, io.LimitReader(content, stride)); err != nil || n < stride {
			return err
		}
	}
	return ctx.Err()
}
