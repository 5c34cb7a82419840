package move

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// renameNew renames a file within one file system, unless the name is taken.
func renameNew(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.EINVAL), errors.Is(err, errors.ErrUnsupported): // as on NFS
		return relink(from, to)
	}
	return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
}
