package textfile

import (
	"slices"

	"github.com/millrace/millrace/executioncontext"
)

// tailBytes is how much of a file's end [Reader.CheckTails] shows.
const tailBytes = 4 << 10

// CheckTails calls check with the layout and the last bytes of each file of these
// partitions, less those whose end can be had only by reading all of them.
func (r *Reader) CheckTails(partitions []executioncontext.Context, check func(layout Layout, tail []byte) error) error {
	var paths []string
	for _, values := range partitions {
		files, err := r.filesOf(values)
		if err != nil {
			return err
		}
		paths = append(paths, files...)
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if err := r.checkTail(path, check); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) checkTail(path string, check func(Layout, []byte) error) error {
	s, _, err := r.inspect(path)
	if err != nil {
		return err
	}
	defer s.Close()
	tail := s.ahead[max(len(s.ahead)-tailBytes, 0):]
	switch {
	case s.final:
	case !s.plain:
		return nil
	default:
		if _, err := s.stored.ReadAt(tail, s.stored.Size()-int64(len(tail))); err != nil {
			return r.dir.fail(path, err)
		}
	}
	return r.dir.fail(path, check(s.layout, tail))
}
