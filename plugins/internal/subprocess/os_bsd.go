//go:build unix && !linux

package subprocess

import "syscall"

// isolated keeps signals for the host's group from a program.
func isolated() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
