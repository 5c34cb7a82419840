package repository

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/core/job"
)

var failed = job.Outcome{Status: job.Failed, ReasonCode: "parse", ReasonText: "line 3", ExitStatus: "BAD INPUT", RestartAt: "load"}

func TestLaunchStoresTheExecution(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		want := job.Execution{
			Serial: math.MaxInt64, Attempt: 1, Round: 2, Owner: job.Owner{Host: "a", PID: 7, Token: "t"},
			Call: job.Call{Name: "计费", Identity: "o'clock", Parameters: map[string]string{"sep": "\x00", "n": "1.10"}, File: "bill.yaml", Dir: "jobs"},
		}
		got := launch(t, s, want)
		equal(t, "started just now", time.Since(got.Started).Abs() < time.Minute && got.Silence >= 0 && got.Silence < time.Minute, true)
		want.ID, want.Newest, want.Instance, want.Status = got.ID, got.ID, got.Instance, job.Started
		want.Started, want.Renewed, want.Silence = got.Started, got.Renewed, got.Silence
		equal(t, "execution", got, want)

		_, err := s.Execution(t.Context(), got.ID+1)
		is(t, err, job.ErrNotFound)
	})
}

func TestLaunchTakesEachSerialAndAttemptOnce(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		first := launch(t, s, proposal("bill", "monday", 1))
		second := launch(t, s, successor(first))
		for _, taken := range []job.Execution{proposal("bill", "monday", 1), successor(first)} {
			_, err := s.Launch(t.Context(), job.Launch{Execution: taken})
			is(t, err, job.ErrConflict)
		}
		equal(t, "rising IDs", second.ID > first.ID, true)
		equal(t, "newest", read(t, s, first.ID).Newest, second.ID)
	})
}

func TestLatestAndList(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		old := launch(t, s, proposal("bill", "monday", 1))
		fresh := launch(t, s, proposal("bill", "monday", 2))
		is(t, s.End(t.Context(), fresh.ID, failed), nil)
		again := launch(t, s, successor(fresh))
		oldAgain := launch(t, s, successor(old))
		other := launch(t, s, proposal("load", "tuesday", 1))

		latest, err := s.Latest(t.Context(), "bill", "monday")
		is(t, err, nil)
		equal(t, "latest", latest.ID, again.ID)
		_, err = s.Latest(t.Context(), "bill", "tuesday")
		is(t, err, job.ErrNotFound)

		for query, want := range map[job.Query][]int64{
			{}:                                {other.ID, oldAgain.ID, again.ID, fresh.ID, old.ID},
			{Job: "bill", Limit: 2}:           {oldAgain.ID, again.ID},
			{Status: job.Failed, Limit: 9}:    {fresh.ID},
			{Job: "load", Status: job.Failed}: nil,
			{Instance: fresh.Instance}:        {again.ID, fresh.ID},
			{Instance: fresh.Instance, Running: true}: {again.ID},
		} {
			list, err := s.List(t.Context(), query)
			is(t, err, nil)
			var ids []int64
			for _, e := range list {
				ids = append(ids, e.ID)
			}
			equal(t, "list", ids, want)
		}
	})
}

func TestJobsAndInstances(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		var bills []job.Instance
		for serial := range int64(3) {
			e := launch(t, s, proposal("bill", "monday", serial+1))
			launch(t, s, successor(e))
			bills = slices.Insert(bills, 0, job.Instance{ID: e.Instance, Job: "bill"})
		}
		launch(t, s, proposal("Load", "monday", 1))

		jobs, err := s.Jobs(t.Context())
		is(t, err, nil)
		equal(t, "jobs, by their bytes", jobs, []job.Tally{{Job: "Load", Instances: 1}, {Job: "bill", Instances: 3}})
		for page, want := range map[[2]int][]job.Instance{{0, math.MaxInt}: bills, {1, 1}: bills[1:2], {0, 0}: nil, {3, 1}: nil} {
			got, err := s.Instances(t.Context(), "bill", page[0], page[1])
			is(t, err, nil)
			equal(t, "instances", got, want)
		}
	})
}

func TestStepExecutionsAreOneExecutionsAndFollowItsStatus(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		store := func(e job.Execution, sequence int, name string, status job.Status) {
			step := job.StepExecution{Name: name, Execution: e.ID, Sequence: sequence, Outcome: job.Outcome{Status: status}}
			is(t, s.Apply(ctx, e.ID, job.Changes{Instance: e.Instance, Step: step}), nil)
		}
		summary := func(steps []job.StepExecution) (texts []string) {
			for _, step := range steps {
				texts = append(texts, step.Name+" "+string(step.Status))
			}
			return texts
		}
		want := func(e job.Execution, texts ...string) {
			t.Helper()
			steps, err := s.StepExecutions(ctx, e.ID)
			is(t, err, nil)
			equal(t, "step executions", summary(steps), texts)
		}
		first := launch(t, s, proposal("bill", "monday", 1))
		store(first, 3, "b", job.Started)
		store(first, 2, "a", job.Completed)
		store(first, 1, "b", job.Completed)
		want(first, "b COMPLETED", "a COMPLETED", "b STARTED")
		is(t, s.RequestStop(ctx, first.ID), nil)
		want(first, "b COMPLETED", "a COMPLETED", "b STOPPING")
		is(t, s.End(ctx, first.ID, failed), nil)

		second := launch(t, s, successor(first))
		want(second)
		store(second, 1, "c", job.Started)
		want(first, "b COMPLETED", "a COMPLETED", "b FAILED")
		want(second, "c STARTED")
		equal(t, "the last of each step", summary(read(t, s, second.ID).Steps), []string{"a COMPLETED", "b FAILED", "c STARTED"})
		_, err := s.StepExecutions(ctx, second.ID+1)
		is(t, err, job.ErrNotFound)
	})
}

func TestStopAndEnd(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		ctx, id := t.Context(), launch(t, s, proposal("bill", "monday", 1)).ID
		for _, want := range []job.Status{job.Started, job.Stopping, job.Stopping} {
			status, err := s.Poll(ctx, id, false)
			is(t, err, nil)
			equal(t, "status", status, want)
			is(t, s.RequestStop(ctx, id), nil)
		}
		is(t, s.End(ctx, id, job.Outcome{Status: job.Failed, ReasonCode: "parse", ReasonText: "a\x00b\xff"}), nil)
		is(t, s.RequestStop(ctx, id), nil)
		e := read(t, s, id)
		equal(t, "outcome", e.Outcome, job.Outcome{Status: job.Failed, ReasonCode: "parse", ReasonText: "a\uFFFDb\uFFFD", ExitStatus: "FAILED"})
		equal(t, "has an end", e.Ended.Before(e.Started), false)
	})
}

// silent returns an execution once a minute has been taken off its lease.
func silent(t *testing.T, s *Store, id int64) job.Execution {
	t.Helper()
	_, err := s.db.ExecContext(t.Context(), "update millrace_execution set renewed = renewed - 60000 where id = $1", id)
	is(t, err, nil)
	e := read(t, s, id)
	equal(t, "silent", e.Silence >= time.Minute, true)
	return e
}

func TestAnOwnerThatIsHeardFromIsNotDeposed(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		ctx, id := t.Context(), launch(t, s, proposal("bill", "monday", 1)).ID
		for _, renew := range []func() error{
			func() error { _, err := s.Poll(ctx, id, true); return err },
			func() error { return s.Apply(ctx, id, job.Changes{}) },
		} {
			seen := silent(t, s, id)
			is(t, renew(), nil)
			is(t, s.Depose(ctx, seen, failed), job.ErrConflict)
			equal(t, "renewed", read(t, s, id).Silence < time.Minute, true)
		}
	})
}

func TestADeposedOwnerWritesNothing(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		e := silent(t, s, launch(t, s, proposal("bill", "monday", 1)).ID)
		_, err := s.Poll(ctx, e.ID, false) // a look renews nothing
		is(t, err, nil)
		is(t, s.Depose(ctx, e, failed), nil)
		is(t, s.Depose(ctx, e, failed), job.ErrConflict)

		for _, renew := range []bool{false, true} {
			_, err := s.Poll(ctx, e.ID, renew)
			is(t, err, job.ErrNotOwner)
		}
		is(t, s.Apply(ctx, e.ID, changes(e, "k", 0)), job.ErrNotOwner)
		is(t, s.End(ctx, e.ID, job.Outcome{Status: job.Completed}), job.ErrNotOwner)
		equal(t, "step", stored(t, s, e), snapshot{})
		equal(t, "outcome", read(t, s, e.ID).Outcome, failed)
	})
}

func TestAbandonBarsLaterAttempts(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		ctx, first := t.Context(), launch(t, s, proposal("bill", "monday", 1))
		is(t, s.Abandon(ctx, first), job.ErrConflict) // it is running
		is(t, s.End(ctx, first.ID, failed), nil)
		second := launch(t, s, successor(first))
		is(t, s.End(ctx, second.ID, failed), nil)
		is(t, s.Abandon(ctx, first), job.ErrConflict)

		is(t, s.Abandon(ctx, second), nil)
		equal(t, "status", read(t, s, second.ID).Status, job.Abandoned)
		_, err := s.Launch(ctx, job.Launch{Execution: successor(second)})
		is(t, err, job.ErrConflict)
	})
}
