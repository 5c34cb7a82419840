package chunk_test

import (
	"context"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/multithread"
)

var modes = map[string]func(*et.Rig){
	"sequential":  func(*et.Rig) {},
	"threaded":    func(r *et.Rig) { r.Step.Scaling = multithread.Scaling(4) },
	"partitioned": func(r *et.Rig) { r.Partition(3, handler.Local{}) },
}

func TestListenersHearEachSkipOnceInEveryMode(t *testing.T) {
	for mode, scale := range modes {
		t.Run(mode, func(t *testing.T) {
			eachTarget(t, func(t *testing.T, r *et.Rig) {
				r.Input, r.Raw, r.Step.Template.Park = ".wrfpb.Ww.f", true, true
				scale(r)
				heard := r.Listen()
				r.On(et.Write, 8, et.Fail(fault.Transient))
				r.Exact(r.Run())
				et.Equal(t, "skips", heard.Skips(), []string{
					"process b5: b5 is bad", "process p4: p4 is bad", "read r2: r2 is bad", "write w1: w1 is bad", "write w8: w8 is bad",
				})
				et.Equal(t, "open chunks", heard.Open(), 0)
			})
		})
	}
}

func TestEveryChunkThatBeginsEnds(t *testing.T) {
	for mode, scale := range modes {
		et.Test(t, mode, func(t *testing.T, r *et.Rig) {
			r.Input = "....P......."
			scale(r)
			heard := r.Listen()
			for _, mishap := range []func(){
				func() { r.On(et.Read, 1, r.Stop) },
				func() { r.On(et.Read, 4, et.Fail(fault.Fatal)) },
				func() { r.On(et.Process, 4, et.Action(r.Stop).Then(et.Delay(time.Minute))) },
				func() { r.On(et.Process, 4, et.Fail(fault.Interrupted), et.Delay(time.Second)) },
			} {
				mishap()
				et.Equal(t, "completed", r.Run().Status == job.Completed, false)
				et.Equal(t, "open chunks", heard.Open(), 0)
			}
		})
	}
}

func TestAListenersErrorAheadOfTurnIsFinal(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Scaling = good(3), multithread.Scaling(2)
		failure := fault.Transient.Errorf("once")
		r.Hooks = []hook.Definition{hook.Items[string, string]{AfterWrite: func(context.Context, []string) (err error) {
			err, failure = failure, nil
			return err
		}}}
		et.Ended(t, r.Run(), job.Failed, "hook: ", "afterWrite: once")
	})
}

func TestATotalRetryLimitHoldsAcrossThreads(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Scaling, r.Step.Template.Retry.Total = good(12), multithread.Scaling(4), true
		retried := make(chan struct{}, 12)
		r.Hooks = []hook.Definition{hook.Items[string, string]{OnRetryProcess: func(context.Context, *string, error) error {
			retried <- struct{}{}
			return nil
		}}}
		r.Step.Template.Size = 1
		r.Always(et.Process, et.AnyRecord, et.Delay(time.Second).Then(et.Fail(fault.Transient)))
		et.Ended(t, r.Run(), job.Failed, "transient")
		et.Equal(t, "retries", len(retried), 2)
	})
}

func TestPersistentDataMatchesTheCheckpointAfterAKill(t *testing.T) {
	for _, mode := range []string{"sequential", "threaded"} {
		t.Run(mode, func(t *testing.T) {
			eachTarget(t, func(t *testing.T, r *et.Rig) {
				r.Input = good(14)
				modes[mode](r)
				r.Hooks = []hook.Definition{hook.Lifecycle{AfterChunk: func(ctx context.Context) error {
					step := artifact.StepOf(ctx)
					step.SetData(executioncontext.Set("chunks", executioncontext.Get[int64](step.Data(), "chunks")+1))
					return nil
				}}}
				for _, record := range []int{4, 4, 10} {
					r.On(et.Write, record, et.Delay(2*time.Second).Then(r.Kill))
					et.Ended(t, r.Run(), job.Failed, et.Killed)
				}
				e := r.Run()
				r.Exact(e)
				et.Equal(t, "chunks", executioncontext.Get[int64](e.Steps[0].Data, "chunks"), 5)
			})
		})
	}
}
