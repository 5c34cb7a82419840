//go:build unix

package host

import (
	"io/fs"
	"os"
)

func isExecutable(info fs.FileInfo) bool { return info.Mode()&0o111 != 0 }

// socketRoot returns where the folder for a socket is made. A socket's whole
// path must fit in about 100 bytes.
func socketRoot() string {
	if dir := os.TempDir(); len(dir) <= 60 {
		return dir
	}
	return "/tmp"
}
