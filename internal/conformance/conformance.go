// Package conformance runs job files through the JobOperator, on a real
// repository, for the tests of the standards' rules in the packages below it.
package conformance

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/operator"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/builtin"
	"github.com/millrace/millrace/repository"
)

// Patience is how long a test waits for what should be about to happen.
const Patience = 30 * time.Second

// Name is the id of the job that [JSR] makes, and the name of a rig's document.
const Name = "job"

// JSR returns a JSR 352 document with inner as its job's content.
func JSR(inner string) string {
	return `<job id="` + Name + `" xmlns="http://xmlns.jcp.org/xml/ns/javaee" version="1.0">` + inner + `</job>`
}

// Rig is a job's document, an empty SQLite repository and an operator on both.
// Its methods fail the test on an error; those of Operator return it.
type Rig struct {
	Operator   *operator.JobOperator
	Repository job.Repository
	Library    jobspec.Library
	// Dir holds the documents, and relative paths start there.
	Dir string
	// Ctx logs to the test.
	Ctx context.Context

	t testing.TB
}

// New returns a rig for the JSR 352 job whose content is inner.
func New(t testing.TB, inner string, artifacts ...plugins.Artifact) *Rig {
	t.Helper()
	return NewDocument(t, JSR(inner), artifacts...)
}

// NewDocument returns a rig for a whole XML or YAML text. The job may use the
// given artifacts and the built-in ones.
func NewDocument(t testing.TB, text string, artifacts ...plugins.Artifact) *Rig {
	t.Helper()
	r := &Rig{t: t, Dir: t.TempDir()}
	r.Ctx = artifact.WithLogger(t.Context(), slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	store, err := repository.Open(r.Ctx, filepath.Join(r.Dir, "repository.db"))
	r.must(err)
	registry := plugins.Registry{Compiled: slices.Concat(builtin.Artifacts(builtin.Options{}), artifacts)}
	r.Library = jobspec.Library{Folder: r.Dir, Environment: jobspec.Environment{Registry: registry, Dir: r.Dir}}
	r.Repository, r.Operator = store, operator.New(store, &r.Library)
	t.Cleanup(func() {
		r.Operator.Close()
		r.must(store.Close())
	})
	r.Write(Name, text)
	return r
}

// Write puts a file into Dir. Under [Name], it replaces the job's document.
func (r *Rig) Write(name, text string) {
	r.t.Helper()
	r.must(os.WriteFile(filepath.Join(r.Dir, name), []byte(text), 0o600))
}

// Start starts a new instance. Each parameter is "name=value".
func (r *Rig) Start(parameters ...string) int64 {
	r.t.Helper()
	id, err := r.Operator.Start(r.Ctx, Name, Parameters(parameters...))
	r.must(err)
	return id
}

// Wait returns an execution once it has ended.
func (r *Rig) Wait(id int64) Result {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.Ctx, Patience)
	defer cancel()
	e, err := r.Operator.Wait(ctx, id)
	r.must(err)
	ran, err := r.Operator.StepExecutions(ctx, id)
	r.must(err)
	return Result{e, ran, r.t}
}

// Run starts a new instance, and waits for it.
func (r *Rig) Run(parameters ...string) Result {
	r.t.Helper()
	return r.Wait(r.Start(parameters...))
}

// Restart restarts an execution, and waits for its successor.
func (r *Rig) Restart(of Result, parameters ...string) Result {
	r.t.Helper()
	id, err := r.Operator.Restart(r.Ctx, of.ID, Parameters(parameters...))
	r.must(err)
	return r.Wait(id)
}

func (r *Rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Parameters makes a map of "name=value" texts.
func Parameters(pairs ...string) map[string]string {
	parameters := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		parameters[name] = value
	}
	return parameters
}

// Result is an execution that has ended.
type Result struct {
	job.Execution
	// Ran holds the step executions of this execution alone, in order.
	Ran []job.StepExecution

	t testing.TB
}

// Want ends the test unless the execution has the status.
func (r Result) Want(status job.Status) Result {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("execution %d is %s (%s), want %s", r.ID, r.Status, r.ReasonText, status)
	}
	return r
}

// Step returns a step's last execution in Ran, and ends the test if it has none.
func (r Result) Step(name string) job.StepExecution {
	r.t.Helper()
	for _, step := range slices.Backward(r.Ran) {
		if step.Name == name {
			return step
		}
	}
	r.t.Fatalf("step %s did not run in execution %d, which is %s (%s)", name, r.ID, r.Status, r.ReasonText)
	return job.StepExecution{}
}
