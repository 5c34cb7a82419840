package textfile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/outfile"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
)

var amounts = record.Schema{{Name: "amount", Kind: record.KindDecimal}}

var bracketed = Format{
	Records: func(dst []byte, batch record.Batch, start, end int) ([]byte, error) {
		for row := start; row < end; row++ {
			if value, _ := batch[0].At(row); row > start {
				dst = append(dst, ";"+value...)
			} else {
				dst = append(dst, value...)
			}
		}
		return dst, nil
	},
	Separator: ";", Counted: true, Sums: []int{0}, Columns: []int{0},
	Header:  func(t Totals) ([]byte, error) { return fmt.Appendf(nil, "#%d of %d[", t.Part, t.Records), nil },
	Trailer: func(t Totals) ([]byte, error) { return fmt.Appendf(nil, "]€%s", t.Sums[0]), nil },
}

type fataler interface{ Fatal(...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// spooled is a step's output before it is published.
type spooled struct {
	sink  *Sink
	lanes []outfile.State
}

// spoolOf writes the amounts 1.5, 2.5 and so on, in a lane for each chunk of the given sizes.
func spoolOf(t fataler, to Destination, chunks ...int) spooled {
	sink, err := NewSink(to)
	must(t, err)
	traits, err := sink.Use(amounts, bracketed)
	must(t, err)
	s, next := spooled{sink: sink}, 1
	for lane, size := range chunks {
		batch := record.NewBatch(amounts, size)
		for ; batch.Len() < size; next++ {
			batch[0].Append(fmt.Sprint(next, ".5"))
		}
		encoded, err := sink.Encode(context.Background(), nil, batch)
		must(t, err)
		w, err := outfile.Open(traits.Path, traits.Header, outfile.State{}, "key", lane, 1)
		must(t, err)
		must(t, errors.Join(w.Append(encoded), w.Close()))
		s.lanes = append(s.lanes, w.State())
	}
	return s
}

func (s spooled) finish(finisher artifact.Finisher) error {
	return outfile.Finish(context.Background(), "key", s.lanes, outfile.ByFile(s.lanes)[0], finisher, func(path string) string { return path })
}

// published returns the text of each file that is not hidden.
func published(t fataler, dir string) map[string]string {
	paths, err := filepath.Glob(filepath.Join(dir, "[^.]*"))
	must(t, err)
	files := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		if c, ok := compressionOf(path); ok {
			text, err := c.open(bytes.NewReader(data))
			must(t, err)
			data, err = io.ReadAll(text)
			must(t, errors.Join(err, text.Close()))
		}
		files[filepath.Base(path)] = string(data)
	}
	return files
}

func TestEachRolledFileHasItsOwnTotals(t *testing.T) {
	for _, extension := range []string{".txt", ".txt.gz", ".txt.zst"} {
		dir := t.TempDir()
		s := spoolOf(t, Destination{Path: property.Path(filepath.Join(dir, "out"+extension)), Roll: &Roll{Records: 2}}, 3, 0, 2)
		must(t, s.finish(s.sink))
		want := map[string]string{
			"out-00001" + extension: "#1 of 2[1.5;2.5]€4.0", "out-00002" + extension: "#2 of 2[3.5;4.5]€8.0", "out-00003" + extension: "#3 of 1[5.5]€5.5",
		}
		if diff := cmp.Diff(want, published(t, dir)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestFilesDependOnTheRecordsAndNotOnTheirChunks(t *testing.T) {
	tempDir := t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		chunks := rapid.SliceOfN(rapid.IntRange(0, 30), 1, 3).Draw(t, "chunks")
		to := Destination{
			Encoding: rapid.SampledFrom([]string{"", "windows-1252"}).Draw(t, "encoding"),
			Roll:     rapid.SampledFrom([]*Roll{nil, {Records: 25}, {Size: 420}}).Draw(t, "roll"),
		}
		name, all := rapid.SampledFrom([]string{"out.txt", "out.gz"}).Draw(t, "name"), 0
		for _, size := range chunks {
			all += size
		}
		var results []map[string]string
		for _, sizes := range [][]int{chunks, {all}} {
			dir := tempDir()
			to.Path = property.Path(filepath.Join(dir, name))
			s := spoolOf(t, to, sizes...)
			must(t, s.finish(s.sink))
			results = append(results, published(t, dir))
		}
		if diff := cmp.Diff(results[0], results[1]); diff != "" {
			t.Fatal(diff)
		}
		for name, text := range results[0] {
			if to.Roll != nil && to.Roll.Size > 0 && len(text) > int(to.Roll.Size) {
				t.Fatalf("%s has %d bytes", name, len(text))
			}
		}
	})
}

// failing is a finisher whose disk fills up at one of its files.
type failing struct {
	artifact.Finisher
	artifact.Outbox
	left  int
	after bool // that file is written
}

func (f *failing) Finish(ctx context.Context, spool artifact.Spool, out artifact.Outbox) error {
	f.Outbox = out
	return f.Finisher.Finish(ctx, spool, f)
}

func (f *failing) Create(path string, write func(io.Writer) error) error {
	if f.left--; f.left >= 0 {
		return f.Outbox.Create(path, write)
	}
	return f.Outbox.Create(path, func(w io.Writer) error {
		if f.after {
			return errors.Join(write(w), io.ErrShortWrite)
		}
		return io.ErrShortWrite
	})
}

func TestAFailureAtAnyRollOverPublishesNothingAndTheRestartAll(t *testing.T) {
	dir := t.TempDir()
	for _, stale := range []string{"p00003.txt", "p00004.txt"} {
		must(t, os.WriteFile(filepath.Join(dir, stale), []byte("last night's"), 0o600))
	}
	before, listed := published(t, dir), filepath.Join(dir, "manifest.json")
	s := spoolOf(t, Destination{Path: property.Path(filepath.Join(dir, "p{part}.txt")), Roll: &Roll{Records: 2}, Manifest: property.Path(listed)}, 4)
	for files := range 3 {
		for _, after := range []bool{false, true} {
			err := s.finish(&failing{Finisher: s.sink, left: files, after: after})
			if diff := cmp.Diff(before, published(t, dir)); !errors.Is(err, io.ErrShortWrite) || diff != "" {
				t.Fatalf("after %d files: %v\n%s", files, err, diff)
			}
		}
	}
	must(t, errors.Join(s.finish(s.sink), s.finish(s.sink)))
	files := published(t, dir)
	var got manifest
	must(t, json.Unmarshal([]byte(files["manifest.json"]), &got))
	want := manifest{Records: 4}
	for _, name := range []string{"p00001.txt", "p00002.txt"} {
		want.Files = append(want.Files, manifestFile{name, 2, int64(len(files[name])), fmt.Sprintf("%x", sha256.Sum256([]byte(files[name])))})
	}
	if diff := cmp.Diff(want, got); diff != "" || len(files) != 3 {
		t.Errorf("%v\n%s", files, diff)
	}
}

func TestAWrongRollIsRefused(t *testing.T) {
	for _, to := range []Destination{{Path: "/out.txt", Roll: &Roll{}}, {Path: "/out-{part}.txt"}} {
		_, err := NewSink(to)
		if mistake, ok := errors.AsType[*property.Error](err); !ok || !slices.Contains(mistake.Path, "roll") && !strings.Contains(err.Error(), "`roll`") {
			t.Errorf("%+v: %v", to, err)
		}
	}
}
