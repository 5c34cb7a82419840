package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/console"
)

// master runs a command line in this process, and returns its exit code and all that it printed.
func master(t *testing.T, line string) (int, string) {
	t.Helper()
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer stderr.Close()
	var stdout bytes.Buffer
	p := &program{stdout: &stdout, console: console.New(stderr)}
	root := p.masterCommand()
	root.SetArgs(strings.Fields(line))
	code := p.execute(t.Context(), root)
	logged, err := os.ReadFile(stderr.Name())
	if err != nil {
		t.Fatal(err)
	}
	return code, stdout.String() + string(logged)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func inFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "in.csv", "id,amount\n1,2.50\n2,twelve\n")
	write(t, "job.yaml", `job: copy
steps:
  - step: copy
    skip: {limit: 1, include: parse}
    reader: {ref: csv, path: "${input}", types: {amount: decimal}}
    writer: {ref: csv, path: out.csv}`)
}

func TestExitCodesAndMessages(t *testing.T) {
	inFolder(t)
	for _, c := range []struct {
		line string
		code int
		want string
	}{
		{"rnu", ExitMistake, "Did you mean"},
		{"run", ExitMistake, "expected a job file"},
		{"run job.yaml --bogus", ExitMistake, "--help"},
		{"run job.yaml input", ExitMistake, "name=value"},
		{"run job.yaml input=a input=b", ExitMistake, "twice"},
		{"run job.yaml inptu=in.csv", ExitMistake, `did you mean "input"`},
		{"run job.yaml input=in.csv --slaves -1", ExitMistake, "--slaves must be"},
		{"run job.yaml input=in.csv --redis host:6379", ExitMistake, "expected a URL"},
		{"run job.yaml input=in.csv --plugins nowhere", ExitMistake, "nowhere"},
		{"validate job.yaml --json", ExitMistake, `"valid":false`},
		{"validate job.yaml --structure-only --json", ExitCompleted, `"steps":[{"name":"copy"`},
		{"validate job.yaml input=in.csv", ExitCompleted, "exactly once"},
		{"slave", ExitMistake, "--redis"},
		{"list --json", ExitCompleted, "[]"},
		{"status 1", ExitMistake, "no job has run"},
		{"run job.yaml input=missing.csv", ExitFailed, "missing.csv"},
		{"restart 1 input=in.csv", ExitCompleted, "master rejects 2"},
		{"restart 1", ExitRefused, "has completed"},
		{"abandon 1", ExitRefused, "nothing to give up"},
		{"stop 2", ExitRefused, "not running"},
		{"status 3", ExitMistake, "not found"},
		{"status two", ExitMistake, "the number of an execution"},
		{"list", ExitCompleted, "input=in.csv"},
		{"rejects 2", ExitCompleted, "in.csv:3: skipped in step copy (read, parse)"},
	} {
		if code, out := master(t, c.line); code != c.code || !strings.Contains(out, c.want) {
			t.Errorf("%s: exit code %d, want %d with %q:\n%s", c.line, code, c.code, c.want, out)
		}
	}
}

func TestAFlagGoesBeforeItsVariable(t *testing.T) {
	inFolder(t)
	t.Setenv("MILLRACE_REPO", "variable.db")
	master(t, "run job.yaml input=in.csv")
	master(t, "run job.yaml input=in.csv --repo flag.db")
	if made, _ := filepath.Glob("*.db"); strings.Join(made, " ") != "flag.db variable.db" {
		t.Errorf("the repositories are %v", made)
	}
	t.Setenv("MILLRACE_SLAVES", "two")
	if code, out := master(t, "run job.yaml input=in.csv"); code != ExitMistake || !strings.Contains(out, "MILLRACE_SLAVES") {
		t.Errorf("exit code %d:\n%s", code, out)
	}
}

func TestMendedRejectsAreReadAsASpreadsheetSavesThem(t *testing.T) {
	inFolder(t)
	master(t, "run job.yaml input=in.csv")
	master(t, "rejects 1 --export rejects.csv")
	exported, err := os.ReadFile("rejects.csv")
	if err != nil {
		t.Fatal(err)
	}
	id, _, _ := strings.Cut(strings.Split(string(exported), "\n")[1], ",")
	write(t, "rejects.csv", "\ufeffRaw;ID\r\n2,12.00;"+id+"\r\n;\r\n")
	code, out := master(t, "rerun 1 --mended rejects.csv")
	if got, _ := os.ReadFile("out.rerun1.csv"); code != ExitCompleted || string(got) != "id,amount\n2,12.00\n" {
		t.Errorf("exit code %d, and the file holds %q:\n%s", code, got, out)
	}
}

func TestProgressReckonsWithThisExecutionAlone(t *testing.T) {
	start := time.Now()
	m := meter{start, job.Progress{Counts: chunk.Counts{Read: 4000}}}
	now := job.Progress{Counts: chunk.Counts{Read: 5000}, Part: 0.5, Lanes: job.LaneCounts{Total: 4, Completed: 1}}
	if got, want := m.figures(now, start.Add(10*time.Second)), "50%, 5,000 records, 100/s, 1 of 4 partitions, 51s left"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
