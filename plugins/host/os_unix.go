//go:build unix

package host

import (
	"io/fs"
	"os"
	"syscall"
)

func isExecutable(info fs.FileInfo) bool { return info.Mode()&0o111 != 0 }

// killGroup kills a plugin and whatever it has started.
func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // it fails if none is left
	_ = leader.Kill()                              // it may have left its group
}

// socketRoot returns where the folder for a socket is made. A socket's whole
// path must fit in about 100 bytes.
func socketRoot() string {
	if dir := os.TempDir(); len(dir) <= 60 {
		return dir
	}
	return "/tmp"
}
