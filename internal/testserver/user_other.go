//go:build !unix

package testserver

import "os/exec"

func unprivileged(string) (func(program string, args ...string) *exec.Cmd, error) {
	return exec.Command, nil
}
