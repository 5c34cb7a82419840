//go:build unix

package cli

import "syscall"

// ownProcessGroup keeps Ctrl-C from a local slave, whose work the master stops in order.
func ownProcessGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
