package service

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
)

func TestOneControllerGoesOnWithWhatAnotherDrains(t *testing.T) {
	everywhere(t, func(t *testing.T, s site) {
		a, b, c, ctx := s.controller(), s.controller(), s.controller(), t.Context()
		launch := func(day string, secret string) int64 {
			return must(a.Launch(ctx, start("endless", api.Parameters{"day": day, "password": secret}))).Execution
		}
		plain, suspended, stopped, stoppedLate, secret := launch("1", ""), launch("2", ""), launch("3", ""), launch("4", ""), launch("5", "swordfish")
		must(a.Signal(ctx, suspended, api.Suspend))
		must(a.Signal(ctx, stopped, api.Stop))
		a.Drain()
		_, err := a.Launch(ctx, start("copy", nil))
		refused(t, err, http.StatusServiceUnavailable, "shutting down")
		if !must(b.Execution(ctx, plain)).AwaitsTakeover {
			t.Error("a drained job looks as if it were over")
		}
		must(b.Signal(ctx, stoppedLate, api.Stop))

		tend(t, time.Now(), b, c)
		tend(t, time.Now(), b, c)
		all := history(t, b)
		if next := all[0]; len(all) != 6 || next.Parameters["day"] != "1" || next.Attempt != 2 || must(b.Execution(ctx, plain)).Successor != next.Execution {
			t.Fatalf("%+v", all)
		}
		for _, id := range []int64{suspended, stopped, stoppedLate, secret} {
			if e := must(b.Execution(ctx, id)); !e.Over() {
				t.Errorf("%+v", e)
			}
		}
		var told []string
		for _, action := range must(b.Actions(ctx, api.Page{Limit: 100})) {
			if action.Action == "takeover" && action.Execution == secret {
				told = append(told, action.ReasonText)
			}
		}
		if len(told) != 1 || !strings.Contains(told[0], "secret, which was not stored") {
			t.Errorf("the audit record says %q", told)
		}
	})
}

func TestAJobWhoseControllersKeepDyingIsLeftAlone(t *testing.T) {
	t.Parallel()
	r, ctx := newSite(t, "").controller(), t.Context()
	id := must(r.Launch(ctx, start("endless", nil))).Execution
	for deaths := 1; deaths <= maxDeaths; deaths++ {
		e := must(r.store.Execution(ctx, id))
		check(t, r.store.End(ctx, id, e.OrphanOutcome()))
		r.working.Wait()
		tend(t, time.Now(), r)
		after := must(r.Execution(ctx, id))
		if id = after.Successor; after.Over() != (deaths == maxDeaths) || after.AwaitsTakeover {
			t.Fatalf("after %d deaths: %+v", deaths, after)
		}
	}
	if last := must(r.Actions(ctx, api.Page{Limit: 1}))[0]; last.Outcome != api.Failed || !strings.Contains(last.ReasonText, "3 controllers") {
		t.Errorf("%+v", last)
	}
}

func TestAJobOfTheCommandLineIsNotTakenOver(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	ctx, signal := context.WithCancelCause(t.Context())
	s.config.Watch = func(context.Context, string, func() job.Progress) func() {
		signal(job.ErrSignal)
		return func() {}
	}
	stopped, r := must(s.commandLine().Run(ctx, start(s.path("jobs/endless.yaml"), nil))), s.controller()
	if tend(t, time.Now(), r); stopped.ReasonCode != job.ReasonStopSignal || len(history(t, r)) != 1 || !must(r.Execution(t.Context(), 1)).Over() {
		t.Errorf("%+v", history(t, r))
	}
}

func TestRepeatsOfARequestLaunchOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, s site) {
		controllers := []*Resident{s.controller(), s.controller()}
		for _, fresh := range []bool{false, true} {
			request, ids := api.Launch{Verb: api.Start, Job: "copy", New: fresh, Key: time.Now().String()}, make([]int64, 6)
			var repeats errgroup.Group
			for i := range ids {
				repeats.Go(func() error {
					summary, err := controllers[i%2].Launch(t.Context(), request)
					ids[i] = summary.Execution
					return err
				})
			}
			check(t, repeats.Wait())
			for _, id := range ids {
				if id != ids[0] {
					t.Fatalf("the executions are %v", ids)
				}
			}
		}
		if all := history(t, controllers[0]); len(all) != 2 {
			t.Errorf("%+v", all)
		}
	})
}
