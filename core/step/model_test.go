package step_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/multithread"
)

var seeds = flag.Uint64("seeds", defaultSeeds(), "how many random jobs to compare with the model")

// defaultSeeds allows for the race detector, which slows SQLite twentyfold.
func defaultSeeds() uint64 {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 6
	}
	return 200
}

// A random job meets random faults under a new scaling in each execution. It
// must fail at the records where the model does, which are then mended, and end
// with the model's result.
func TestNeitherScalingNorFaultsChangeTheResult(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		et.Test(t, fmt.Sprint("seed", seed), func(t *testing.T, r *et.Rig) {
			d := dice{rand.New(rand.NewPCG(seed, 0))}
			layout := d.job(r)
			for {
				d.scale(r, layout)
				d.faults(r)
				e := r.Run()
				t.Logf("%q to %s, %s, chunks of %d: %+v", r.Input, r.Target, r.Step.Scaling.Mode(), r.Step.Template.Size, e.Outcome)
				switch {
				case e.Status == job.Completed:
					r.Exact(e)
					return
				case e.Status == job.Failed && e.ReasonCode != et.Killed:
					r.Mend(checkFailure(t, r, e, layout))
				}
			}
		})
	}
}

var place = regexp.MustCompile(`input:(\d+)`)

// checkFailure returns the record at which e failed.
func checkFailure(t *testing.T, r *et.Rig, e job.Execution, l layout) int {
	et.Ended(t, e, job.Failed, "input:")
	at, _ := strconv.Atoi(place.FindStringSubmatch(e.ReasonText)[1])
	model, counts := r.Model(), e.Counts()
	et.Equal(t, "read", counts.Read, counts.Written+counts.Filtered+counts.Skipped()+counts.Parked)
	et.Equal(t, "stored rejects", int64(len(r.Rejects())), counts.Skipped()+counts.Parked)
	if r.Target == et.Plain {
		// Its writes cannot be taken back, so the engine does not search a failing chunk.
		et.Equal(t, "the model fails too", model.FailsAt >= 0, true)
		return model.FailsAt
	}
	if l.atOnce > 1 && r.Step.Template.Skip.Limit != fault.Unlimited {
		// Lanes that run side by side race for the last skip.
		et.Equal(t, "the model fails too", model.FailsAt >= 0, true)
		et.Equal(t, "within the limit", counts.Skipped() <= r.Step.Template.Skip.Limit, true)
		return at
	}
	et.Equal(t, "failed at", at, model.FailsAt)
	if output := r.Output(); r.Target == et.Table {
		et.Equal(t, "rows", int64(len(output)), counts.Written)
		if l.partitions == 0 {
			et.Equal(t, "output so far", output, model.Output[:min(len(output), len(model.Output))])
		}
	}
	return at
}

// layout is how many partitions a job has, if any, and how many of them run at once.
type layout struct{ partitions, atOnce int }

type dice struct{ *rand.Rand }

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

// job makes up what stays the same over all executions.
func (d dice) job(r *et.Rig) layout {
	letters := pick(d, "........f", "........frpbw", "..............frrppbwwRPW", ".frpbwRPW")
	for range d.IntN(25) {
		r.Input += string(pick(d, []byte(letters)...))
	}
	r.Target = pick(d, et.Table, et.Table, et.File, et.File, et.Plain)
	r.Raw, r.Locates, r.Traits.Independent = d.IntN(2) == 0, d.IntN(2) == 0, d.IntN(4) > 0
	if d.IntN(3) == 0 {
		r.Listen()
	}
	if every := int64(1 + d.IntN(5)); d.IntN(4) == 0 {
		var reads atomic.Int64
		r.Hooks = append(r.Hooks, hook.CheckpointAlgorithm{Ready: func(context.Context) (bool, error) { return reads.Add(1)%every == 0, nil }})
	}
	step := &r.Step.Template
	step.Park, step.Skip.Limit, step.Retry.Limit = d.IntN(4) == 0, pick[int64](d, fault.Unlimited, 0, 2, 5), 10
	step.Retry.NoRollback = pick(d, nil, []string{"transient"})
	if r.Target == et.Plain && step.Skip.Limit != fault.Unlimited {
		return pick(d, layout{}, layout{3, 1})
	}
	return pick(d, layout{}, layout{}, layout{}, layout{3, 1}, layout{3, 2}, layout{5, 5})
}

func (d dice) scale(r *et.Rig, l layout) {
	r.Step.Template.Size = d.IntN(8)
	switch {
	case l.partitions > 0:
		r.Partition(l.partitions, handler.Local{}).ThrottleLimit = l.atOnce
	case d.IntN(3) == 0:
		r.Step.Scaling = et.Sequential
	default:
		r.Step.Scaling = multithread.Scaling(2 + d.IntN(7))
	}
}

// faults sets some that the engine must ride out, and perhaps one that ends the execution.
func (d dice) faults(r *et.Rig) {
	record := func() int { return d.IntN(len(r.Input) + 1) }
	for range d.IntN(8) {
		r.On(pick(d, et.Process, et.Write), record(), et.Delay(time.Duration(d.IntN(700))*time.Millisecond))
	}
	for range d.IntN(3) {
		r.On(pick(d, et.Read, et.Process, et.Write, et.Commit), record(), et.Fail(fault.Transient))
		r.On(pick(d, et.Read, et.Process, et.Write, et.Commit, et.Committed), record(), et.Fail(fault.Interrupted))
		r.On(et.Commit, record(), r.CrashTable)
	}
	point := pick(d, et.Claim, et.Begin, et.Committed, et.Close, et.Publish)
	r.On(point, et.AnyRecord, et.After(d.IntN(8), et.Fail(fault.Interrupted))...)
	if d.IntN(4) == 0 {
		r.On(et.Write, record(), et.Fail(fault.Contention))
	}
	if d.IntN(3) == 0 {
		r.On(pick(d, et.Read, et.Process, et.Write, et.Commit), record(), r.Suspend(2*time.Second, nil))
	}
	if endings := []et.Action{r.Stop, r.Kill, et.Action(r.CrashTable).Then(r.Kill)}; d.IntN(3) > 0 {
		r.On(et.Anywhere, et.AnyRecord, et.After(d.IntN(50), pick(d, endings...))...)
	}
}
