//go:build unix

package host_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/host"
)

func put(t *testing.T, dir, name, content string, mode os.FileMode) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), mode))
}

func TestOpenRefusesMistakes(t *testing.T) {
	for want, config := range map[string]host.Config{
		"no such file":          {Dir: filepath.Join(t.TempDir(), "missing")},
		"name the folder":       {Dir: must(os.Executable())},
		"export KEY, and leave": {Dir: t.TempDir(), Env: []string{"KEY=value"}},
	} {
		_, err := host.Open(config)
		wantError(t, err, want)
	}
}

func TestBrokenPluginsAreExplainedAndSpoilNoOther(t *testing.T) {
	dir := folderOf(t, "fixtures", ".hidden")
	put(t, dir, "notes.txt", "not executable", 0o644)
	put(t, dir, "chatty", "#!/bin/sh\necho hello\nexec cat\n", 0o755)
	put(t, dir, "failing", "#!/bin/sh\necho 'No module named grpc' >&2\nexit 3\n", 0o755)
	put(t, dir, "foreign", "\x7fELF", 0o755)
	put(t, dir, "newer", "#!/bin/sh\necho \"1|2|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc\"\nexec cat\n", 0o755)
	put(t, dir, "unreachable", "#!/bin/sh\necho \"1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc\"\nexec cat\n", 0o755)
	s := served(t, host.Config{Dir: dir})
	if got := must(order(t.Context(), s.processor(t, "obey"), "a")); got != "A" {
		t.Errorf("got %q", got)
	}
	_, err := s.Find(t.Context(), plugins.RoleProcessor, "obay")
	wantError(t, err, `did you mean "obey"`, `chatty printed "hello" in place of the handshake`, "failing sent no handshake", "exit status 3",
		"No module named grpc", "foreign cannot be run", `newer speaks version "2" of the plugin protocol, and this Millrace speaks version 1`,
		"unreachable cannot be reached")
}

func TestANameThatTwoPluginsOfferIsRefused(t *testing.T) {
	_, err := served(t, host.Config{Dir: folderOf(t, "one", "two")}).Find(t.Context(), plugins.RoleProcessor, "obey")
	wantError(t, err, `the processor "obey" is offered by one and two`)
}

func TestChecksums(t *testing.T) {
	script := fmt.Sprintf("#!/bin/sh\nexec '%s'\n", must(os.Executable()))
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(script)))
	open := func(list string) (site, string) {
		dir := t.TempDir()
		put(t, dir, "plugin", script, 0o755)
		put(t, dir, "SHA256SUMS", list, 0o644)
		return served(t, host.Config{Dir: dir}), dir
	}
	for list, want := range map[string]string{
		"":                                "does not list it",
		sum + "  other\n":                 "does not list it",
		"# sums\nabc  plugin\n":           "SHA256SUMS:2: expected a checksum",
		fmt.Sprintf("%064d  plugin\n", 0): "its checksum is " + sum,
	} {
		s, _ := open(list)
		_, err := s.All(t.Context())
		wantError(t, err, "was not started", want)
	}

	s, dir := open(sum + "  plugin\n" + sum + "  library.py\n")
	put(t, dir, "library.py", "changed", 0o644)
	_, refusal := s.All(t.Context())
	wantError(t, refusal, "library.py: its checksum is")

	s, _ = open(sum + "  removed\n" + sum + "  plugin\n")
	must(s.All(t.Context()))

	s, dir = open("\ufeff" + sum + " *./plugin\r\n")
	for range 2 { // each start is checked anew
		_, err := order(t.Context(), s.processor(t, "obey"), "crash")
		wantError(t, err, "out of reach")
	}
	put(t, dir, "plugin", script+"# changed\n", 0o755)
	_, err := create[artifact.Processor](t, s, plugins.RoleProcessor, plugins.Ref{Name: "obey"})
	if wantError(t, err, "lists "+sum); !fault.Fatal.Has(err) {
		t.Errorf("the class is %v", fault.ClassOf(err))
	}
}
