//go:build unix

package subprocess

import (
	"os"
	"syscall"
)

// Terminate asks a program, and whatever it has started, to end.
func Terminate(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGTERM) // it fails if none is left
}

// Kill kills a program and whatever it has started.
func Kill(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // it fails if none is left
	_ = leader.Kill()                              // it may have left its group
}
