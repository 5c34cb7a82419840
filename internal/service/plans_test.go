package service

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/repository"
)

const day = 24 * time.Hour

func daily(job string, missed api.Missed) api.NewPlan {
	return api.NewPlan{Job: job, Cron: "30 2 * * *", Zone: "UTC", Missed: missed, Parameters: api.Parameters{"day": "{date-1d}"}}
}

// firings spells a plan's, oldest first, with their days counted from its first time.
func firings(t *testing.T, r *Resident, p api.Plan) string {
	var words []string
	for _, f := range slices.Backward(must(r.Firings(t.Context(), p.ID, 100))) {
		words = append(words, fmt.Sprint(int(f.Planned.Sub(p.Upcoming[0].At)/day), ":", f.Outcome))
	}
	return strings.Join(words, " ")
}

func TestTwoControllersFireEachTimeOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, s site) {
		a, b := s.controller(), s.controller()
		request := daily("copy", "")
		request.New = true // so that nothing but the plan keeps a time from firing twice
		p := must(a.AddPlan(t.Context(), request))
		first := p.Upcoming[0].At
		if settle(t, first.Add(-time.Second), a, b); len(history(t, a)) != 0 {
			t.Fatal("it fired early")
		}
		settle(t, first.Add(3*day), a, b)
		all := history(t, a)
		if got := firings(t, a, p); got != "0:launched 1:launched 2:launched 3:launched" || len(all) != 4 {
			t.Fatalf("%s, with %d executions", got, len(all))
		}
		for i, e := range all {
			want := first.AddDate(0, 0, 2-i).Format(time.DateOnly)
			if e.Parameters["day"] != want || e.Status != job.Completed || e.LaunchedBy != "plan 1" {
				t.Errorf("want %s: %+v", want, e)
			}
		}
	})
}

func TestAControllerWithAStaleViewOfAPlanLaunchesNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, s site) {
		r, ctx := s.controller(), t.Context()
		request := daily("copy", "")
		request.New = true
		for name, meanwhile := range map[string]func(p api.Plan){
			"fired":   func(p api.Plan) { settle(t, p.Upcoming[0].At, r); must(r.PausePlan(ctx, p.ID, true)) },
			"paused":  func(p api.Plan) { must(r.PausePlan(ctx, p.ID, true)) },
			"removed": func(p api.Plan) { must(r.RemovePlan(ctx, p.ID)) },
		} {
			p := must(r.AddPlan(ctx, request))
			stale := must(r.store.Plan(ctx, p.ID))
			meanwhile(p)
			before := len(history(t, r))
			if err := r.fire(ctx, stale, stale.Due); !errors.Is(err, repository.ErrSuperseded) || len(history(t, r)) != before {
				t.Errorf("%s: %v, with %d executions after %d", name, err, len(history(t, r)), before)
			}
		}
	})
}

func TestMissedTimes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		missed api.Missed
		late   time.Duration
		want   string
	}{
		{api.FireAll, 2*day + time.Hour, "0:launched 1:launched 2:launched"},
		{api.FireLatest, 2*day + time.Hour, "0:missed 2:launched"},
		{api.FireLatest, time.Hour, "0:launched"},
		{api.FireNone, 2*day + time.Hour, "0:missed"},
		{api.FireNone, 2*day + grace, "0:missed 2:launched"},
	} {
		r := newSite(t, "").controller()
		p := must(r.AddPlan(t.Context(), daily("copy", c.missed)))
		settle(t, p.Upcoming[0].At.Add(c.late), r)
		next := must(r.Plans(t.Context()))[0].Upcoming[0].At
		if got := firings(t, r, p); got != c.want || next.Sub(p.Upcoming[0].At) != c.late.Truncate(day)+day {
			t.Errorf("%s, %v late: got %s and next %v, want %s", c.missed, c.late, got, next, c.want)
		}
	}
}

func TestAPlanWaitsForItsLastJobAndWhileItIsPaused(t *testing.T) {
	t.Parallel()
	r, ctx := newSite(t, "").controller(), t.Context()
	p := must(r.AddPlan(ctx, daily("endless", "")))
	now := p.Upcoming[1].At
	expect := func(want string) {
		t.Helper()
		if tend(t, now, r); firings(t, r, p) != want {
			t.Fatalf("got %s, want %s", firings(t, r, p), want)
		}
	}
	expect("0:launched")
	expect("0:launched")
	must(r.PausePlan(ctx, p.ID, true))
	must(r.Signal(ctx, 1, api.Stop))
	r.working.Wait()
	expect("0:launched")
	must(r.PausePlan(ctx, p.ID, false))
	expect("0:launched 1:launched")
}

func TestAFiringThatLaunchesNothingIsShownAndThePlanGoesOn(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, ""), t.Context()
	r := s.controller()
	p := must(r.AddPlan(ctx, daily("copy", "")))
	must(r.Run(ctx, start("copy", p.Upcoming[0].Parameters)))
	settle(t, p.Upcoming[0].At, r)
	check(t, os.Remove(s.path("jobs/copy.yaml")))
	settle(t, p.Upcoming[1].At, r)
	if last := must(r.Plans(ctx))[0].Last; !strings.Contains(last.ReasonText, `no job "copy"`) {
		t.Errorf("the last firing is %+v", last)
	}
	s.write("jobs/copy.yaml", copyJob)
	if settle(t, p.Upcoming[2].At, r); firings(t, r, p) != "0:refused 1:failed 2:launched" {
		t.Error(firings(t, r, p))
	}
}

func TestAPlanForOneTimeFiresOnceHoweverLate(t *testing.T) {
	t.Parallel()
	r := newSite(t, "").controller()
	p := must(r.AddPlan(t.Context(), api.NewPlan{Job: "copy", At: "2099-07-01 00:30", Zone: "Europe/Paris", Parameters: api.Parameters{"day": "{date}"}}))
	settle(t, p.At.Add(9*day), r)
	all, after := history(t, r), must(r.Plans(t.Context()))[0]
	if len(all) != 1 || all[0].Parameters["day"] != "2099-07-01" || len(after.Upcoming) != 0 || after.Last.Status != job.Completed {
		t.Errorf("%+v\n%+v", all, after)
	}
}

func TestBadPlansAreRefusedAndLeaveNothing(t *testing.T) {
	t.Parallel()
	r := newSite(t, "").controller()
	for want, change := range map[string]func(*api.NewPlan){
		"either one time":     func(p *api.NewPlan) { p.At = "2099-01-01 00:00" },
		"needs a time zone":   func(p *api.NewPlan) { p.Zone = "" },
		"holds the planned":   func(p *api.NewPlan) { p.Zone, p.Cron, p.At = "", "", "2099-01-01T00:30:00+01:00" },
		"Europe/Paris":        func(p *api.NewPlan) { p.Zone = "Paris" },
		"no time in the":      func(p *api.NewPlan) { p.Cron, p.At = "", "2001-01-01 00:00" },
		"expected minute":     func(p *api.NewPlan) { p.Cron = "daily" },
		"all, latest or skip": func(p *api.NewPlan) { p.Missed = "none" },
		"the same instance":   func(p *api.NewPlan) { p.Parameters["day"] = "monday" },
		"the units are":       func(p *api.NewPlan) { p.Parameters["day"] = "{date-1}" },
		"unknown parameter":   func(p *api.NewPlan) { p.Parameters["dya"] = "1" },
		"password holds":      func(p *api.NewPlan) { p.Parameters["password"] = "swordfish" },
		"input holds":         func(p *api.NewPlan) { p.Parameters["input"] = "postgres://me:swordfish@db/x" },
	} {
		request := daily("copy", "")
		change(&request)
		_, err := r.AddPlan(t.Context(), request)
		refused(t, err, http.StatusBadRequest, want)
	}
	if plans, actions := must(r.Plans(t.Context())), must(r.Actions(t.Context(), api.Page{Limit: 1})); len(plans)+len(actions) != 0 {
		t.Errorf("stored: %v %v", plans, actions)
	}
}
