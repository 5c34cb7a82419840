//go:build unix

package testserver

import (
	"os"
	"os/exec"
	"syscall"
)

// nobody is the user and group that servers which refuse root run as.
const nobody = 65534

// unprivileged returns a maker of commands that run in dir, and not as root.
func unprivileged(dir string) (func(program string, args ...string) *exec.Cmd, error) {
	var credential *syscall.Credential
	if os.Geteuid() == 0 {
		credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return nil, err
		}
	}
	return func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: credential}
		return cmd
	}, nil
}
