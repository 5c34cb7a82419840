// Package enginetest runs the engine on small in-memory artifacts and a real
// SQLite repository, in fake time, with faults at chosen points.
package enginetest

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/step"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/partition"
	"github.com/millrace/millrace/repository"
)

// Rig is a job of one chunk step. Its fields may be changed between executions.
type Rig struct {
	// Input has a letter for each record, and records are numbered from 0.
	//
	//	.      is written
	//	f      is filtered out
	//	r p w  is refused with class Bad by the reader, processor or writer
	//	R P W  likewise, with class Worse
	//	b      makes the processor refuse its whole batch with class Bad
	Input  string
	Target Target
	// Raw has the reader leave its records to be decoded on workers.
	Raw bool
	// Locates has the writer say which record it refuses.
	Locates bool
	// Traits are the writer's. It starts out Independent.
	Traits artifact.Traits
	// Step starts out sequential, in chunks of 3. It skips Bad without limit,
	// and repeats a transient failure twice.
	Step step.Step
	// Hooks are made for each lane, and for the master of a partitioned step.
	Hooks []hook.Definition

	// Shape, unless nil, changes the job that is made of the step.
	Shape func(*job.Job)

	Store    *repository.Store
	Operator *job.Operator
	// Dir holds the files of the File target, and nothing else.
	Dir string

	t *testing.T
	faults
	table table
	plain plain
	// operators are those who have suspended the execution.
	operators sync.WaitGroup
}

// Test runs a parallel subtest in a [synctest] bubble, with a rig of its own.
func Test(t *testing.T, name string, test func(t *testing.T, r *Rig)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		With(t, test)
	})
}

// With is [Test] in the calling test.
func With(t *testing.T, test func(t *testing.T, r *Rig)) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "jobs.db")
	blank, err := blankRepository()
	Must(t, err)
	Must(t, os.WriteFile(path, blank, 0o600))
	synctest.Test(t, func(t *testing.T) {
		store, err := repository.Open(t.Context(), path)
		Must(t, err)
		defer store.Close()
		r := &Rig{Target: Table, Traits: artifact.Traits{Independent: true}, Store: store, Dir: t.TempDir(), t: t}
		r.Operator = &job.Operator{Repository: mortal{store, &r.faults}}
		// With a guarantee stated, no writer is made just to ask, so faults meet only real calls.
		r.Step = step.Step{StepName: "copy", Guarantee: "that of the target", Scaling: Sequential, Template: chunk.Step{
			Size: 3, MaxRuns: 3, Artifacts: artifacts{r},
			Skip:  fault.Skip{Filter: fault.Filter{Include: []string{Bad.Name()}}, Limit: fault.Unlimited},
			Retry: fault.Retry{Filter: fault.Filter{Include: []string{fault.Transient.Name()}}, Limit: 2},
		}}
		test(t, r)
	})
}

// blankRepository returns a migrated SQLite file, since migrating takes longer than most tests.
var blankRepository = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "enginetest-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "jobs.db")
	store, err := repository.Open(context.Background(), path)
	if err != nil {
		return nil, err
	}
	if err := store.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

// Sequential is the scaling of one chunk at a time.
var Sequential = step.Single{Name: "sequential", Executor: step.Local(chunk.Inline{})}

// Partition divides the step into so many ranges of its input.
func (r *Rig) Partition(gridSize int, handler partition.Handler) *partition.Master {
	master := &partition.Master{Handler: handler}
	master.Partitioner, master.GridSize = partition.Auto(artifacts{r}), gridSize
	r.Step.Scaling, r.Step.Partitioned = master, true
	r.Step.Master = func(ctx context.Context) (artifact.Hooks, error) {
		return artifacts{r}.Hooks(ctx, executioncontext.Context{})
	}
	return master
}

// Mend makes the given records of the input good.
func (r *Rig) Mend(records ...int) {
	for _, n := range records {
		r.Input = r.Input[:n] + "." + r.Input[n+1:]
	}
}

// Job returns the job as the rig now describes it.
func (r *Rig) Job() job.Job {
	j := job.Job{Call: job.Call{Name: "nightly", Identity: "monday"}, Flow: job.Sequence(&r.Step)}
	if r.Shape != nil {
		r.Shape(&j)
	}
	return j
}

// Run starts or continues the job.
func (r *Rig) Run() job.Execution {
	r.t.Helper()
	e, err := r.Try(func(ctx context.Context) (job.Execution, error) { return r.Operator.Run(ctx, r.Job()) })
	Must(r.t, err)
	return e
}

// Rerun starts or continues a rerun of the job.
func (r *Rig) Rerun() job.Execution {
	r.t.Helper()
	e, err := r.Try(func(ctx context.Context) (job.Execution, error) { return r.Operator.Rerun(ctx, r.Last().ID, r.Job()) })
	Must(r.t, err)
	return e
}

// Try calls the operator with the faults that are set, and then clears them.
// After [Rig.Kill], it ends the execution as a successor would.
func (r *Rig) Try(launch func(context.Context) (job.Execution, error)) (job.Execution, error) {
	r.t.Helper()
	ctx, cancel := context.WithCancelCause(artifact.WithLogger(r.t.Context(), slog.New(slog.DiscardHandler)))
	defer cancel(nil)
	r.arm(cancel)
	e, err := launch(ctx)
	r.operators.Wait()
	if killed := r.disarm(); killed {
		Must(r.t, r.Store.End(r.t.Context(), r.Last().ID, job.Outcome{Status: job.Failed, ReasonCode: Killed}))
		return r.Last(), nil
	}
	return e, err
}

// Last returns the job's last execution.
func (r *Rig) Last() job.Execution {
	r.t.Helper()
	call := r.Job().Call
	e, err := r.Store.Latest(r.t.Context(), call.Name, call.Identity)
	Must(r.t, err)
	return e
}

// artifacts implements [chunk.Artifacts].
type artifacts struct{ *Rig }

func (a artifacts) Reader(ctx context.Context, _ executioncontext.Context) (artifact.Reader, error) {
	return &reader{rig: a.Rig}, a.pass(ctx, MakeReader)
}

func (a artifacts) Processor(context.Context, executioncontext.Context) (artifact.Processor, error) {
	return processor{a.Rig}, nil
}

func (a artifacts) Writer(context.Context, executioncontext.Context) (artifact.Writer, error) {
	switch a.Target {
	case File:
		return fileWriter{writer{a.Rig}}, nil
	case Plain:
		return &plainWriter{writer: writer{a.Rig}}, nil
	default:
		return &tableWriter{writer: writer{a.Rig}}, nil
	}
}

// locked locks mu, and returns the function to defer.
func locked(mu *sync.Mutex) func() {
	mu.Lock()
	return mu.Unlock
}
