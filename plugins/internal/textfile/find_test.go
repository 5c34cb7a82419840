package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/plugins/property"
)

// Cutting, restart and ranges need a Syntax, and are tested through package csv.

func TestFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "in [2026]")
	for _, name := range []string{"b.csv", "a.csv", ".hidden.csv", "c[1].txt", "folder.csv/d.csv", "sub/d.csv"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for paths, want := range map[string]string{
		"*.csv":       "a.csv b.csv",
		"b.csv *.csv": "b.csv a.csv",
		"c[1].txt":    "c[1].txt",
		"*/d.csv":     "folder.csv/d.csv sub/d.csv",
		"none/*.csv":  "",
	} {
		r := &Reader{dir: Folder(dir), input: Input{AllowMissing: true}}
		for path := range strings.FieldsSeq(paths) {
			r.input.Paths = append(r.input.Paths, property.Path(filepath.Join(dir, path)))
		}
		files, err := r.input.Files(r.dir)
		for i := range files {
			files[i] = filepath.ToSlash(r.dir.Shown(files[i]))
		}
		if got := strings.Join(files, " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", paths, got, err, want)
		}
	}
}
