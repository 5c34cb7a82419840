package job_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/multithread"
)

// inEachMode runs a test on a step of 40 records, which takes many seconds.
func inEachMode(t *testing.T, test func(t *testing.T, r *et.Rig)) {
	for mode, scale := range map[string]func(*et.Rig){
		"sequential": func(*et.Rig) {},
		"threads":    func(r *et.Rig) { r.Step.Scaling, r.Target = multithread.Scaling(2), et.File },
		"partitions": func(r *et.Rig) { r.Partition(3, handler.Local{}).ThrottleLimit = 2 },
	} {
		et.Test(t, mode, func(t *testing.T, r *et.Rig) {
			r.Input = strings.Repeat(".", 37) + "f.p"
			r.Always(et.Process, et.AnyRecord, et.Delay(time.Second))
			scale(r)
			test(t, r)
		})
	}
}

// task is a step that is only a function.
type task struct {
	name string
	run  func(context.Context) error
}

func (s task) Name() string                                 { return s.name }
func (task) Admit(*job.Ledger) error                        { return nil }
func (task) Discard(context.Context, *job.Ledger) error     { return nil }
func (s task) Run(ctx context.Context, _ *job.Ledger) error { return s.run(ctx) }

func refusal(t *testing.T, err error) string {
	t.Helper()
	refused, ok := errors.AsType[*job.RefusedError](err)
	if !ok {
		t.Errorf("got %v, want a refusal", err)
		return ""
	}
	return refused.Code
}

func TestASuspendedStepGoesOnAsIfNothingHadHappened(t *testing.T) {
	inEachMode(t, func(t *testing.T, r *et.Rig) {
		var calls, unfinished, suspensions atomic.Int64
		count := func(context.Context) error { calls.Add(1); return nil }
		r.Hooks = append(r.Hooks, hook.Lifecycle{BeforeStep: count, AfterStep: count}, hook.Analyzer{
			AnalyzeStatus: func(_ context.Context, partition artifact.State) error {
				if partition.Status != string(job.Completed) {
					unfinished.Add(1)
				}
				return nil
			},
		})
		// The suspension outlasts both timeouts.
		r.Shape = func(j *job.Job) {
			j.Timeout, j.Flow[0].Timeout, j.Flow[0].StartLimit = 25*time.Second, 25*time.Second, 1
		}
		r.On(et.Write, 4, r.Suspend(26*time.Second, func(e job.Execution) {
			suspensions.Add(1)
			if written := e.Counts().Written; e.Steps[0].Status != job.Suspended || written < 6 || written > 30 || r.Target == et.Table && written != int64(len(r.Output())) {
				t.Errorf("the step is %s with %d written", e.Steps[0].Status, written)
			}
			if _, err := r.Operator.Run(t.Context(), r.Job()); refusal(t, err) != job.RefusedRunning {
				t.Errorf("a second run got %v", err)
			}
		}))
		e := r.Run()
		r.Exact(e)
		step := e.Steps[0]
		et.Equal(t, "suspensions, attempts, starts, listener calls and unfinished partitions",
			[]int64{suspensions.Load(), e.Attempt, int64(step.Starts), calls.Load(), unfinished.Load()}, []int64{1, 1, 1, 2, 0})
		et.Equal(t, "read and written", []int64{step.Metrics().Read, step.Metrics().Write}, []int64{40, 38})
	})
}

func TestASuspensionAtAnyPointChangesNothing(t *testing.T) {
	et.Sweep(t, "table", func(_ *testing.T, r *et.Rig, strike func(et.Action)) {
		r.Input = "...w"
		strike(r.Suspend(time.Second, nil))
		r.Exact(r.Run())
	})
}

func TestASuspendedJobCanBeEnded(t *testing.T) {
	for code, end := range map[string]func(context.Context, *et.Rig, context.CancelCauseFunc){
		job.ReasonStopRequest: func(ctx context.Context, r *et.Rig, _ context.CancelCauseFunc) { _, _ = r.Operator.Stop(ctx, 1) },
		job.ReasonStopSignal: func(ctx context.Context, r *et.Rig, cancel context.CancelCauseFunc) {
			cancel(job.ErrSignal)
			_, _ = r.Operator.Wait(ctx, 1)
		},
		et.Killed: func(ctx context.Context, r *et.Rig, _ context.CancelCauseFunc) { _ = r.Kill(ctx) },
	} {
		et.Test(t, code, func(t *testing.T, r *et.Rig) {
			r.Input = "........."
			var atEnd job.Status
			r.Hooks = append(r.Hooks, hook.Lifecycle{AfterStep: func(context.Context) error { atEnd = r.Last().Status; return nil }})
			e, err := r.Try(func(ctx context.Context) (job.Execution, error) {
				ctx, cancel := context.WithCancelCause(ctx)
				defer cancel(nil)
				r.On(et.Write, 0, r.Suspend(time.Second, func(job.Execution) { end(t.Context(), r, cancel) }))
				return r.Operator.Run(ctx, r.Job())
			})
			et.Must(t, err)
			et.Equal(t, "reason", e.ReasonCode, code)
			if code != et.Killed {
				et.Equal(t, "statuses for the listener and after it", []job.Status{atEnd, e.Status}, []job.Status{job.Stopping, job.Stopped})
			}
			r.Exact(r.Run())
		})
	}
}

func TestASuspensionWaitsForAllBranchesAndStartsNothing(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		var ended, suspensions atomic.Int64
		takes := func(name string, d time.Duration) job.Step {
			return task{name, func(context.Context) error { time.Sleep(d); ended.Add(1); return nil }}
		}
		r.Batchlet()
		r.Shape = func(j *job.Job) {
			j.Flow = job.Flow{{Name: "both", Split: []job.Item{
				{Name: "a", Flow: j.Flow}, {Name: "b", Flow: job.Sequence(takes("slow", 5*time.Second), takes("later", 0))},
			}}}
		}
		r.On(et.Run, et.AnyRecord, r.Suspend(time.Second, func(e job.Execution) {
			if suspensions.Add(1); ended.Load() != 1 || len(e.Steps) != 2 || e.Steps[0].Status != job.Completed || e.Steps[1].Status != job.Completed {
				t.Errorf("suspended with %+v", e.Steps)
			}
		}).Then(et.Delay(3*time.Second)))
		et.Ended(t, r.Run(), job.Completed)
		et.Equal(t, "suspensions, steps and batchlet runs", []int64{suspensions.Load(), ended.Load(), int64(r.Calls(et.Run))}, []int64{1, 2, 1})
	})
}

func TestOnlyARunningExecutionIsSuspendedOrResumed(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Batchlet()
		var codes []string
		note := func(_ job.Execution, err error) { codes = append(codes, refusal(t, err)) }
		r.On(et.Run, et.AnyRecord, func(ctx context.Context) error {
			note(r.Operator.Resume(ctx, 1))
			err := r.Store.RequestStop(ctx, 1)
			note(r.Operator.Suspend(ctx, 1))
			return err
		})
		r.Run()
		note(r.Operator.Suspend(t.Context(), 1))
		et.Equal(t, "codes", codes, []string{job.RefusedNotSuspended, job.RefusedStopping, job.RefusedNotRunning})
	})
}
