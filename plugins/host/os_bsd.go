//go:build unix && !linux

package host

import "syscall"

// isolated keeps signals for the host's group from a plugin.
func isolated() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func cpuTime(int) uint64 { return 0 }
