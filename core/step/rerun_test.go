package step_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
)

// mendRejects makes the stored rejects of the given records good.
func mendRejects(t *testing.T, r *et.Rig, records ...int) {
	t.Helper()
	numbers := r.Rejects()
	for i, p := range r.Backlog() {
		if slices.Contains(records, numbers[i]) {
			mend := job.Mend{Key: p.Key, RejectID: job.RejectID{Lane: p.Lane, Record: p.Record}, Raw: fmt.Append(nil, ".", numbers[i])}
			et.Must(t, r.Store.Mend(t.Context(), []job.Mend{mend}))
		}
	}
}

func tallies(t *testing.T, e job.Execution, want chunk.Counts) {
	t.Helper()
	et.Ended(t, e, job.Completed)
	want.Commits = e.Counts().Commits
	et.Equal(t, "counts", e.Counts(), want)
}

func TestRerunsWriteEachMendedRecordOnce(t *testing.T) {
	for _, target := range []et.Target{et.Table, et.File} {
		for _, partitions := range []int{0, 3} {
			et.Test(t, fmt.Sprint(target, partitions), func(t *testing.T, r *et.Rig) {
				r.Target, r.Input, r.Step.Template.Park = target, ".r.wfP.p.", true
				if partitions > 0 {
					r.Partition(partitions, handler.Local{})
				}
				first := r.Run()
				r.Exact(first)

				r.Step.Template.Skip.Limit, r.Step.Template.Park = 0, false // neither binds a rerun
				tallies(t, r.Rerun(), first.Counts())
				et.Equal(t, "rejects", r.Rejects(), []int{1, 3, 5, 7})

				mendRejects(t, r, 3, 7)
				tallies(t, r.Rerun(), chunk.Counts{Read: 9, Written: 6, Filtered: 1, ReadSkips: 1, Parked: 1})
				et.Equal(t, "rejects", r.Rejects(), []int{1, 5})

				mendRejects(t, r, 1, 5)
				tallies(t, r.Rerun(), chunk.Counts{Read: 9, Written: 8, Filtered: 1})
				et.Equal(t, "output", r.Output(), []int{0, 2, 6, 8, 3, 7, 1, 5})
				et.Equal(t, "rejects", r.Rejects(), nil)
				et.Equal(t, "left behind", r.Litter(), nil)
				if target == et.File {
					et.Equal(t, "second rerun's file", r.File("out.rerun2.txt"), []int{3, 7})
				}
			})
		}
	}
}

func TestAKillAtAnyPointOfARerunLosesNothing(t *testing.T) {
	t.Parallel()
	for _, target := range []et.Target{et.Table, et.File} {
		et.Sweep(t, string(target), func(t *testing.T, r *et.Rig, strike func(et.Action)) {
			r.Target, r.Input = target, "wrp.w"
			r.Run()
			mendRejects(t, r, 0, 2, 4)
			strike(r.Kill)
			tallies(t, et.Finish(r.Rerun), chunk.Counts{Read: 5, Written: 4, ReadSkips: 1})
			et.Equal(t, "output", r.Output(), []int{3, 0, 2, 4})
			et.Equal(t, "rejects", r.Rejects(), []int{1})
			et.Equal(t, "left behind", r.Litter(), nil)
		})
	}
}

func TestAStoppedRerunCountsAndListsWhatStillWaits(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Size = "wwwww", 2
		r.Run()
		mendRejects(t, r, 0, 2, 3)
		r.On(et.Commit, 0, et.Action(r.Stop).Then(et.Delay(1)))
		e := r.Rerun()
		et.Ended(t, e, job.Stopped)
		et.Equal(t, "counts", e.Counts(), chunk.Counts{Read: 5, Written: 1, WriteSkips: 1, Parked: 3, Commits: 4})
		et.Equal(t, "rejects", r.Rejects(), []int{1, 2, 3, 4})

		mendRejects(t, r, 4)
		tallies(t, r.Rerun(), chunk.Counts{Read: 5, Written: 4, WriteSkips: 1})
	})
}
