package chunk_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/multithread"
)

func TestMixedErrorsInOneChunkAreEachRejectedOnce(t *testing.T) {
	eachTarget(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Size, r.Step.Template.Park = ".wwrfpb.WP.", 11, true
		e := r.Run()
		r.Exact(e)
		et.Equal(t, "commits", e.Counts().Commits, 2) // the second is the end of the input
		var got []string
		for _, p := range r.Backlog() {
			got = append(got, fmt.Sprintf("%d %s %s %s parked=%t", p.Record, p.Origin.Place, p.Phase, p.Class, p.Parked))
		}
		et.Equal(t, "rejects", got, []string{
			"1 input:1 write bad parked=false", "2 input:2 write bad parked=false", "3 input:3 read bad parked=false",
			"5 input:5 process bad parked=false", "6 input:6 process bad parked=false",
			"8 input:8 write worse parked=true", "9 input:9 process worse parked=true",
		})
	})
}

func TestBisectionFindsOneOf1024InFewCalls(t *testing.T) {
	for _, c := range []struct {
		name, letter string
		target       et.Target
		locates      bool
		point        et.Point
		calls        int
	}{
		{"processor", "b", et.Table, false, et.Process, 21},
		{"writer", "w", et.Table, false, et.Write, 21},
		{"writer that locates", "w", et.Table, true, et.Write, 5},
		{"plain writer that locates", "w", et.Plain, true, et.Write, 2},
	} {
		et.Test(t, c.name, func(t *testing.T, r *et.Rig) {
			r.Input, r.Step.Template.Size, r.Target, r.Locates = good(700)+c.letter+good(323), 1024, c.target, c.locates
			r.Exact(r.Run())
			et.Equal(t, "calls", r.Calls(c.point), c.calls)
		})
	}
}

func TestTheRejectsOfAWholeChunkAreNotReadAgain(t *testing.T) {
	eachTarget(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Skip.Limit = "rpw.P.", 3
		et.Ended(t, r.Run(), job.Failed, "input:4")
		r.Mend(4)
		r.Exact(r.Run())
		et.Equal(t, "chunks read", r.Calls(et.Read), 1)
	})
}

func TestTheRejectsOfAChunkThatDidNotCommitAreVoid(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Skip.Limit = "r...w.p", 2
		r.On(et.Commit, 3, r.Kill)
		r.Run()
		et.Equal(t, "rejects", slices.Contains(r.Rejects(), 4), false)
		r.Mend(4)
		r.Exact(r.Run())
	})
}

func TestTheSkipLimitCoversRestartsAndMayBeRaised(t *testing.T) {
	eachTarget(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Skip.Limit = "r.w.P.p..", 2
		et.Ended(t, r.Run(), job.Failed, "input:4")
		r.Mend(4)
		r.Step.Scaling = multithread.Scaling(4)
		et.Ended(t, r.Run(), job.Failed, "skip-limit", "input:6", "limit of 2")
		r.Step.Template.Skip.Limit = 3
		r.Exact(r.Run())
	})
}

func TestAStepFailsAtItsFirstBadRecordWhicheverPhaseFindsIt(t *testing.T) {
	for input, place := range map[string]string{".WPR": "input:1", ".RPW": "input:1", "wprR": "input:1", "p.Wr": "input:2"} {
		et.Test(t, input, func(t *testing.T, r *et.Rig) {
			r.Input, r.Step.Template.Size, r.Step.Template.Skip.Limit = input, 4, 1
			et.Ended(t, r.Run(), job.Failed, place)
			et.Equal(t, "output and rejects", append(r.Output(), r.Rejects()...), nil)
		})
	}
}

func TestRetry(t *testing.T) {
	for _, c := range []struct {
		name       string
		point      et.Point
		noRollback bool
		// Two chunks and the lane's end take three transactions without faults.
		transactions, claims int
		retries              int64
	}{
		{"write in a new transaction", et.Write, false, 5, 1, 2},
		{"write in place", et.Write, true, 3, 1, 2},
		{"process", et.Process, false, 3, 1, 2},
		{"read from the checkpoint", et.Read, false, 3, 3, 0},
		{"read in place", et.Read, true, 3, 1, 0},
		{"commit", et.Commit, false, 5, 3, 0},
	} {
		deadlocks := func(r *et.Rig, times int) {
			if r.Input = "...w.."; c.noRollback {
				r.Step.Template.Retry.NoRollback = []string{fault.Deadlock.Name()}
			}
			r.On(c.point, 5, slices.Repeat([]et.Action{et.Fail(fault.Deadlock)}, times)...)
		}
		et.Test(t, c.name, func(t *testing.T, r *et.Rig) {
			deadlocks(r, 2)
			e := r.Run()
			r.Exact(e)
			et.Equal(t, "transactions", r.Calls(et.Begin), c.transactions)
			et.Equal(t, "claims", r.Calls(et.Claim), c.claims)
			et.Equal(t, "retries", e.Counts().Retries, c.retries)
		})
		et.Test(t, c.name+" beyond the limit", func(t *testing.T, r *et.Rig) {
			r.Step.Template.Park = true // which is not for what may pass by itself
			deadlocks(r, 3)
			et.Ended(t, r.Run(), job.Failed, "deadlock")
			et.Equal(t, "output", r.Output(), []int{0, 1, 2})
		})
	}
}

func TestARollbackMidChunkRejectsNoRecordTwice(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Size, r.Step.Template.Skip.Limit = ".w..", 4, 1
		r.On(et.Write, 3, nil, et.Fail(fault.Deadlock)) // once 0 is in and 1 is sifted out
		r.Exact(r.Run())
		et.Equal(t, "transactions", r.Calls(et.Begin), 3)
	})
}

func TestTheLastCommitIsRetriedToo(t *testing.T) {
	et.With(t, func(_ *testing.T, r *et.Rig) {
		r.Input = good(3)
		r.On(et.Commit, et.AnyRecord, nil, et.Fail(fault.Deadlock))
		r.Exact(r.Run())
	})
}

func TestARecordIsSkippedOnceItsRetriesAreSpent(t *testing.T) {
	for _, point := range []et.Point{et.Process, et.Write} {
		et.Test(t, string(point), func(t *testing.T, r *et.Rig) {
			r.Input, r.Step.Template.Skip.Include = good(3), []string{fault.Transient.Name()}
			r.Always(point, 1, et.Fail(fault.Deadlock))
			e := r.Run()
			et.Ended(t, e, job.Completed)
			et.Equal(t, "output", r.Output(), []int{0, 2})
			et.Equal(t, "retries", e.Counts().Retries, 2)
		})
	}
}

func TestNoListSkipsOrParksAFatalError(t *testing.T) {
	for _, point := range []et.Point{et.Read, et.Process, et.Write} {
		et.Test(t, string(point), func(t *testing.T, r *et.Rig) {
			r.Input, r.Step.Template.Skip.Include, r.Step.Template.Park = good(3), []string{"error", "fatal"}, true
			r.Always(point, 1, et.Fail(fault.Fatal))
			e := r.Run()
			et.Ended(t, e, job.Failed, "injected fatal")
			et.Equal(t, "counts", e.Counts(), chunk.Counts{})
		})
	}
}

func panics(context.Context) error { panic("boom") }

func TestAPanicFailsTheStepWithItsStack(t *testing.T) {
	for _, point := range []et.Point{et.MakeReader, et.Read, et.Process, et.Claim, et.Begin, et.Write, et.Commit, et.Close, et.Publish} {
		et.Test(t, string(point), func(t *testing.T, r *et.Rig) {
			r.Input, r.Step.Scaling = good(6), multithread.Scaling(2)
			if point == et.MakeReader {
				r.On(point, et.AnyRecord, nil, panics) // the first only gives the schema
			} else {
				r.Always(point, et.AnyRecord, panics)
			}
			et.Ended(t, r.Run(), job.Failed, "panic: boom", "skip_test.go")
			r.Exact(r.Run())
		})
	}
}

func TestAPanicOfOneRecordCanBeSkipped(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Skip.Include = good(3), []string{fault.Panic.Name()}
		r.Always(et.Process, 1, panics)
		et.Ended(t, r.Run(), job.Completed)
		et.Equal(t, "output", r.Output(), []int{0, 2})
		et.Equal(t, "rejects", r.Rejects(), []int{1})
	})
}

func TestAPanicInATransactionIsNeverSkipped(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Skip.Include = good(3), []string{fault.Panic.Name()}
		r.Always(et.Write, 1, panics)
		et.Ended(t, r.Run(), job.Failed, "panic: boom")
		et.Equal(t, "output", r.Output(), nil)
	})
}
