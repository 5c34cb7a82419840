//go:build unix

package builtin_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/move"
	"github.com/millrace/millrace/plugins/property"
)

func moving(to property.Path, gzip bool, from ...property.Path) plugins.Ref {
	return move.Files(move.Config{From: from, To: to, Gzip: gzip})
}

// holds checks the site's files, but for receipts, and their unpacked content.
func (s *site) holds(want string) {
	s.Helper()
	var found []string
	s.must(fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".move-") && strings.Count(entry.Name(), "-") == 1 {
			return err
		}
		content, err := os.ReadFile(s.path(name))
		if unpacker, plain := gzip.NewReader(bytes.NewReader(content)); plain == nil {
			content, err = io.ReadAll(unpacker)
			name += "(packed)"
		}
		found = append(found, name+"="+string(content))
		return err
	}))
	s.equal(strings.Join(found, " "), want)
}

func TestMoveCanBeRepeatedWithinItsInstance(t *testing.T) {
	s := siteWith(t, "in/a.csv", "in/b.csv", "in/c.txt", "d")
	ref := moving("out/new", false, "in/*.csv", "d")
	s.batchlet(ref)
	if _, err := os.Stat(s.path("out")); err == nil {
		t.Error("making it made the folder")
	}
	s.must(s.run(ref))
	s.must(s.run(ref))
	s.holds("in/c.txt=in/c.txt out/new/a.csv=in/a.csv out/new/b.csv=in/b.csv out/new/d=d")

	s.ctx = artifact.WithJob(s.ctx, artifact.NewContext(artifact.State{Instance: 2}, nil))
	s.refused(s.run(ref), "no file in/*.csv")
	s.refused(s.run(moving("out", false, "e")), "no file e")
	s.must(s.run(move.Files(move.Config{From: []property.Path{"in/*.csv"}, To: "out/new", AllowMissing: true})))
	s.mistaken(plugins.RoleBatchlet, moving("out", false, []property.Path{}...), "from")
}

func TestMoveFinishesWhatACrashLeft(t *testing.T) {
	for want, packed := range map[string]bool{"out/a=in/a": false, "out/a.gz(packed)=in/a": true} {
		s := siteWith(t, "in/a")
		ref := moving("out", packed, "in/*")
		s.must(s.run(ref))
		receipts, err := filepath.Glob(s.path("out/.move-*"))
		s.must(err)
		s.must(os.WriteFile(receipts[0]+"-123", []byte("half a copy"), 0o600))
		s.write("in/a", "in/a")
		s.must(s.run(ref))
		s.holds(want)

		s.write("in/a", "newer")
		s.refused(s.run(ref), "has other content")
		s.holds("in/a=newer " + want)
	}
}

func TestMoveLosesNothing(t *testing.T) {
	s := siteWith(t, "in/a", "other/a")
	s.must(os.Symlink("in", s.path("alias")))
	s.must(os.Mkdir(s.path("links"), 0o700))
	s.must(os.Symlink("../in/a", s.path("links/a")))
	s.refused(s.run(moving("out", false, "in/a", "other/a")), "both in/a and other/a")
	s.refused(s.run(moving("links", false, "in/a")), "links/a exists")
	s.must(s.run(moving("alias", false, "in/a")))

	stopped := s.batchlet(moving("out", true, "in/a"))
	s.must(s.at(stopped, artifact.Stop))
	if err := s.at(stopped, artifact.Run); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.holds("in/a=in/a other/a=other/a")

	s.must(s.run(moving("deep/er", false, "links/a")))
	s.must(s.run(moving("in", true, "in/*")))
	s.must(s.run(moving("in", true, "in/*")))
	s.holds("deep/er/a=in/a in/a.gz(packed)=in/a other/a=other/a")
}

func TestMoveAcrossFileSystems(t *testing.T) {
	other, err := os.MkdirTemp("/dev/shm", "move") //nolint:usetesting // it must be on another file system
	if err != nil {
		t.Skip("no second file system:", err)
	}
	defer os.RemoveAll(other)
	s, then := siteWith(t, "a"), time.Unix(1e9, 0)
	s.must(errors.Join(os.Chmod(s.path("a"), 0o640), os.Chtimes(s.path("a"), then, then)))
	s.must(s.run(moving(property.Path(other), false, "a")))
	s.holds("")
	s.dir = other
	s.holds("a=a")
	if info, err := os.Stat(s.path("a")); err != nil || info.Mode() != 0o640 || !info.ModTime().Equal(then) {
		t.Errorf("got %v, %v", info, err)
	}
}
