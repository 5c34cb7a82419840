package outfile

import (
	"errors"
	"os"
	"runtime"
)

// syncFolder makes the names in a folder durable.
func syncFolder(name string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder, and journals names by itself
	}
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
