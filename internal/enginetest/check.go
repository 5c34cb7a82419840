package enginetest

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
)

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal ends the test unless got is want. Empty and nil are alike.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// Ended ends the test unless e has the status, and the texts in its reason.
func Ended(t testing.TB, e job.Execution, status job.Status, texts ...string) {
	t.Helper()
	reason := e.ReasonCode + ": " + e.ReasonText
	if e.Status != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(reason, text) }) {
		t.Fatalf("execution %d is %s (%s), want %s %q", e.ID, e.Status, reason, status, texts)
	}
}

// Result is what a step makes of its input, by record number.
type Result struct {
	Output, Rejects []int
	// FailsAt is the record that ends the step, or -1.
	FailsAt int
}

// Model returns the result of taking the input one record at a time.
func (r *Rig) Model() Result {
	result, skips, step := Result{FailsAt: -1}, int64(0), r.Step.Template
	for n, letter := range r.Input {
		switch bad := letter >= 'a'; {
		case letter == '.':
			result.Output = append(result.Output, n)
		case letter == 'f':
		case bad && skips == step.Skip.Limit, !bad && !step.Park:
			result.FailsAt = n
			return result
		case bad:
			skips++
			fallthrough
		default:
			result.Rejects = append(result.Rejects, n)
		}
	}
	return result
}

// Exact ends the test unless e has completed with the model's result, has
// counted each record once, and has left nothing behind.
func (r *Rig) Exact(e job.Execution) {
	r.t.Helper()
	Ended(r.t, e, job.Completed)
	Equal(r.t, "result", Result{r.Output(), r.Rejects(), -1}, r.Model())
	count := func(letters string) (n int64) {
		for _, letter := range letters {
			n += int64(strings.Count(r.Input, string(letter)))
		}
		return n
	}
	counts := e.Counts()
	Equal(r.t, "counts", counts, chunk.Counts{
		Read: int64(len(r.Input)), Written: count("."), Filtered: count("f"), Parked: count("RPW"),
		ReadSkips: count("r"), ProcessSkips: count("pb"), WriteSkips: count("w"), Commits: counts.Commits, Retries: counts.Retries, Rollbacks: counts.Rollbacks,
	})
	Equal(r.t, "left behind", r.Litter(), nil)
}

// Output returns what the target shows: a table's rows by round and lane, the
// lines of the file and then of its reruns, or a plain target's records, sorted.
func (r *Rig) Output() (numbers []int) {
	r.t.Helper()
	switch r.Target {
	case Table:
		defer locked(&r.table.mu)()
		round := func(c commit) int {
			return slices.IndexFunc(r.table.log, func(first commit) bool { return first.step == c.step })
		}
		for _, c := range slices.SortedStableFunc(slices.Values(r.table.log), func(a, b commit) int { return cmp.Or(round(a)-round(b), a.lane-b.lane) }) {
			numbers = append(numbers, c.rows...)
		}
	case File:
		reruns, _ := fs.Glob(os.DirFS(r.Dir), "out.rerun*.txt")
		for _, name := range append([]string{"out.txt"}, reruns...) {
			numbers = append(numbers, r.File(name)...)
		}
	case Plain:
		defer locked(&r.plain.mu)()
		numbers = slices.Sorted(maps.Values(r.plain.byKey))
	}
	return numbers
}

// File returns the records of a file in Dir: nil only if there is no such file.
func (r *Rig) File(name string) []int {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	Must(r.t, err)
	body, headed := strings.CutPrefix(string(data), header)
	if !headed {
		r.t.Fatalf("%s has no header: %q", name, data)
	}
	numbers := []int{}
	for line := range strings.Lines(body) {
		n, err := strconv.Atoi(strings.TrimSuffix(line, "\n"))
		Must(r.t, err)
		numbers = append(numbers, n)
	}
	return numbers
}

// Backlog returns the rejects that wait for a rerun.
func (r *Rig) Backlog() (all []job.Pending) {
	r.t.Helper()
	backlog, err := r.Operator.Backlog(r.t.Context(), r.Last().Instance, r.Step.Name())
	Must(r.t, err)
	for pending, err := range backlog.Rejects(r.t.Context()) {
		Must(r.t, err)
		all = append(all, pending)
	}
	return all
}

// Rejects returns the numbers of the records in the backlog.
func (r *Rig) Rejects() (numbers []int) {
	r.t.Helper()
	for _, pending := range r.Backlog() {
		numbers = append(numbers, value(pending.Origin.Raw).number())
	}
	return numbers
}

// Litter names the work folders, checkpoints and open transactions in the target.
func (r *Rig) Litter() []string {
	litter, _ := fs.Glob(os.DirFS(r.Dir), ".*")
	defer locked(&r.table.mu)()
	if len(r.table.epochs) > 0 {
		litter = append(litter, "checkpoints")
	}
	if r.table.open != 0 {
		litter = append(litter, "transactions")
	}
	return litter
}
