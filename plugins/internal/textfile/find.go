package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/property"
)

// Folder is the master's working folder, from which messages name files.
type Folder string

// Files lists the input, as [Folder.Find] does.
func (in Input) Files(dir Folder) ([]string, error) {
	files, unmatched, err := dir.Find(in.Paths)
	if len(unmatched) > 0 && !in.AllowMissing {
		return nil, fault.Fatal.Errorf("no input file %s; correct `path`, or set `allow-missing: true` if there may be none", unmatched[0])
	}
	return files, err
}

// Find lists files: the paths in their order, each glob's matches by name, and
// no file twice. It also returns the paths that stand for none.
func (d Folder) Find(paths []property.Path) (files, unmatched []string, _ error) {
	listed := map[string]bool{}
	for _, path := range paths {
		matches, err := expand(string(path))
		if err != nil {
			return nil, nil, d.fail(string(path), err)
		}
		if len(matches) == 0 {
			unmatched = append(unmatched, string(path))
		}
		for _, match := range matches {
			if !listed[match] {
				listed[match] = true
				files = append(files, match)
			}
		}
	}
	return files, unmatched, nil
}

// expand returns the files that an absolute path stands for.
func expand(path string) ([]string, error) {
	switch info, err := os.Stat(path); {
	case err == nil && info.IsDir():
		return nil, errors.New("is a folder; name its files with a glob such as *.csv")
	case err == nil && !info.Mode().IsRegular():
		return nil, errors.New("is a pipe or device, which a restart could not read again; save it to a file")
	case err == nil:
		return []string{path}, nil
	case !IsPattern(path) && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	return glob(path, func(info fs.FileInfo) bool { return info.Mode().IsRegular() })
}

// IsPattern reports whether path is a glob.
func IsPattern(path string) bool { return strings.ContainsAny(path, "*?[") }

// glob differs from [filepath.Glob] in taking an existing name as it stands,
// passing over hidden names, and reporting a folder that it cannot read.
func glob(path string, wanted func(fs.FileInfo) bool) ([]string, error) {
	if info, err := os.Stat(path); err == nil && wanted(info) {
		return []string{path}, nil
	} else if !IsPattern(path) {
		return nil, unlessMissing(err)
	}
	folders, err := glob(filepath.Dir(path), fs.FileInfo.IsDir)
	if err != nil {
		return nil, err
	}
	var matches []string
	for _, folder := range folders {
		names, err := matchNames(folder, filepath.Base(path))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			match := filepath.Join(folder, name)
			if info, err := os.Stat(match); unlessMissing(err) != nil {
				return nil, err
			} else if err == nil && wanted(info) {
				matches = append(matches, match)
			}
		}
	}
	return matches, nil
}

func matchNames(folder, pattern string) ([]string, error) {
	if !IsPattern(pattern) {
		return []string{pattern}, nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		matched, err := filepath.Match(pattern, entry.Name())
		if err != nil {
			return nil, err
		}
		if matched && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
