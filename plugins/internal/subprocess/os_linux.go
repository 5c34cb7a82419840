package subprocess

import "syscall"

// isolated keeps signals for the host's group from a program, and has the kernel
// kill it when the host dies, even if it is too stuck to notice.
func isolated() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
