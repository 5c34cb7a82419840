package intake

import (
	"context"
	"crypto/md5" //nolint:gosec // as a partner's
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/move"
	"github.com/millrace/millrace/plugins/property"
)

// site is a working folder.
type site struct {
	*testing.T
	dir string
}

// newSite takes names and contents in turn.
func newSite(t *testing.T, files ...string) site {
	s := site{t, t.TempDir()}
	s.put(files...)
	return s
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) put(files ...string) {
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(s.dir, file[0])
		s.must(os.MkdirAll(filepath.Dir(path), 0o700))
		s.must(os.WriteFile(path, []byte(file[1]), 0o600))
	}
}

// run checks that the batchlet's exit status, messages and error have these words.
func (s site) run(ref plugins.Ref, words string) {
	s.Helper()
	var sheet recap.Sheet
	registry := plugins.Registry{Compiled: slices.Concat(Artifacts(), move.Artifacts(), csv.Artifacts())}
	ctx := plugins.WithRegistry(artifact.WithScope(sheet.Attach(context.Background()), artifact.Scope{Dir: s.dir}), registry)
	batchlet, err := plugins.Inner[artifact.Hook](ctx, plugins.RoleBatchlet, ref)
	s.must(err)
	reply, err := batchlet.Handle(ctx, artifact.Event{Moment: artifact.Run})
	s.must(artifact.Close(batchlet))
	if got := fmt.Sprintf("status=%s messages=%v error=%v", reply.Text, recap.Of(sheet.Notes()).Messages, err); !strings.Contains(got, words) {
		s.Errorf("got %s, want %s in it", got, words)
	}
}

func (s site) holds(want string) {
	s.Helper()
	var names []string
	s.must(fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name()[0] != '.' {
			names = append(names, name)
		}
		return err
	}))
	if got := strings.Join(names, " "); got != want {
		s.Errorf("got  %s\nwant %s", got, want)
	}
}

const quiet = "status= messages=[] error=<nil>"

func nightly(checksums string) plugins.Ref {
	return PickUp(PickUpConfig{From: []property.Path{"drop/*.csv"}, To: "work", Archive: []property.Path{"archive"}, Checksums: checksums})
}

func sha(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestChecksumsAsPeopleWriteThem(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(sha("one")+"\r\n", ""), "\x00") + "\x00"
	for name, text := range map[string]string{
		"a.csv.sha256":     sha("one") + "  a.csv\n",
		"a.csv.SHA256":     "\uFEFF" + strings.ToUpper(sha("one")) + " *C:\\out\\a.csv\r\n\r\n",
		"a.csv.sha256sum":  sha("one") + "  -",
		"a.csv.sha256.txt": utf16,
		"a.sha256":         sha("one") + "  export.tmp\n",
		"a.md5":            fmt.Sprintf("%x", md5.Sum([]byte("one"))), //nolint:gosec // as a partner's
		"SHA256SUMS":       "# tonight\nSHA256 (./a.csv) = " + sha("one") + "\n" + sha("x") + "  not-ours.xml\n",
		"checksums.txt":    "SHA2-256(a.csv)= " + sha("one"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "drop/a.csv", "on", "drop/"+name, text)
			s.run(nightly("optional"), "drop/a.csv does not match its checksum in drop/"+name)
			s.put("drop/a.csv", "one")
			s.run(nightly(""), quiet)
			s.holds(strings.Join(slices.Sorted(slices.Values([]string{"work/a.csv", "work/" + name})), " "))
		})
	}
}

func TestNothingMovesUnlessAllIsWell(t *testing.T) {
	for words, more := range map[string][]string{
		"b.csv has no checksum":              {"drop/b.csv", "two"},
		"lists b.csv, which has not arrived": {"drop/b.csv.sha256", sha("two")},
		"b.csv.md5: line 1 is":               {"drop/b.csv", "two", "drop/b.csv.md5", "12ab"},
		"would replace work/b.csv":           {"drop/b.csv", "two", "drop/b.csv.sha256", sha("two"), "work/b.csv", "other"},
	} {
		s := newSite(t, append(more, "drop/a.csv", "one", "drop/a.csv.sha256", sha("one"))...)
		s.run(nightly(""), words)
		if !exists(filepath.Join(s.dir, "drop/a.csv")) {
			t.Errorf("a.csv has moved, though %s", words)
		}
	}
}

func TestARepeatFromAnyPointEndsTheSame(t *testing.T) {
	const aside = "work/duplicates/instance-0/"
	moves := [][3]string{{"a.csv", "work/", "one"}, {"b.csv", aside, "one"}, {"a.sha256", "work/", sha("one")}, {"b.csv.sha256", aside, sha("one")}}
	for done := range 2*len(moves) + 1 {
		s := newSite(t)
		for i, m := range moves { // a move is a copy and a removal
			if done > 2*i {
				s.put(m[1]+m[0], m[2])
			}
			if done < 2*i+2 {
				s.put("drop/"+m[0], m[2])
			}
		}
		s.run(nightly(""), "status= messages=[{b.csv was delivered before, as work/a.csv; it is set aside in work/duplicates/instance-0 true}] error=<nil>")
		s.holds("work/a.csv work/a.sha256 " + aside + "b.csv " + aside + "b.csv.sha256")
	}
}

func TestAnEarlierNightIsKnownByItsContent(t *testing.T) {
	s := newSite(t, "drop/a.csv", "one")
	s.run(nightly("optional"), quiet)
	s.run(move.Files(move.Config{From: []property.Path{"work/*"}, To: "archive/1", Gzip: true}), quiet)
	s.put("drop/b.csv", "one")
	const repeated = "status=NO_FILES messages=[{b.csv was delivered before, as archive/1/a.csv.gz;"
	s.run(nightly("optional"), repeated)

	// With its size and time as they were, the archived file is not read again.
	archived := filepath.Join(s.dir, "archive/1/a.csv.gz")
	info, err := os.Stat(archived)
	s.must(err)
	s.put("archive/1/a.csv.gz", strings.Repeat("x", int(info.Size())))
	s.must(os.Chtimes(archived, info.ModTime(), info.ModTime()))
	s.run(nightly("optional"), repeated)

	s.must(os.Remove(archived))
	s.put("drop/c.csv", "one")
	s.run(nightly("optional"), "error=<nil>")
	s.holds("work/c.csv work/duplicates/instance-0/b.csv")
}

func TestNoFiles(t *testing.T) {
	s := newSite(t)
	s.run(nightly(""), "no file drop/*.csv")
	s.run(PickUp(PickUpConfig{From: []property.Path{"drop/*.csv"}, To: "work", AllowMissing: true}), "status=NO_FILES messages=[] error=<nil>")
}

func TestVerify(t *testing.T) {
	s := newSite(t, "a.csv", "v\nx\nEND,1\n")
	reader := csv.ReaderConfig{Path: []property.Path{"*.csv"}, Delimiter: ","}
	s.run(Verify(VerifyConfig{csv.Read(reader)}), "nothing to verify")
	reader.Trailer = []csv.Field{{Value: "END"}, {Count: "records"}}
	s.run(Verify(VerifyConfig{csv.Read(reader)}), quiet)
	s.put("b.csv", "v\nx\n")
	s.run(Verify(VerifyConfig{csv.Read(reader)}), "b.csv: does not end with a trailer")
}

func FuzzSidecar(f *testing.F) {
	f.Add(sha("one") + " *dir/a.csv\r\nMD5 (b) = " + sha("two")[:32])
	f.Fuzz(func(t *testing.T, text string) {
		sums, _ := parseSidecar(text)
		for _, c := range sums {
			if c.newHash() == nil || c.name != "" && (!filepath.IsLocal(c.name) || filepath.Base(c.name) != c.name) {
				t.Fatalf("%q gives %+v", text, c)
			}
		}
	})
}
