package textfile

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
)

const (
	// partMark stands for a rolled file's number in its path.
	partMark = "{part}"
	// MaxParts bounds the files of one rolled output.
	MaxParts = 99999
	// packBytes is the text in one compressed member of a rolled file.
	packBytes = 1 << 20
	// totalRoom is kept free in a file of limited size for each total's digits.
	totalRoom = 48
)

// manifest lists an output's files, and appears after them.
type manifest struct {
	Records int64          `json:"records"`
	Files   []manifestFile `json:"files"`
}

type manifestFile struct {
	// Path starts at the manifest's folder.
	Path    string `json:"path"`
	Records int64  `json:"records"`
	Bytes   int64  `json:"bytes"`
	SHA256  string `json:"sha256"`
}

// Finish implements artifact.Finisher. Where files end depends on the records
// alone, and not on the chunks or partitions that they came in.
func (s *Sink) Finish(_ context.Context, spool artifact.Spool, out artifact.Outbox) error {
	parts, err := s.plan(spool)
	if err != nil {
		return err
	}
	source := spool()
	defer source.Close()
	runs, list := s.runsOf(source), manifest{}
	for _, part := range parts {
		path, digest := s.pathOf(part.Part), &tally{Writer: io.Discard}
		hash := sha256.New()
		if s.to.Manifest != "" {
			digest.Writer = hash
		}
		if err := out.Create(path, func(w io.Writer) error { return s.writePart(io.MultiWriter(w, digest), runs, part) }); err != nil {
			return err
		}
		shown := Folder(filepath.Dir(string(s.to.Manifest))).Shown(out.Name(path))
		list.Records += part.Records
		list.Files = append(list.Files, manifestFile{filepath.ToSlash(shown), part.Records, digest.bytes, hex.EncodeToString(hash.Sum(nil))})
	}
	// Parts of an earlier, longer output must not pass for this one's.
	for stale := len(parts) + 1; s.to.Roll != nil && out.Remove(s.pathOf(stale)); {
		stale++
	}
	if s.to.Manifest == "" {
		return nil
	}
	return out.Create(string(s.to.Manifest), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(list)
	})
}

// pathOf turns out.csv.gz into out-00001.csv.gz, unless the path places the number itself.
func (s *Sink) pathOf(part int) string {
	path, number := string(s.to.Path), fmt.Sprintf("%05d", part)
	if s.to.Roll == nil || strings.Contains(path, partMark) {
		return strings.ReplaceAll(path, partMark, number)
	}
	dir, name := filepath.Split(path)
	stem := stemOf(name)
	return dir + stem + "-" + number + name[len(stem):]
}

// plan returns the totals of each file. There is one even without records.
func (s *Sink) plan(spool artifact.Spool) ([]Totals, error) {
	source := spool()
	defer source.Close()
	var roll Roll
	if s.to.Roll != nil {
		roll = *s.to.Roll
	}
	parts := []Totals{{Part: 1, Sums: make([]decimal.Decimal, len(s.format.Sums))}}
	empty, separator, err := s.overhead(parts[0])
	for runs, size := s.runsOf(source), empty; err == nil; {
		if err = runs.next(); err != nil {
			break
		}
		part := &parts[len(parts)-1]
		if part.Records > 0 && (part.Records == roll.Records || roll.Size > 0 && size+int64(len(runs.text)) > int64(roll.Size)) {
			if len(parts) == MaxParts {
				return nil, fmt.Errorf("%s would be rolled into more than %d files; raise the limits in `roll`, and start over with --new", s.to.Path, MaxParts)
			}
			parts, size = append(parts, Totals{Part: len(parts) + 1, Sums: make([]decimal.Decimal, len(runs.sums))}), empty
			part = &parts[len(parts)-1]
		}
		part.Records, size = part.Records+runs.records, size+int64(len(runs.text))+separator
		for i, sum := range runs.sums {
			part.Sums[i] = part.Sums[i].Add(sum)
		}
	}
	if errors.Is(err, io.EOF) {
		return parts, nil
	}
	return nil, err
}

// overhead returns the bytes that a file may have beside its records, and between two.
func (s *Sink) overhead(zero Totals) (around, between int64, err error) {
	header, trailer, err := s.frame(zero)
	if err != nil {
		return 0, 0, err
	}
	text := slices.Concat(s.output.marked(header), trailer)
	if s.format.Counted || len(zero.Sums) > 0 {
		text = append(text, strings.Repeat("0", 2*totalRoom*(2+len(zero.Sums)))...)
	}
	frame, err := s.output.convert(nil, text)
	separator, separatorErr := s.output.convert(nil, []byte(s.format.Separator))
	return int64(len(frame)), int64(len(separator)), errors.Join(err, separatorErr)
}

func (s *Sink) writePart(w io.Writer, runs *runs, part Totals) error {
	header, trailer, err := s.frame(part)
	if err != nil {
		return err
	}
	// A rolled file's runs are yet to be compressed, and another's have been.
	store, out := s.output.Append, &packer{w: w}
	if s.to.Roll != nil {
		store, out.pack = s.output.convert, s.output.pack
	}
	pieces := [][]byte{s.output.marked(header), []byte(s.format.Separator), trailer}
	for i, text := range pieces {
		if len(text) > 0 {
			if pieces[i], err = store(nil, text); err != nil {
				return err
			}
		}
	}
	out.text = append(out.text, pieces[0]...)
	for left := part.Records; left > 0; left -= runs.records {
		if left < part.Records {
			out.text = append(out.text, pieces[1]...)
		}
		if err := errors.Join(runs.next(), out.add(runs.text)); err != nil {
			return err
		}
	}
	if out.text = append(out.text, pieces[2]...); part.Records == 0 && len(out.text) == 0 && s.output.pack != nil {
		_, err := w.Write(s.output.pack(nil, nil)) // no bytes are no compressed file
		return err
	}
	return out.flush()
}

// packer gathers text for large writes, and compresses it on all cores.
type packer struct {
	w    io.Writer
	pack func(dst, text []byte) []byte // nil for no compression
	text []byte
}

// packers bounds the members that are compressed at a time. A batch of them has
// the same size on every machine, and so a file has the same bytes.
const packers = 8

func (p *packer) add(text []byte) error {
	if p.text = append(p.text, text...); len(p.text) < packBytes || p.pack != nil && len(p.text) < packers*packBytes {
		return nil
	}
	return p.flush()
}

func (p *packer) flush() error {
	members := [][]byte{p.text}
	if p.pack != nil {
		members = slices.Collect(slices.Chunk(p.text, packBytes))
		var group sync.WaitGroup
		cores := make(chan struct{}, runtime.GOMAXPROCS(0))
		for i, text := range members {
			cores <- struct{}{}
			group.Go(func() {
				members[i] = p.pack(nil, text)
				<-cores
			})
		}
		group.Wait()
	}
	p.text = p.text[:0]
	for _, member := range members {
		if _, err := p.w.Write(member); err != nil {
			return err
		}
	}
	return nil
}

// runs reads what [Sink.appendRun] has written.
type runs struct {
	source  *bufio.Reader
	text    []byte
	records int64
	sums    []decimal.Decimal
	digits  []byte
}

func (s *Sink) runsOf(spool io.Reader) *runs {
	return &runs{source: bufio.NewReaderSize(spool, 64<<10), sums: make([]decimal.Decimal, len(s.format.Sums))}
}

// next returns io.EOF only between runs.
func (r *runs) next() (err error) {
	if _, err := r.source.Peek(1); err != nil {
		return err
	}
	var records uint64
	if r.text, err = r.counted(r.text); err == nil {
		records, err = binary.ReadUvarint(r.source)
	}
	for i := 0; i < len(r.sums) && err == nil; i++ {
		if r.digits, err = r.counted(r.digits); err == nil {
			err = r.sums[i].UnmarshalText(r.digits)
		}
	}
	if r.records = int64(records); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("read the records written so far: %w", err)
	}
	return nil
}

func (r *runs) counted(buffer []byte) ([]byte, error) {
	head, err := r.source.Peek(4)
	if err != nil {
		return nil, err
	}
	size := int(binary.LittleEndian.Uint32(head))
	_, _ = r.source.Discard(len(head)) // it has been peeked at
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err = io.ReadFull(r.source, buffer)
	return buffer, err
}

// tally counts what passes through it.
type tally struct {
	io.Writer
	bytes int64
}

func (t *tally) Write(data []byte) (int, error) {
	t.bytes += int64(len(data))
	return t.Writer.Write(data)
}
