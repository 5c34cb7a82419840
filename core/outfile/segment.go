// Package outfile writes an output file exactly once.
//
// Each epoch of each lane appends to a segment of its own, in a hidden folder
// beside the file, so an owner that was replaced can spoil nothing. A
// checkpoint says how much of each segment counts. [Publish] joins those parts
// and only then gives the file its name.
package outfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// State is one lane's part of a file, as a checkpoint keeps it.
type State struct {
	// Path is the file's final name.
	Path string `msgpack:"path"`
	// Header is the length of the header, with which the first segment starts.
	Header int64 `msgpack:"header"`
	// HeaderHash stands for the columns, which must be the same all through the file.
	HeaderHash uint64    `msgpack:"headerHash"`
	Segments   []Segment `msgpack:"segments"`
	// Spooled means that the segments are no part of a file, but what an
	// artifact.Finisher makes files from.
	Spooled bool `msgpack:"spooled,omitempty"`
}

// Segment is the part of a segment file that counts.
type Segment struct {
	Name string `msgpack:"name"`
	Size int64  `msgpack:"size"`
	Hash uint64 `msgpack:"hash"`
	// Closed means that its writer is known to be done with it.
	Closed bool `msgpack:"closed"`
}

// Folder returns the hidden folder that holds a step's segments of a file.
func Folder(path, stepKey string) string {
	return filepath.Join(filepath.Dir(path), fmt.Sprintf(".millrace-%s-%08x", stepKey, uint32(xxhash.Sum64String(filepath.Base(path)))))
}

// Writer appends to one segment. Sync may run beside the other methods.
type Writer struct {
	out     writeback
	state   State // without this segment
	segment Segment
	hash    *xxhash.Digest

	syncMu     sync.Mutex
	syncErr    error
	dirsSynced bool
}

// Open starts the segment of an epoch, after those in saved. A lane that has
// none yet begins with header.
func Open(path string, header []byte, saved State, stepKey string, lane int, epoch int64) (*Writer, error) {
	path, err := destination(path)
	if err != nil {
		return nil, err
	}
	if len(saved.Segments) > 0 && saved.Path != path {
		return nil, fmt.Errorf("this step has written part of %s, and now names %s; restore the path, or start over with --new", saved.Path, path)
	}
	if len(saved.Segments) > 0 && saved.HeaderHash != xxhash.Sum64(header) {
		return nil, columnsChanged(path)
	}
	folder := Folder(path, stepKey)
	if err := saved.check(folder); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	w := &Writer{state: saved, segment: Segment{Name: fmt.Sprintf("%d-%d", lane, epoch)}, hash: xxhash.New()}
	if w.out.file, err = os.OpenFile(filepath.Join(folder, w.segment.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return nil, err
	}
	if len(saved.Segments) == 0 {
		w.state = State{Path: path, Header: int64(len(header)), HeaderHash: xxhash.Sum64(header)}
		if err := w.Append(header); err != nil {
			return nil, errors.Join(err, w.out.file.Close())
		}
	}
	return w, nil
}

// destination returns the file that writing to path replaces.
func destination(path string) (string, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		if info, err := os.Stat(resolved); err == nil && !info.Mode().IsRegular() {
			return "", fmt.Errorf("%s is not a regular file; name a file to write", path)
		}
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return resolved, nil
		}
	}
	return path, nil
}

func columnsChanged(path string) error {
	return fmt.Errorf("part of %s has been written with other columns; restore the processor, or start over with --new", path)
}

// check returns an error unless every segment is in folder, whole.
func (s State) check(folder string) error {
	for _, segment := range s.Segments {
		name := filepath.Join(folder, segment.Name)
		info, err := os.Stat(name)
		if err == nil && info.Size() < segment.Size {
			err = fmt.Errorf("%s is shorter than its checkpoint", name)
		}
		if err != nil {
			return fmt.Errorf("the part of %s written so far is lost (%w); restore that folder, or start over with --new", s.Path, err)
		}
	}
	return nil
}

// Append adds data. After an error, the state is that before the call and
// nothing more may be appended.
func (w *Writer) Append(data []byte) error {
	if _, err := w.out.Write(data); err != nil {
		return fmt.Errorf("write %s: %w", w.state.Path, err)
	}
	_, _ = w.hash.Write(data) // never fails
	w.segment.Size += int64(len(data))
	return nil
}

// State describes all that was appended. It may be saved only after a Sync or
// Close that began later.
func (w *Writer) State() State {
	state := w.state
	if w.segment.Hash = w.hash.Sum64(); w.segment.Size > 0 || len(state.Segments) == 0 {
		state.Segments = append(slices.Clip(state.Segments), w.segment)
	}
	return state
}

// Sync waits until all that was appended is on disk. Once it has failed it
// always fails, because the kernel reports a lost write only once.
func (w *Writer) Sync() error {
	w.syncMu.Lock()
	defer w.syncMu.Unlock()
	if w.syncErr == nil {
		w.syncErr = w.out.file.Sync()
	}
	if w.syncErr == nil && !w.dirsSynced {
		folder := filepath.Dir(w.out.file.Name())
		w.syncErr, w.dirsSynced = errors.Join(syncFolder(folder), syncFolder(filepath.Dir(folder))), true
	}
	if w.syncErr != nil {
		return fmt.Errorf("sync %s: %w", w.state.Path, w.syncErr)
	}
	return nil
}

// Close syncs and ends the segment.
func (w *Writer) Close() error {
	err := errors.Join(w.Sync(), w.out.file.Close())
	w.segment.Closed = err == nil
	return err
}
