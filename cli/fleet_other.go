//go:build !unix

package cli

import "syscall"

func ownProcessGroup() *syscall.SysProcAttr { return nil }
