//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/millrace/millrace/internal/testserver"
)

const module = "github.com/millrace/millrace/"

var (
	// bin holds master, slave, probe, the examples and plugins/.
	bin      string
	postgres testserver.SharedPostgres
	mariadb  testserver.SharedMariaDB
)

func TestMain(m *testing.M) {
	// These tests mostly wait for leases, so more can run than there are cores.
	_ = flag.Set("test.parallel", "8") // the flag exists
	flag.Parse()
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	var err error
	if bin, err = os.MkdirTemp("", "millrace-e2e-"); err == nil {
		defer os.RemoveAll(bin)
		err = build(bin+"/", module+"cmd/master", module+"cmd/slave", module+"internal/e2e/probe/cmd/probe", module+"examples/quickstart", module+"examples/nightly")
	}
	if err == nil {
		err = build(filepath.Join(bin, "plugins", "probe"), module+"internal/e2e/probe/plugin")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer postgres.Close()
	defer mariadb.Close()
	return m.Run()
}

// build gives the binaries the race detector if the tests have it.
func build(output string, args ...string) error {
	info, _ := debug.ReadBuildInfo() // a test binary has one
	for _, setting := range info.Settings {
		if setting.Key == "-race" || setting.Key == "-gcflags" {
			args = append([]string{setting.Key + "=" + setting.Value}, args...)
		}
	}
	if out, err := exec.Command("go", append([]string{"build", "-ldflags=-w", "-o", output}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}
