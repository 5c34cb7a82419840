package intake

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/plugins/property"
)

// sidecar is a checksum file, each of whose lines has a name.
type sidecar struct {
	path string
	sums []checksum
}

func (s sidecar) fileOf(c checksum) string { return filepath.Join(filepath.Dir(s.path), c.name) }

// sidecars returns those in the drop folders that speak of a file which the step wants.
func (p *picker) sidecars() (found []sidecar, _ error) {
	var folders []property.Path
	for _, from := range p.From {
		folders = append(folders, allIn(filepath.Dir(string(from))))
	}
	files, _, err := p.dir.Find(folders)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		match := sidecarName.FindStringSubmatch(filepath.Base(file))
		if match == nil {
			continue
		}
		s, subject := sidecar{path: file}, p.subject(filepath.Dir(file), match[1])
		if s.sums, err = readSidecar(file); err != nil && (subject == "" || p.wants(s.fileOf(checksum{name: subject}))) {
			return nil, fmt.Errorf("%s: %w", p.dir.Shown(file), err)
		}
		for i := range s.sums {
			c := &s.sums[i]
			// A file and its sidecar are often renamed after the sum was taken.
			if c.name == "" || len(s.sums) == 1 && subject != "" && p.delivered(s.fileOf(checksum{name: subject})) != "" {
				c.name = subject
			}
			if c.name == "" {
				return nil, fmt.Errorf("%s: line %d names no file", p.dir.Shown(file), c.line)
			}
		}
		if slices.ContainsFunc(s.sums, func(c checksum) bool { return p.wants(s.fileOf(c)) }) {
			found = append(found, s)
		}
	}
	return found, nil
}

// subject returns the name of the file that a sidecar is named after: a.csv for
// a.csv.md5, and for a.md5 too if that is the only such file.
func (p *picker) subject(folder, stem string) string {
	if stem == "" || p.delivered(filepath.Join(folder, stem)) != "" {
		return stem
	}
	var names []string
	for _, place := range [...]string{folder, string(p.To), p.aside} {
		entries, _ := os.ReadDir(place) // only the first need exist
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, stem+".") && p.wants(filepath.Join(folder, name)) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return stem
}

// delivered returns where a file of the drop folder is now, or "".
func (p *picker) delivered(file string) string {
	for _, folder := range [...]string{filepath.Dir(file), string(p.To), p.aside} {
		if path := filepath.Join(folder, filepath.Base(file)); exists(path) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// check compares the wanted files with a sidecar, also those that an earlier run has
// moved, and notes them in checked.
func (p *picker) check(ctx context.Context, s sidecar, checked map[string]bool) error {
	for _, c := range s.sums {
		file := s.fileOf(c)
		if !p.wants(file) {
			continue
		}
		path, digest := p.delivered(file), c.newHash()
		if path == "" {
			return fmt.Errorf("%s:%d lists %s, which has not arrived; run the job again when it has", p.dir.Shown(s.path), c.line, c.name)
		}
		if err := pour(ctx, digest, path, ""); err != nil {
			return err
		}
		if sum := hex.EncodeToString(digest.Sum(nil)); sum != c.sum {
			return fmt.Errorf("%s does not match its checksum in %s: expected %s, found %s; it is cut short, still arriving or changed, so fetch it again",
				p.dir.Shown(path), p.dir.Shown(s.path), c.sum, sum)
		}
		checked[file] = true
	}
	return nil
}

// folderFor returns where a sidecar belongs once the files have moved: with them, or
// with "" where it is, since another step is yet to pick up one that it lists.
func (p *picker) folderFor(s sidecar) string {
	folder := p.aside
	for _, c := range s.sums {
		if exists(s.fileOf(c)) {
			return ""
		}
		if exists(filepath.Join(string(p.To), c.name)) {
			folder = string(p.To)
		}
	}
	return folder
}
