package chunk_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/multithread"
)

// eachTarget runs a test with each kind of writer.
func eachTarget(t *testing.T, test func(*testing.T, *et.Rig)) {
	for _, target := range et.Targets {
		et.Test(t, string(target), func(t *testing.T, r *et.Rig) {
			r.Target = target
			test(t, r)
		})
	}
}

func good(records int) string { return strings.Repeat(".", records) }

func TestARestartGoesOnAtTheChunkThatFailed(t *testing.T) {
	eachTarget(t, func(t *testing.T, r *et.Rig) {
		r.Input = good(30)
		r.On(et.Write, 7, et.Fail(fault.Fatal))
		e := r.Run()
		et.Ended(t, e, job.Failed, "write: injected fatal")
		et.Equal(t, "counts", e.Counts(), chunk.Counts{Read: 6, Written: 6, Commits: 2})
		et.Equal(t, "published", r.File("out.txt") != nil, false)

		r.Exact(r.Run())
		et.Equal(t, "chunks read again", r.Calls(et.Read), 8)
	})
}

func TestAKillWithALaterChunkDoneLeavesNoGapAndNoDuplicate(t *testing.T) {
	eachTarget(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Scaling = good(30), multithread.Scaling(8)
		r.On(et.Process, 12, et.Delay(1500*time.Millisecond).Then(r.Kill))
		e := r.Run()
		et.Equal(t, "chunks staged", r.Calls(et.Write), 9)
		et.Equal(t, "committed", e.Counts().Read, 12)

		r.Step.Scaling = multithread.Scaling(3)
		r.Exact(r.Run())
		et.Equal(t, "chunks read again", r.Calls(et.Read), 6)
	})
}

func TestEachRestartGoesOnWhereTheLastStopEnded(t *testing.T) {
	eachTarget(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Size = good(200), 50
		for _, at := range []int64{100, 150} {
			r.On(et.Write, int(at)-1, et.Action(r.Stop).Then(et.Delay(time.Millisecond)))
			e := r.Run()
			et.Ended(t, e, job.Stopped)
			et.Equal(t, "committed", e.Counts().Written, at)
		}
		r.Exact(r.Run())
		et.Equal(t, "chunks read", r.Calls(et.Read), 1)
	})
}

func TestAStopRollsBackAChunkThatOutlastsItsGrace(t *testing.T) {
	for _, point := range []et.Point{et.Process, et.Write} {
		t.Run(string(point), func(t *testing.T) {
			eachTarget(t, func(t *testing.T, r *et.Rig) {
				r.Input, r.Step.Template.Skip.Include = good(9), []string{fault.Any.Name()}
				r.Always(point, 4, et.Action(r.Stop).Then(func(ctx context.Context) error {
					<-ctx.Done()
					return errors.New("request aborted") // which the skip list matches
				}))
				start := time.Now()
				e := r.Run()
				et.Ended(t, e, job.Stopped)
				et.Equal(t, "took", time.Since(start), chunk.StopGrace)
				et.Equal(t, "counts", e.Counts(), chunk.Counts{Read: 3, Written: 3, Commits: 1})
				r.Exact(r.Run())
			})
		})
	}
}

func TestAStopIsNoFailureThoughAPassingFaultMeetsIt(t *testing.T) {
	for _, c := range []struct {
		point et.Point
		class fault.Class
	}{{et.Write, fault.Contention}, {et.Commit, fault.Deadlock}, {et.Committed, fault.Interrupted}, {et.Publish, fault.Interrupted}} {
		et.Test(t, string(c.point), func(t *testing.T, r *et.Rig) {
			r.Input = good(6)
			r.On(c.point, et.AnyRecord, et.Action(r.Stop).Then(et.Fail(c.class)))
			r.On(et.Claim, et.AnyRecord, nil, et.Fail(fault.Interrupted))
			e := r.Run()
			et.Ended(t, e, job.Stopped)
			et.Equal(t, "rows", int64(len(r.Output())), e.Counts().Written)
			r.Exact(r.Run())
		})
	}
}

func TestALaneRidesOutInterruptions(t *testing.T) {
	for name, set := range map[string]func(*et.Rig){
		"lost commit answer": func(r *et.Rig) { r.On(et.Committed, 6, et.Fail(fault.Interrupted)) },
		"lost last answer":   func(r *et.Rig) { r.On(et.Committed, et.AnyRecord, et.After(4, et.Fail(fault.Interrupted))...) },
		"forgotten commits":  func(r *et.Rig) { r.On(et.Commit, 9, r.CrashTable) },
		"forgotten at last":  func(r *et.Rig) { r.On(et.Committed, 9, r.CrashTable) },
		"lost reader":        func(r *et.Rig) { r.On(et.Read, 6, et.Fail(fault.Interrupted)) },
	} {
		et.Test(t, name, func(t *testing.T, r *et.Rig) {
			r.Input, r.Step.Template.Skip.Limit = ".r..w..p....", 3
			set(r)
			e := r.Run()
			r.Exact(e)
			et.Equal(t, "claims", r.Calls(et.Claim), 2)
			et.Equal(t, "retries", e.Counts().Retries, 0)
		})
	}
}

func TestALaneGivesUpOnlyWhereItGetsNoFurther(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Size = good(20), 1
		for n := range 19 {
			r.On(et.Write, n, et.Fail(fault.Interrupted))
		}
		r.Always(et.Write, 19, et.Fail(fault.Interrupted))
		e := r.Run()
		et.Ended(t, e, job.Failed, "gave up after 13 attempts")
		et.Equal(t, "committed", e.Counts().Written, 19)
	})
}

func TestContentionFallsBackToStagingInTurn(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Scaling, r.Step.Template.Retry.Limit = good(18), multithread.Scaling(4), 0
		for _, n := range []int{4, 16} { // a later chunk holds their locks
			r.Always(et.Write, n, func(ctx context.Context) error {
				if et.Impatient(ctx) {
					return fault.Contention.Errorf("lock timeout")
				}
				return nil
			})
		}
		e := r.Run()
		r.Exact(e)
		et.Equal(t, "claims", r.Calls(et.Claim), 2)
		et.Equal(t, "retries", e.Counts().Retries, 0)
	})
}

func TestAnErrorAheadOfTurnIsNotFinal(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Scaling = good(6), multithread.Scaling(2)
		r.On(et.Process, 0, et.Delay(time.Second))
		r.Always(et.Write, 4, func(context.Context) error {
			if len(r.Output()) == 0 {
				return et.Bad.Errorf("its parent row is missing")
			}
			return nil
		})
		r.Exact(r.Run())
		et.Equal(t, "writes", r.Calls(et.Write), 3)
	})
}

func TestAPlainWriterSeesTheSameKeysAgain(t *testing.T) {
	for _, mended := range []int{1, 4} {
		et.Test(t, fmt.Sprint("record", mended), func(t *testing.T, r *et.Rig) {
			r.Target, r.Locates, r.Input = et.Plain, true, good(mended)+"W.."
			et.Ended(t, r.Run(), job.Failed, "worse")
			et.Equal(t, "written beyond the checkpoint", len(r.Output()), mended)
			r.Mend(mended)
			r.Exact(r.Run())
		})
	}
}

func TestAStatefulWriterGoesOnFromItsCheckpointedState(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Target, r.Traits.Stateful, r.Locates = et.Plain, true, true
		r.Input, r.Step.Scaling = ".f..W....", multithread.Scaling(4)
		et.Ended(t, r.Run(), job.Failed, "input:4")
		r.Mend(4)
		e := r.Run()
		r.Exact(e)
		_, lanes, err := r.Store.Step(t.Context(), e.Instance, r.Step.Name())
		et.Must(t, err)
		et.Equal(t, "state", lanes[0].Checkpoint.Writer.String(), "{written=8}")
	})
}

func TestOnlyTheReadersOwnEOFEndsTheInput(t *testing.T) {
	for name, set := range map[string]func(*et.Rig){
		"wrapped": func(r *et.Rig) {
			r.On(et.Read, 4, func(context.Context) error { return fmt.Errorf("fetch: %w", io.EOF) })
		},
		"of the decoder": func(r *et.Rig) { // the first readers give the schema and cut
			r.On(et.MakeReader, et.AnyRecord, et.After(2, func(context.Context) error { return io.EOF })...)
		},
	} {
		et.Test(t, name, func(t *testing.T, r *et.Rig) {
			r.Input, r.Raw = good(9), true
			set(r)
			et.Ended(t, r.Run(), job.Failed, "EOF")
			r.Exact(r.Run())
		})
	}
}

func TestACloseErrorFailsTheStepAndPublishesNothing(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Target, r.Input = et.File, good(4)
		r.On(et.Close, et.AnyRecord, et.Fail(fault.Any))
		et.Ended(t, r.Run(), job.Failed, "close: ")
		et.Equal(t, "published", r.File("out.txt") != nil, false)
	})
}

func TestACheckpointOfANewerFormatIsRefused(t *testing.T) {
	want := chunk.Checkpoint{Counts: chunk.Counts{Read: 1<<53 + 1}, Done: true}
	data, err := want.Encode()
	et.Must(t, err)
	got, err := chunk.DecodeCheckpoint(data)
	et.Must(t, err)
	et.Equal(t, "checkpoint", got, want)

	data[0]++
	_, err = chunk.DecodeCheckpoint(data)
	et.Equal(t, "refused", fault.Fatal.Has(err), true)
}
