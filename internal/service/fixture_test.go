package service

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/builtin"
)

var postgres testserver.SharedPostgres

func TestMain(m *testing.M) {
	defer postgres.Close()
	m.Run()
}

const (
	copyJob = `job: copy
parameters: {day: {}, input: {default: in.csv}, password: {secret: true}}
steps:
  - step: copy
    skip: {limit: unlimited, include: parse}
    reader: {ref: csv, path: "${input}${password}", types: {amount: decimal}}
    writer: {ref: csv, path: "out${day}.csv"}`
	endlessJob = `job: endless
parameters: {day: {}, password: {secret: true}}
steps: [{step: wait, batchlet: {ref: command, args: [sleep, "1000"]}}]`
)

// site is a folder of jobs and a repository, for any number of controllers.
type site struct {
	t      *testing.T
	config Config
}

func newSite(t *testing.T, repository string) site {
	dir := t.TempDir()
	if repository == "" {
		repository = filepath.Join(dir, "repo.db")
	}
	registry := plugins.Registry{Compiled: builtin.Artifacts(builtin.Options{Commands: true})}
	s := site{t, Config{Repository: repository, Environment: jobspec.Environment{Registry: registry, Dir: dir}}}
	check(t, os.Mkdir(s.path("jobs"), 0o700))
	s.write("jobs/copy.yaml", copyJob)
	s.write("jobs/endless.yaml", endlessJob)
	s.write("in.csv", "id,amount\n1,2.50\n")
	return s
}

// everywhere runs a test on each database.
func everywhere(t *testing.T, test func(*testing.T, site)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, newSite(t, "")) })
	t.Run("postgres", func(t *testing.T) { test(t, newSite(t, postgres.Database(t))) })
}

func (s site) path(name string) string { return filepath.Join(s.config.Environment.Dir, name) }

func (s site) write(name, text string) { check(s.t, os.WriteFile(s.path(name), []byte(text), 0o600)) }

func (s site) controller() *Resident {
	ctx := artifact.WithLogger(s.t.Context(), slog.New(slog.NewTextHandler(s.t.Output(), nil)))
	r, err := NewResident(ctx, "test", &Folder{Path: s.path("jobs")}, s.config)
	check(s.t, err)
	s.t.Cleanup(func() { check(s.t, r.Close()) })
	return r
}

// commandLine finds jobs anywhere.
func (s site) commandLine() *Service {
	config := s.config
	config.Catalog = Anywhere{}
	service := New(config)
	s.t.Cleanup(func() { check(s.t, service.Close()) })
	return service
}

// tend has all controllers do one round at once, as if it were now, and waits
// for their chores, but not for the jobs that those launch.
func tend(t *testing.T, now time.Time, all ...*Resident) {
	t.Helper()
	for _, r := range all {
		check(t, r.takeOverAll(t.Context()))
		check(t, r.fireAll(t.Context(), now))
	}
	for _, r := range all {
		for inHand := true; inHand; time.Sleep(time.Millisecond) {
			inHand = false
			for range r.chores.Range {
				inHand = true
			}
		}
	}
}

// settle tends until no plan is due, and all jobs have ended.
func settle(t *testing.T, now time.Time, all ...*Resident) {
	t.Helper()
	for len(must(all[0].store.DuePlans(t.Context(), now))) > 0 {
		tend(t, now, all...)
		for _, r := range all {
			r.working.Wait()
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func refused(t *testing.T, err error, status int, text string) {
	t.Helper()
	if err == nil || api.ProblemOf(err).Status != status || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %d with %q", err, status, text)
	}
}

func start(job string, parameters api.Parameters) api.Launch {
	return api.Launch{Verb: api.Start, Job: job, Parameters: parameters}
}

func history(t *testing.T, s api.History) []api.Summary {
	return must(s.Executions(t.Context(), api.Query{Page: api.Page{Limit: 100}}))
}
