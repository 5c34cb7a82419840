package textfile

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Files may repeat a record any number of times. These bound the time and
// memory that looking for a range's first record can take.
const (
	// maxTries is how many of its occurrences are tried for one range.
	maxTries = 64
	// nearRecords is how far from where it was a common record is still noted.
	nearRecords = 1024
)

// mark is where a record starts, and how many come before it.
type mark struct {
	offset  int64
	ordinal int
}

// search finds the ranges of an old plan in a file that has been edited.
type search struct {
	old []oldRange
	// planned holds the ordinal at which each range used to start.
	planned []int
	// anchors holds, by hash, where the ranges' first records are now.
	anchors map[uint64][]mark
	// starts holds what has been found, for each range and for the file's end.
	starts []*mark
	intact []bool

	file   io.ReaderAt
	buffer []byte
}

// recount returns the number of records that each range has now.
func (r *Reader) recount(ctx context.Context, path string, old []oldRange) ([]int, error) {
	d, err := r.divide(path, nil)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	s := &search{
		old: old, planned: make([]int, len(old)+1), anchors: map[uint64][]mark{},
		starts: make([]*mark, len(old)+1), intact: make([]bool, len(old)),
		file: d.file, buffer: make([]byte, blockBytes),
	}
	for i, was := range old {
		s.planned[i+1], s.anchors[was.anchor] = s.planned[i]+was.Records, nil
	}
	first := mark{offset: d.offset()}
	if err := s.noteAnchors(ctx, d); err != nil {
		return nil, r.dir.fail(path, err)
	}
	// The surest evidence goes first, and hems in the weaker.
	s.pinIntact(first)
	s.pin(first, func(was oldRange, at mark) bool {
		return was.committed.offset > 0 && s.holds(at, was.committed.offset, was.committed.hash)
	})
	s.pin(first, func(oldRange, mark) bool { return true })
	return s.counts(), nil
}

func (s *search) noteAnchors(ctx context.Context, d *divider) error {
	var at mark
	for passed := 0; ; {
		at.offset = d.offset()
		one, err := d.next(ctx, 1, everything)
		if err != nil {
			return err
		}
		if one.Records == 0 {
			s.starts[len(s.old)] = &mark{d.offset(), at.ordinal}
			return nil
		}
		for passed < len(s.old) && s.planned[passed]+nearRecords < at.ordinal {
			passed++
		}
		marks, wanted := s.anchors[one.hash]
		if wanted && (len(marks) < maxTries || s.planned[passed]-nearRecords <= at.ordinal) {
			s.anchors[one.hash] = append(marks, at)
		}
		at.ordinal++
	}
}

// pinIntact finds the ranges whose length and hash are as they were.
func (s *search) pinIntact(from mark) {
	end, drift, edited := s.starts[len(s.old)], 0, false
	for i, was := range s.old {
		for at := range s.candidates(i, s.planned[i]+drift, from.offset, end.offset) {
			if s.holds(at, int64(was.Bytes), was.hash) {
				s.starts[i], s.intact[i], drift = &at, true, at.ordinal-s.planned[i]
				from = mark{at.offset + int64(was.Bytes), at.ordinal + was.Records}
				break
			}
		}
		if !s.intact[i] && !edited {
			// Most files are edited in one place, which moves all that follows alike.
			drift, edited = end.ordinal-s.planned[len(s.old)], true
		}
	}
}

// pin starts each range that is still missing at an occurrence of its first
// record that accept agrees to, between the ranges that have been found.
func (s *search) pin(first mark, accept func(oldRange, mark) bool) {
	from, drift, next := first.offset, 0, 0
	for i, was := range s.old {
		for next <= i || s.starts[next] == nil {
			next++
		}
		if s.starts[i] == nil {
			for at := range s.candidates(i, s.planned[i]+drift, from, s.starts[next].offset) {
				if accept(was, at) {
					s.starts[i] = &at
					break
				}
			}
		}
		if at := s.starts[i]; at != nil {
			from, drift = at.offset+max(was.committed.offset, 1), at.ordinal-s.planned[i]
			if s.intact[i] {
				from = at.offset + int64(was.Bytes)
			}
		}
	}
}

// candidates yields where the first record of range i starts, from one offset up
// to another, beginning with the nearest to the expected ordinal.
func (s *search) candidates(i, expected int, from, to int64) iter.Seq[mark] {
	marks := s.anchors[s.old[i].anchor]
	index := func(offset int64) int {
		n, _ := slices.BinarySearchFunc(marks, offset, func(m mark, offset int64) int { return cmp.Compare(m.offset, offset) })
		return n
	}
	marks = marks[index(from):index(max(from, to))]
	return func(yield func(mark) bool) {
		above, _ := slices.BinarySearchFunc(marks, expected, func(m mark, ordinal int) int { return m.ordinal - ordinal })
		below := above - 1
		for range min(maxTries, len(marks)) {
			nearest := above
			if above == len(marks) || below >= 0 && expected-marks[below].ordinal < marks[above].ordinal-expected {
				nearest, below = below, below-1
			} else {
				above++
			}
			if !yield(marks[nearest]) {
				return
			}
		}
	}
}

// holds reports whether the bytes at a mark have that hash. A file that cannot
// be read fails the pass that follows the search.
func (s *search) holds(at mark, length int64, hash uint64) bool {
	digest := xxhash.New()
	n, _ := io.CopyBuffer(digest, io.NewSectionReader(s.file, at.offset, length), s.buffer)
	return n == length && digest.Sum64() == hash
}

// counts gives each range the records up to the next one's start. A range that
// is done, or whose successor was not found, keeps its old count if it can.
func (s *search) counts() []int {
	counts := make([]int, len(s.old))
	start, next := 0, 0
	for i, was := range s.old {
		for next <= i || s.starts[next] == nil {
			next++
		}
		if counts[i] = max(s.starts[next].ordinal-start, 0); was.done || next > i+1 {
			counts[i] = min(counts[i], was.Records)
		}
		start += counts[i]
	}
	return counts
}
