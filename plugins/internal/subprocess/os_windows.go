package subprocess

import (
	"os"
	"syscall"
)

// isolated keeps Ctrl+C in the host's console from a program.
func isolated() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Terminate kills a program, since Windows has no signal that asks.
func Terminate(leader *os.Process) { Kill(leader) }

// Kill kills a program.
func Kill(leader *os.Process) { _ = leader.Kill() } // it fails if the process has ended
