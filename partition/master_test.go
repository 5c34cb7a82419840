package partition_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/partition"
)

// slaves is a handler that runs slices in place, and loses some runs of partition1.
type slaves struct {
	window, lotSize int
	// losses is how many runs are lost, after doing the work if late.
	losses     int
	died, late bool
	// refusal fails the second lot.
	refusal error

	step      *chunk.Step
	lots      [][]int
	suspect   []bool // of each run of partition1
	mu        sync.Mutex
	out, peak int
}

func (s *slaves) Mode() string { return "slaves" }
func (s *slaves) Window() int  { return s.window }
func (s *slaves) LotSize() int { return max(s.lotSize, 1) }
func (s *slaves) Close()       {}

func (s *slaves) Open(_ context.Context, step *chunk.Step) (partition.Session, error) {
	s.step, s.lots = step, nil
	return s, nil
}

func (s *slaves) Dispatch(_ context.Context, lot []partition.Slice) (awaits []partition.Await, _ error) {
	if len(s.lots) == 1 && s.refusal != nil {
		return nil, s.refusal
	}
	var indexes []int
	for _, slice := range lot {
		if slice.Partition.Index == 1 {
			s.suspect = append(s.suspect, slice.Suspect)
		}
		lost := slice.Partition.Index == 1 && len(s.suspect) <= s.losses
		indexes, awaits = append(indexes, slice.Partition.Index), append(awaits, s.await(slice, lost))
	}
	s.lots = append(s.lots, indexes)
	s.count(len(lot))
	return awaits, nil
}

func (s *slaves) await(slice partition.Slice, lost bool) partition.Await {
	return func(ctx context.Context) (result chunk.Result, _ error) {
		defer s.count(-1)
		if slice.Journal.Log("a"); !lost || s.late {
			result = (&chunk.Lane{Step: s.step, Partition: slice.Partition, Executor: chunk.Inline{}, Journal: slice.Journal}).Run(ctx)
		}
		if lost {
			return chunk.Result{}, &chunk.LostError{Reason: "slave a fell silent", Died: s.died}
		}
		return result, nil
	}
}

func (s *slaves) count(slices int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out += slices
	s.peak = max(s.peak, s.out)
}

func good(records int) string { return strings.Repeat(".", records) }

func TestLots(t *testing.T) {
	for name, c := range map[string]struct {
		window, handlersLot, throttle, lot int
		lots                               [][]int
		peak                               int
	}{
		"the handler's":       {2, 2, 0, 0, [][]int{{0, 1}, {2, 3}, {4}}, 3},
		"the job's":           {1, 1, 0, 3, [][]int{{0, 1, 2}, {3, 4}}, 3},
		"cut to the limit":    {9, 1, 2, 3, [][]int{{0, 1}, {2, 3}, {4}}, 2},
		"filling the limit":   {9, 9, 3, 0, [][]int{{0, 1, 2}, {3}, {4}}, 3},
		"no slave has joined": {0, 1, 0, 0, [][]int{{0}, {1}, {2}, {3}, {4}}, 1},
	} {
		et.Test(t, name, func(t *testing.T, r *et.Rig) {
			s := &slaves{window: c.window, lotSize: c.handlersLot}
			master := r.Partition(5, s)
			r.Input, master.ThrottleLimit, master.LotSize = good(5), c.throttle, c.lot
			for n := range 5 {
				r.On(et.Process, n, et.Delay(time.Duration(n+1)*time.Second))
			}
			r.Exact(r.Run())
			et.Equal(t, "lots", s.lots, c.lots)
			et.Equal(t, "most slices out", s.peak, c.peak)
		})
	}
}

func TestALotThatCannotBeSentFailsTheStep(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		s := &slaves{window: 9, refusal: fault.Fatal.Errorf("the queue is full")}
		r.Input = good(3)
		r.Partition(3, s)
		et.Ended(t, r.Run(), job.Failed, "the queue is full")
		s.refusal = nil
		r.Exact(r.Run())
		et.Equal(t, "lots", s.lots, [][]int{{1}, {2}})
	})
}

func TestTheFirstFailureInInputOrderIsReportedAndThePlanIsKept(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		s := &slaves{window: 3}
		r.Target, r.Input = et.File, "...P.R.."
		r.Partition(4, s)
		r.On(et.Process, 0, et.Delay(time.Second))
		r.On(et.Process, 3, et.Delay(2*time.Second))
		et.Ended(t, r.Run(), job.Failed, "partition1: input:3", "2 partitions failed")
		et.Equal(t, "lots", s.lots, [][]int{{0}, {1}, {2}})

		r.Mend(3, 5)
		r.Partition(7, s)
		r.Exact(r.Run())
		et.Equal(t, "lots", s.lots, [][]int{{1}, {2}, {3}})
	})
}

func TestAStopStartsNoQueuedSliceAndHidesALaterFailure(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		s := &slaves{window: 2}
		r.Input = "....P......."
		r.Partition(3, s)
		r.On(et.Process, 0, et.Delay(time.Second).Then(r.Stop).Then(et.Delay(time.Second)))
		et.Ended(t, r.Run(), job.Stopped)
		et.Equal(t, "lots", s.lots, [][]int{{0}, {1}})
		et.Equal(t, "output", r.Output(), []int{0, 1, 2})
	})
}

func TestTheSkipLimitCoversAllPartitionsAndRestarts(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Skip.Limit = "r..w..p..r..", 3
		r.Partition(4, handler.Local{}).Park = true // which is no way round the limit
		for range 2 {
			e := r.Run()
			et.Ended(t, e, job.Failed, "skip-limit")
			et.Equal(t, "skipped", e.Counts().Skipped(), 3)
		}
		r.Step.Template.Skip.Limit = 4
		r.Exact(r.Run())
	})
}

func TestTheSkipLimitTripsBeforeALaterFailureInTheSameChunk(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Skip.Limit = "r..p.R", 1
		r.Partition(2, handler.Local{}).ThrottleLimit = 1
		et.Ended(t, r.Run(), job.Failed, "skip-limit", "input:3")
		et.Equal(t, "rejects", r.Rejects(), []int{0})
	})
}

func TestALostSliceIsSentAgainAndLogged(t *testing.T) {
	for name, c := range map[string]struct {
		slaves  *slaves
		suspect []bool
	}{
		"deaths below max-runs": {&slaves{losses: 2, died: true}, []bool{false, false, true}},
		"lost messages":         {&slaves{losses: 3}, []bool{false, false, false, false}},
		"a lost result":         {&slaves{losses: 1, died: true, late: true}, []bool{false, false}},
	} {
		for _, target := range et.Targets {
			et.Test(t, name+" "+string(target), func(t *testing.T, r *et.Rig) {
				s := &slaves{window: 2, losses: c.slaves.losses, died: c.slaves.died, late: c.slaves.late}
				r.Target, r.Input, r.Step.Template.Skip.Limit = target, "....w...", 1
				r.Partition(2, s)
				e := r.Run()
				r.Exact(e)
				et.Equal(t, "suspect", s.suspect, c.suspect)

				runs, err := r.Store.Runs(t.Context(), e.Instance, r.Step.Name())
				et.Must(t, err)
				var log string
				for _, run := range runs {
					log += fmt.Sprint(run.Partition, " ", run.Status, run.ReasonCode, ";")
				}
				et.Equal(t, "log", log, "partition0 COMPLETED;"+strings.Repeat("partition1 FAILEDlost;", s.losses)+"partition1 COMPLETED;")
			})
		}
	}
}

func TestMaxRunsFailsTheStepWithTrueCounts(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input = good(8)
		r.Partition(2, &slaves{window: 2, losses: 3, died: true, late: true})
		e := r.Run()
		et.Ended(t, e, job.Failed, "max-runs", "partition1: 3 slaves died", "slave a fell silent")
		et.Equal(t, "written", e.Counts().Written, int64(len(r.Output())))
		r.Exact(r.Run())
	})
}

func TestASliceIsParkedAndItsRestIsRerun(t *testing.T) {
	for name, c := range map[string]struct {
		losses int
		input  string
		parked int64
		output []int
	}{
		"max-runs":   {3, "............", 4, []int{0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7}},
		"bad record": {0, ".......P....", 1, []int{0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 7}},
	} {
		for _, target := range []et.Target{et.Table, et.File} {
			et.Test(t, name+" "+string(target), func(t *testing.T, r *et.Rig) {
				r.Target, r.Input = target, c.input
				r.Partition(3, &slaves{window: 1, losses: c.losses, died: true}).Park = true
				e := r.Run()
				et.Ended(t, e, job.Completed)
				et.Equal(t, "lanes", e.Steps[0].Lanes, job.LaneCounts{Total: 3, Completed: 2, Parked: 1})
				et.Equal(t, "counts", e.Counts(), chunk.Counts{Read: 12, Written: 12 - c.parked, Parked: c.parked, Commits: e.Counts().Commits})

				r.Mend(7)
				r.On(et.Read, 7, et.Fail(fault.Fatal))
				et.Equal(t, "parked again", r.Rerun().Counts().Parked > 0, true)
				e = r.Rerun()
				et.Equal(t, "counts", e.Counts(), chunk.Counts{Read: 12, Written: 12, Commits: e.Counts().Commits})
				et.Equal(t, "has parked work", e.HasParked(), false)
				et.Equal(t, "output", r.Output(), c.output)
				et.Equal(t, "left behind", r.Litter(), nil)
			})
		}
	}
}

func TestASliceThatFinishedBeforeItsLastSlaveDiedIsNotParked(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input = good(8)
		r.Partition(2, &slaves{window: 2, losses: 3, died: true, late: true}).Park = true
		e := r.Run()
		r.Exact(e)
		et.Equal(t, "has parked work", e.HasParked(), false)
	})
}

func TestAFailureOfTheWholeTargetParksNothing(t *testing.T) {
	for _, point := range []et.Point{et.Claim, et.Close} {
		et.Test(t, string(point), func(t *testing.T, r *et.Rig) {
			r.Input = good(4)
			r.Partition(1, handler.Local{}).Park = true
			if point == et.Claim {
				r.Always(point, et.AnyRecord, et.Fail(fault.Fatal))
			} else {
				r.On(point, et.AnyRecord, et.Fail(fault.Fatal))
			}
			et.Ended(t, r.Run(), job.Failed, "injected fatal")
			r.Exact(r.Run())
		})
	}
}
