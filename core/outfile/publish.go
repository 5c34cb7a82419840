package outfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"
)

// Publish gives each file its final name. Lanes with the same path make one
// file, in the order given, with one header. It may be repeated after a crash:
// a final file with the recorded sizes and hashes is accepted as it is.
// Spooled lanes are left to [Finish].
func Publish(ctx context.Context, stepKey string, lanes []State) error {
	for _, file := range ByFile(lanes) {
		if path := lanes[file[0]].Path; !lanes[file[0]].Spooled {
			if err := publish(ctx, path, Folder(path, stepKey), pick(lanes, file)); err != nil {
				return fmt.Errorf("publish %s: %w", path, err)
			}
		}
	}
	return nil
}

// ByFile returns the indexes of the lanes of each path.
func ByFile(lanes []State) (files [][]int) {
	byPath := map[string]int{}
	for i, lane := range lanes {
		if len(lane.Segments) == 0 {
			continue
		}
		if _, seen := byPath[lane.Path]; !seen {
			byPath[lane.Path], files = len(files), append(files, nil)
		}
		files[byPath[lane.Path]] = append(files[byPath[lane.Path]], i)
	}
	return files
}

func pick(lanes []State, indexes []int) []State {
	picked := make([]State, len(indexes))
	for i, index := range indexes {
		picked[i] = lanes[index]
	}
	return picked
}

// Discard deletes the lanes' segments, once their file is recorded as
// published or is given up.
func Discard(stepKey string, lanes []State) error {
	var errs []error
	seen := map[string]bool{"": true}
	for _, lane := range lanes {
		if !seen[lane.Path] {
			seen[lane.Path] = true
			errs = append(errs, remove(Folder(lane.Path, stepKey)))
		}
	}
	return errors.Join(errs...)
}

// removers is how many segments are deleted at a time. Each may wait for the disk.
const removers = 16

func remove(folder string) error {
	entries, _ := os.ReadDir(folder) // RemoveAll reports whatever is left
	var group errgroup.Group
	group.SetLimit(removers)
	for _, entry := range entries {
		group.Go(func() error { return os.Remove(filepath.Join(folder, entry.Name())) })
	}
	_ = group.Wait()
	return os.RemoveAll(folder)
}

func publish(ctx context.Context, path, folder string, lanes []State) error {
	first := lanes[0].Segments[0]
	whole := len(lanes) == 1 && len(lanes[0].Segments) == 1 && first.Closed
	for _, lane := range lanes {
		if lane.HeaderHash != lanes[0].HeaderHash {
			return columnsChanged(path)
		}
		if err := lane.check(folder); err != nil {
			if whole && matches(path, first) {
				return syncFolder(filepath.Dir(path))
			}
			return err
		}
	}
	source := filepath.Join(folder, first.Name)
	var err error
	if whole {
		err = trim(source, first.Size)
	} else {
		source, err = join(ctx, folder, lanes)
	}
	if err != nil {
		return err
	}
	if err := replace(source, path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// replace renames a file. One that replaces a private file must not be readable by more people.
func replace(source, path string) error {
	if old, err := os.Stat(path); err == nil {
		if err := os.Chmod(source, old.Mode().Perm()); err != nil {
			return err
		}
	}
	return os.Rename(source, path)
}

// trim cuts off what a failed append left behind.
func trim(name string, size int64) error {
	if info, err := os.Stat(name); err != nil || info.Size() == size {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Sync(), file.Close())
}

// join copies the segments into a new file, which no earlier owner has open.
func join(ctx context.Context, folder string, lanes []State) (name string, err error) {
	name = filepath.Join(folder, "joined")
	if err := os.RemoveAll(name); err != nil {
		return "", err
	}
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	defer func() {
		if err = errors.Join(err, out.Close()); err != nil {
			_ = os.Remove(name) // frees the space, if that is what ran out
		}
	}()
	behind := writeback{file: out} // the copy goes to the file itself, so that the kernel makes it
	for i, lane := range lanes {
		for j, segment := range lane.Segments {
			var skip int64
			if i > 0 && j == 0 {
				skip = lane.Header
			}
			if err := errors.Join(context.Cause(ctx), copyPart(out, filepath.Join(folder, segment.Name), skip, segment.Size)); err != nil {
				return name, err
			}
			behind.grown(segment.Size - skip)
		}
	}
	return name, out.Sync()
}

func copyPart(out *os.File, name string, start, end int64) error {
	in, err := os.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	if _, err := in.Seek(start, io.SeekStart); err != nil {
		return err
	}
	_, err = io.CopyN(out, in, end-start)
	return err
}

// matches reports whether the file at path is the segment, renamed.
func matches(path string, segment Segment) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := xxhash.New()
	size, err := io.Copy(hash, file)
	return err == nil && size == segment.Size && hash.Sum64() == segment.Hash
}
