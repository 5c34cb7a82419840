package move

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/core/artifact"
)

// scratch is the hidden files of one step or partition in the target folder: the
// copy that it is making, and a receipt that says which job instance last found
// files to move.
type scratch struct{ folder, name string }

func scratchOf(folder string, scope artifact.Scope) scratch {
	return scratch{folder, fmt.Sprintf(".move-%x", digest(fmt.Sprintf("%q %q %s", scope.Job, scope.Step, scope.Partition)))}
}

func digest(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:8]
}

// prepare makes the folder, and removes the copies that a crash left unfinished.
func (s scratch) prepare() error {
	if err := makeFolder(s.folder); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), s.name+"-") {
			err = cmp.Or(err, os.Remove(filepath.Join(s.folder, entry.Name())))
		}
	}
	return err
}

// create gives each copy a name of its own, so that a frozen process that wakes
// up cannot publish its successor's.
func (s scratch) create() (*os.File, error) { return os.CreateTemp(s.folder, s.name+"-*") }

func (s scratch) has(receipt string) bool {
	found, err := os.ReadFile(filepath.Join(s.folder, s.name))
	return err == nil && string(found) == receipt
}

// leave replaces the receipt, durably.
func (s scratch) leave(receipt string) error {
	f, err := s.create()
	if err != nil {
		return err
	}
	_, err = f.WriteString(receipt)
	if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return cmp.Or(os.Rename(f.Name(), filepath.Join(s.folder, s.name)), syncFolder(s.folder))
}
