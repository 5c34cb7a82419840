// Package subprocess starts programs apart from their host's environment and
// signals, and leaves nothing of them behind.
package subprocess

import (
	"os"
	"os/exec"
	"runtime"
)

// Environment returns the named variables of this process, and those that say
// where programs, temporary files and locales are.
func Environment(names ...string) []string {
	harmless := []string{
		"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "SYSTEMROOT", "USERPROFILE", "PATHEXT", "TEMP", "TMP",
	}
	env := []string{} // given nil, a program would inherit everything
	for _, name := range append(harmless, names...) {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Start starts cmd in a process group of its own. ended gives the result of
// cmd.Wait, once whatever was left in the group has been killed.
func Start(cmd *exec.Cmd) (ended <-chan error, err error) {
	cmd.SysProcAttr = isolated()
	started, result := make(chan error), make(chan error, 1)
	go func() {
		// Linux signals a child when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err != nil {
			return
		}
		err = cmd.Wait()
		Kill(cmd.Process)
		result <- err
	}()
	return result, <-started
}
