package job_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
)

func TestOnlyALivingOwnerHoldsAPlace(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	et.With(t, func(t *testing.T, r *et.Rig) {
		et.Must(t, os.WriteFile(filepath.Join(os.TempDir(), "millrace-dead.lock"), nil, 0o600))
		for _, launcher := range []job.Launcher{{}, {Controller: "a", Plan: "daily"}} {
			_, err := r.Store.Launch(t.Context(), job.Launch{Execution: job.Execution{
				Serial: 1, Attempt: 1, Call: job.Call{Name: "nightly", Identity: launcher.Plan}, Owner: job.Owner{Token: "dead"}, Launcher: launcher,
			}})
			et.Must(t, err)
		}
		et.Must(t, r.Store.End(t.Context(), 1, job.Outcome{Status: job.Failed}))

		r.Batchlet()
		r.Shape, r.Operator.Launcher = func(j *job.Job) { j.MaxConcurrent = 1 }, job.Launcher{Controller: "b", By: "token"}
		var second error
		r.On(et.Run, et.AnyRecord, func(ctx context.Context) error {
			_, second = r.Operator.Start(ctx, r.Job())
			return nil
		})
		e := r.Run()
		et.Ended(t, e, job.Completed)
		et.Equal(t, "launcher", e.Launcher, r.Operator.Launcher)
		et.Equal(t, "refusal", refusal(t, second), job.RefusedTooManyRuns)
		all, err := r.Store.List(t.Context(), job.Query{})
		et.Must(t, err)
		et.Equal(t, "executions", len(all), 3)
		et.Ended(t, all[1], job.Failed, job.ReasonOwnerDied)
	})
}

func TestWhatListenersAndDecidersRaiseCountsOnce(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		count := func(name string) func(context.Context) error {
			return func(ctx context.Context) error { recap.Count(ctx, name, 1); return nil }
		}
		decider := hooks(hook.Decider{Decide: func(ctx context.Context, _ []artifact.State) (string, error) { return "GO", count("decided")(ctx) }})
		transitions := []job.Transition{{On: "COMPLETED", End: job.Stopped, Restart: "last"}}
		r.Input, r.Shape = ".P", func(j *job.Job) {
			j.Listeners = hooks(hook.Lifecycle{BeforeJob: count("before"), AfterJob: count("after")})
			j.Flow[0].Transitions = transitions
			j.Flow = job.Flow{{Name: "choose", Decider: decider, Next: "copy"}, j.Flow[0], {Name: "last", Split: []job.Item{{Name: "branch"}}}}
		}
		for _, status := range []job.Status{job.Failed, job.Stopped, job.Completed} { // the last passes over the decision
			e := r.Run()
			et.Ended(t, e, status)
			var totals []string
			for _, total := range e.Recap().Totals {
				totals = append(totals, total.Name+"="+total.Value.String())
			}
			et.Equal(t, "totals", totals, []string{"after=1", "before=1", "decided=1"})
			r.Mend(1)
		}

		outline, err := r.Store.Outline(t.Context(), 1)
		et.Must(t, err)
		et.Equal(t, "outline", outline, job.Outline{
			{Name: "choose", Kind: job.KindDecision, Next: "copy"}, {Name: "copy", Kind: job.KindStep, Transitions: transitions},
			{Name: "last", Kind: job.KindSplit, Items: job.Outline{{Name: "branch", Kind: job.KindFlow}}},
		})
	})
}

func TestARunningStepTellsWhatItWaitsForAndKeepsSamples(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		var waits []string
		r.Input = "......"
		r.On(et.Write, 3, func(ctx context.Context) error {
			job.WaitingFor(ctx, "slaves")
			for _, d := range []time.Duration{1500 * time.Millisecond, (job.MaxSamples + 10) * time.Second} {
				time.Sleep(d)
				waits = append(waits, r.Last().Steps[0].Waiting)
			}
			return nil
		})
		samples := r.Run().Steps[0].Samples
		et.Equal(t, "waits", waits, []string{"slaves", ""})
		last := len(samples) - 1
		et.Equal(t, "first and last", []job.Sample{samples[0], samples[last]}, []job.Sample{{}, {At: 131500 * time.Millisecond, Read: 6, Written: 6}})
		for i, sample := range samples[:last] {
			et.Equal(t, "thinned evenly", sample.At, time.Duration(2*i)*time.Second)
		}
	})
}

func TestPagesOfRejectsMakeUpTheBacklog(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input = "pppp.p" + "......" + ".ppppp" + "p....."
		r.Partition(4, handler.Local{})
		check := func() {
			want := r.Backlog()
			et.Equal(t, "backlog", len(want), 11)
			for _, limit := range []int{1, 4, 11, 50} {
				var got []job.Pending
				for from, more := "", true; more; more = from != "" {
					page, next, err := r.Operator.RejectPage(t.Context(), 1, "copy", from, limit)
					et.Must(t, err)
					et.Equal(t, "full unless last", len(page) == limit, next != "")
					got, from = append(got, page...), next
				}
				et.Equal(t, "pages", got, want)
			}
		}
		r.Run()
		check()
		r.On(et.Commit, et.AnyRecord, r.Stop) // in mid-rerun, the backlog lies in two rounds
		et.Ended(t, r.Rerun(), job.Stopped)
		check()
		_, _, err := r.Operator.RejectPage(t.Context(), 1, "copy", "x", 1)
		et.Equal(t, "a cursor that is made up", errors.Is(err, job.ErrCursor), true)
	})
}
