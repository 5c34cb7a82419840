package textfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	headBytes  = 64 << 10
	blockBytes = 256 << 10
	// declarationBytes is where a file may say what its encoding is.
	declarationBytes = 256
	// maxAhead bounds the text that is searched for the end of one record.
	maxAhead = 64 << 20
	// maxCut keeps a cut and its last record within record.MaxBatchBytes.
	maxCut = 64 << 20
)

var errLongLine = fmt.Errorf("a line is longer than %d MiB; is this the right file, and the right `encoding`?", maxAhead>>20)

// stream is the text of a file, or of a range of one, read forward. It never
// overwrites what it has read, so cuts can share its blocks.
type stream struct {
	file     *os.File
	stored   *io.SectionReader // the bytes as they are on disk
	unpacker io.Closer
	text     io.Reader
	// plain means that the text is the stored bytes, and converted is as in Head.
	plain, converted bool
	// whole means that the text ends where its file does.
	whole bool

	layout Layout
	head   int    // how many bytes of text the layout may depend on
	ahead  []byte // read, and not yet taken
	final  bool   // nothing follows ahead
	read   int64  // bytes of text, ahead included
	width  int    // of a recent record
	// recycle lets block be overwritten, when nobody keeps what is taken.
	recycle bool
	block   []byte
	// isTrailer is set if the file's last record may be a trailer, which cuts do
	// not count. trailer is that record, once it has been taken.
	isTrailer func(text []byte) bool
	trailer   []byte
}

// openRange opens a stretch of a plain file.
func openRange(path string, offset, length int64) (*stream, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	stored := io.NewSectionReader(file, offset, length)
	return &stream{file: file, stored: stored, text: stored, plain: true}, nil
}

// openText opens a whole file. A byte order mark overrules the stated encoding.
// declared may be nil, and is as in [Input].
func openText(path string, stated encoding.Encoding, declared func([]byte) string) (*stream, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	s, err := openRange(path, 0, info.Size())
	if err != nil || info.Size() == 0 {
		return s, err
	}
	s.whole = true
	if err := s.decode(path, stated, declared); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *stream) decode(path string, stated encoding.Encoding, declared func([]byte) string) error {
	if c, ok := compressionOf(path); ok {
		unpacked, err := c.open(s.text)
		if err != nil {
			return fmt.Errorf("is not compressed as its name says: %w", err)
		}
		s.text, s.unpacker, s.plain = unpacked, unpacked, false
	}
	start, err := io.ReadAll(io.LimitReader(s.text, declarationBytes))
	if err == nil && declared != nil {
		stated, err = charset(declared(start))
	}
	if err != nil {
		return unlessCutShort(err)
	}
	s.text = io.MultiReader(bytes.NewReader(start), s.text)
	switch {
	case hasUTF16Mark(string(start)):
		s.text, s.plain = transform.NewReader(s.text, unicode.BOMOverride(transform.Nop)), false
	case stated != nil && !bytes.HasPrefix(start, []byte(byteOrderMark)):
		s.text, s.plain, s.converted = transform.NewReader(s.text, toUTF8(stated)), false, true
	}
	return nil
}

func (s *stream) Close() error {
	if s.unpacker != nil {
		_ = s.unpacker.Close() // it only repeats an error that Read has returned
	}
	return s.file.Close()
}

// offset returns how much text was taken.
func (s *stream) offset() int64 { return s.read - int64(len(s.ahead)) }

// progress returns the part of the stored bytes that was taken.
func (s *stream) progress() float64 {
	if s.read == 0 {
		return 0
	}
	at, _ := s.stored.Seek(0, io.SeekCurrent) // cannot fail
	return float64(at) / float64(s.stored.Size()) * float64(s.offset()) / float64(s.read)
}

// fill reads into a new block until size bytes are ahead or the text ends.
func (s *stream) fill(size int) error {
	if s.final || len(s.ahead) >= size {
		return nil
	}
	if s.plain {
		// One byte more than is left, to meet the end.
		size = int(min(int64(size), s.stored.Size()-s.offset()+1))
	}
	if !s.recycle || cap(s.block) < size {
		s.block = make([]byte, size)
	}
	block := s.block[:size]
	n := copy(block, s.ahead)
	// Not io.ReadFull, whose short read looks like a truncated archive.
	for n < size && !s.final {
		more, err := s.text.Read(block[n:])
		n, s.read = n+more, s.read+int64(more)
		if s.final = err == io.EOF; err != nil && !s.final {
			return unlessCutShort(err)
		}
	}
	s.ahead = block[:n]
	return nil
}

func unlessCutShort(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the compressed file is cut short; fetch it again: %w", err)
	}
	return err
}

func (s *stream) take(n int) []byte {
	text := s.ahead[:n:n]
	s.ahead = s.ahead[n:]
	return text
}

func (s *stream) ended() bool { return s.final && len(s.ahead) == 0 }

// inspect finds the preamble, and takes nothing.
func (s *stream) inspect(syntax Syntax) (Preamble, error) {
	for size := headBytes; ; size *= 4 {
		if err := s.fill(size); err != nil {
			return Preamble{}, err
		}
		text := bytes.TrimPrefix(s.ahead, []byte(byteOrderMark))
		preamble, err := syntax.Inspect(Head{Text: text, Whole: s.final, Converted: s.converted, Marked: len(text) < len(s.ahead)})
		if errors.Is(err, ErrShortHead) && size < maxAhead {
			continue
		}
		if err == nil {
			preamble.Bytes += len(s.ahead) - len(text)
			s.head = size
			s.layout, err = syntax.Layout(preamble.Layout)
		}
		return preamble, err
	}
}

// cut takes so many records, or those that reach so many bytes, or all that are
// left. It may take ignored lines alone, and takes nothing only at the end. With
// an error, the Span counts the lines before the fault.
func (s *stream) cut(records, goal int) (Span, []byte, error) {
	goal = min(goal, maxCut)
	// Reading the likely size at once spares copying a half-filled block.
	if likely := min(goal, min(records, maxCut)*s.width); len(s.ahead) <= likely {
		if err := s.fill(max(likely+likely/16+4<<10, blockBytes)); err != nil {
			return Span{}, nil, err
		}
	}
	var span Span
	for {
		more := s.scan(span.Bytes, records-span.Records, max(goal-span.Bytes, 1))
		if more.Err != nil && span.Records > 0 {
			break // the next cut meets it again
		}
		switch span.add(more); {
		case more.Err != nil:
			return span, nil, more.Err
		case more.Unclosed && s.whole:
			return span, nil, ErrUnclosed
		}
		if s.final || span.Records == records || span.Bytes >= goal && more.Records > 0 || span.Bytes >= maxCut {
			break
		}
		unfinished := len(s.ahead) - span.Bytes
		if unfinished >= maxAhead {
			if span.Bytes > 0 {
				break
			}
			return Span{}, nil, errLongLine
		}
		if err := s.fill(len(s.ahead) + max(unfinished, min(span.Bytes, goal-span.Bytes), blockBytes)); err != nil {
			return Span{}, nil, err
		}
	}
	if span.Bytes == 0 && s.isTrailer != nil && len(s.ahead) > 0 {
		span, text := s.takeTrailer()
		return span, text, nil
	}
	if span.Records > 0 {
		s.width = span.Bytes/span.Records + 1
	}
	return span, s.take(span.Bytes), nil
}

// everything is more than any file holds.
const everything = math.MaxInt

// copyTo takes up to n bytes, and writes them to w. It must come before any cut.
func (s *stream) copyTo(ctx context.Context, w io.Writer, n int64) (last byte, err error) {
	defer func(was bool) { s.recycle = was }(s.recycle)
	s.recycle = true
	for n > 0 && !s.ended() {
		if len(s.ahead) == 0 {
			if err := errors.Join(ctx.Err(), s.fill(blockBytes)); err != nil {
				return 0, err
			}
			continue
		}
		text := s.take(int(min(n, int64(len(s.ahead)))))
		if _, err := w.Write(text); err != nil {
			return 0, err
		}
		n, last = n-int64(len(text)), text[len(text)-1]
	}
	return last, nil
}
