package route

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
)

// A frame of the spool is a target's index and a length, then so many of that target's bytes.
const frameHead = 4 + 4

// files is the artifact.Finisher of a route's files, which share one spool.
type files struct {
	*router
	own []*target
}

// include refuses a file that the partitions would share otherwise than the first,
// since lanes have one spool for each name of that.
func (f *files) include(t *target) error {
	if f.own = append(f.own, t); !slices.Equal(t.partitionValues(), f.own[0].partitionValues()) {
		return errors.New("the paths of a route's files must all use the same ${partition.KEY} values, or none")
	}
	return nil
}

func (f *files) Encode(ctx context.Context, dst []byte, batch record.Batch) ([]byte, error) {
	shares, err := f.divide(ctx, batch)
	if err != nil {
		return dst, err
	}
	out := dst
	for _, t := range f.own {
		s, head := shares[t.index], len(out)
		if len(s.rows) == 0 {
			continue
		}
		out = binary.LittleEndian.AppendUint64(out, uint64(t.index))
		if out, err = t.writer.(artifact.FileWriter).Encode(ctx, out, s.of(batch)); err != nil {
			return dst, s.blame(err)
		}
		binary.LittleEndian.PutUint32(out[head+4:], uint32(len(out)-head-frameHead))
	}
	return out, nil
}

func (f *files) Finish(ctx context.Context, spool artifact.Spool, out artifact.Outbox) error {
	for _, t := range f.own {
		own := func() io.ReadCloser {
			all := spool()
			return &strand{Closer: all, spool: bufio.NewReaderSize(all, 256<<10), target: uint32(t.index)}
		}
		var err error
		if finisher, ok := t.writer.(artifact.Finisher); ok && t.traits.Spooled {
			err = finisher.Finish(ctx, own, out)
		} else {
			err = out.Create(t.traits.Path, func(w io.Writer) error { return copyFile(w, t.traits.Header, own()) })
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
	}
	return nil
}

func copyFile(to io.Writer, header []byte, records io.ReadCloser) error {
	defer records.Close()
	w := bufio.NewWriterSize(to, 256<<10)
	_, _ = w.Write(header) // Flush repeats an error
	if _, err := w.ReadFrom(records); err != nil {
		return err
	}
	return w.Flush()
}

// strand reads one target's bytes from the spool.
type strand struct {
	io.Closer
	spool  *bufio.Reader
	target uint32
	left   int // in the current frame
}

func (s *strand) Read(buffer []byte) (int, error) {
	for s.left == 0 {
		var head [frameHead]byte
		if _, err := io.ReadFull(s.spool, head[:]); err != nil {
			return 0, err
		}
		size := int(binary.LittleEndian.Uint32(head[4:]))
		if binary.LittleEndian.Uint32(head[:]) == s.target {
			s.left = size
		} else if _, err := s.spool.Discard(size); err != nil {
			return 0, withinFrame(err)
		}
	}
	n, err := s.spool.Read(buffer[:min(len(buffer), s.left)])
	if s.left -= n; n > 0 {
		return n, nil
	}
	return 0, withinFrame(err)
}

func withinFrame(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
