package job_test

import (
	"context"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	et "github.com/millrace/millrace/internal/enginetest"
)

func hooks(definition hook.Definition) job.HookSource {
	return func(context.Context) (all artifact.Hooks, _ error) {
		made, err := hook.New(definition)
		if err == nil {
			all.Add(made)
		}
		return all, err
	}
}

func TestATimeoutFailsInOrderAndARestartGoesOn(t *testing.T) {
	for code, shape := range map[string]func(*job.Job){
		job.ReasonJobTimeout:  func(j *job.Job) { j.Timeout = 2500 * time.Millisecond },
		job.ReasonStepTimeout: func(j *job.Job) { j.Flow[0].Timeout = 2500 * time.Millisecond },
	} {
		t.Run(code, func(t *testing.T) {
			inEachMode(t, func(t *testing.T, r *et.Rig) {
				var seen string
				r.Shape, r.Hooks = shape, []hook.Definition{hook.Lifecycle{AfterStep: func(ctx context.Context) error {
					seen = artifact.StepOf(ctx).State().Status
					return nil
				}}}
				e := r.Run()
				et.Ended(t, e, job.Failed, code, "2.5s")
				et.Equal(t, "the step's end", []string{seen, e.Steps[0].ReasonCode}, []string{"FAILED", code})
				et.Equal(t, "the chunks in flight are kept", e.Counts().Written >= 9, true)
				r.Exact(r.Run())
			})
		})
	}
}

func TestATransitionHandlesOnlyAStepsTimeout(t *testing.T) {
	for want, jobTimeout := range map[job.Status]time.Duration{job.Completed: 0, job.Failed: time.Second} {
		et.Test(t, string(want), func(t *testing.T, r *et.Rig) {
			r.Batchlet()
			r.On(et.Run, et.AnyRecord, et.Delay(time.Hour))
			r.Shape = func(j *job.Job) {
				j.Timeout, j.Flow[0].Timeout, j.Flow[0].Transitions = jobTimeout, 2*time.Second, []job.Transition{{On: "FAILED", End: job.Completed}}
			}
			et.Ended(t, r.Run(), want)
		})
	}
}

func TestATimeoutLeavesBehindWhatIgnoresIt(t *testing.T) {
	for name, arrange := range map[string]func(*et.Rig, *job.Job, et.Action){
		"a batchlet": func(r *et.Rig, j *job.Job, hang et.Action) {
			j.Flow[0].Timeout, j.Flow[0].Transitions = time.Second, []job.Transition{{On: "FAILED", End: job.Completed}}
			r.On(et.Run, et.AnyRecord, hang)
		},
		"a batchlet that has ignored a stop": func(r *et.Rig, j *job.Job, hang et.Action) {
			j.Timeout = time.Second
			r.On(et.Run, et.AnyRecord, et.Action(r.Stop).Then(hang))
		},
		"a listener": func(_ *et.Rig, j *job.Job, hang et.Action) {
			j.Timeout, j.Listeners = time.Second, hooks(hook.Lifecycle{BeforeJob: hang})
		},
	} {
		et.Test(t, name, func(t *testing.T, r *et.Rig) {
			r.Batchlet()
			j, release := r.Job(), make(chan struct{})
			arrange(r, &j, func(context.Context) error { <-release; return nil })
			e, err := r.Try(func(ctx context.Context) (job.Execution, error) { return r.Operator.Run(ctx, j) })
			et.Must(t, err)
			et.Ended(t, e, job.Failed, "-timeout", "may still be running")
			close(release)
			time.Sleep(time.Second) // of the bubble: until all that was left behind has ended
			et.Equal(t, "what it does later is not recorded", r.Last().Steps, e.Steps)
			et.Ended(t, r.Run(), job.Completed)
		})
	}
}
