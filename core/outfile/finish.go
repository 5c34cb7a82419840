package outfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/core/artifact"
)

// Finish is [Publish] for one element of [ByFile] whose lanes are spooled. name
// gives each of the finisher's files its final name. The spool stays until
// [Discard], so a repeat makes the same files again.
func Finish(ctx context.Context, stepKey string, lanes []State, file []int, finisher artifact.Finisher, name func(string) string) error {
	lanes = pick(lanes, file)
	folder := Folder(lanes[0].Path, stepKey)
	var parts []spoolPart
	for _, lane := range lanes {
		if lane.HeaderHash != lanes[0].HeaderHash {
			return columnsChanged(lane.Path)
		}
		if err := lane.check(folder); err != nil {
			return err
		}
		start := lane.Header
		for _, segment := range lane.Segments {
			parts, start = append(parts, spoolPart{filepath.Join(folder, segment.Name), start, segment.Size}), 0
		}
	}
	box := &outbox{stepKey: stepKey, folder: folder, name: name, taken: map[string]bool{}}
	defer box.clear()
	if err := finisher.Finish(ctx, func() io.ReadCloser { return &spool{ctx: ctx, parts: parts} }, box); err != nil {
		return err
	}
	return box.deliver()
}

// Create makes a file that no lane writes. It too gets its name only when it is whole.
func Create(stepKey, path string, write func(io.Writer) error) error {
	box := &outbox{stepKey: stepKey, name: filepath.Clean, taken: map[string]bool{}}
	defer box.clear()
	if err := box.Create(path, write); err != nil {
		return err
	}
	return box.deliver()
}

type spoolPart struct {
	name       string
	start, end int64
}

// spool reads segments one after another, with one open at a time.
type spool struct {
	ctx   context.Context
	parts []spoolPart
	file  *os.File
	rest  io.Reader
}

func (s *spool) Read(buffer []byte) (int, error) {
	for s.ctx.Err() == nil {
		if s.file != nil {
			if n, err := s.rest.Read(buffer); n > 0 || !errors.Is(err, io.EOF) {
				return n, err
			}
		}
		if err := s.Close(); err != nil {
			return 0, err
		}
		if len(s.parts) == 0 {
			return 0, io.EOF
		}
		part := s.parts[0]
		file, err := os.Open(part.name)
		if err != nil {
			return 0, err
		}
		s.parts, s.file, s.rest = s.parts[1:], file, io.NewSectionReader(file, part.start, part.end-part.start)
	}
	return 0, context.Cause(s.ctx)
}

func (s *spool) Close() error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

// outbox implements artifact.Outbox.
type outbox struct {
	stepKey, folder string
	name            func(string) string
	moves           []move
	taken           map[string]bool
}

// move gives a draft its name or, without a draft, deletes the file of that name.
type move struct{ draft, path string }

func (b *outbox) Name(path string) string { return b.name(path) }

func (b *outbox) Create(path string, write func(io.Writer) error) error {
	path, err := destination(b.name(path))
	if err != nil {
		return err
	}
	if b.taken[path] {
		return fmt.Errorf("%s would be written twice; give each output a path of its own", path)
	}
	b.taken[path] = true
	draft := Folder(path, b.stepKey) + ".part" // on the file system of its final name
	if filepath.Dir(path) == filepath.Dir(b.folder) {
		draft = filepath.Join(b.folder, fmt.Sprint("part", len(b.moves)))
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.RemoveAll(draft)); err != nil {
		return err
	}
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	b.moves = append(b.moves, move{draft, path})
	if err = write(&writeback{file: file}); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func (b *outbox) Remove(path string) bool {
	path = b.name(path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || b.taken[path] {
		return false
	}
	b.moves = append(b.moves, move{path: path})
	return true
}

func (b *outbox) deliver() error {
	folders := map[string]bool{}
	for _, m := range b.moves {
		var err error
		if m.draft != "" {
			err = replace(m.draft, m.path)
		} else if err = os.Remove(m.path); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		if err != nil {
			return fmt.Errorf("publish %s: %w", m.path, err)
		}
		folders[filepath.Dir(m.path)] = true
	}
	b.moves = nil
	for folder := range folders {
		if err := syncFolder(folder); err != nil {
			return err
		}
	}
	return nil
}

// clear deletes the drafts of a failed finish.
func (b *outbox) clear() {
	for _, m := range b.moves {
		if m.draft != "" {
			_ = os.Remove(m.draft) // the next attempt does so too
		}
	}
}
