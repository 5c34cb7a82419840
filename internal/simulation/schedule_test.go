package simulation

import (
	"context"
	"errors"
	"flag"
	"maps"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
)

var (
	onlySeed  = flag.Uint64("seed", 0, "run this seed alone, with its log")
	schedules = flag.Uint64("schedules", 0, "run so many seeds of each test")
)

// eachSeed runs test in a bubble for count seeds, or fewer under -race and -short.
func eachSeed(t *testing.T, count uint64, test func(t *testing.T, seed uint64)) {
	t.Parallel()
	info, _ := debug.ReadBuildInfo()
	first := uint64(1)
	switch {
	case *onlySeed != 0:
		first, count = *onlySeed, 1
	case *schedules != 0:
		count = *schedules
	case testing.Short() || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}):
		count /= 10
	}
	for seed := first; seed < first+count; seed++ {
		if !t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, seed) }) }) {
			t.Fatalf("to repeat: go test ./internal/simulation -run %s -seed %d -count 100", t.Name(), seed)
		}
	}
}

// randomPlan returns a step in calm weather.
func randomPlan(d *dice) plan {
	p := plan{
		PerLane: pick(d, 1, 20, 40), Size: pick(d, 3, 5, 8), ThrottleLimit: pick(d, 0, 0, 1, 4), MaxRuns: 1000,
		Raw: d.roll(50), Independent: d.roll(50), Target: pick(d, transactional, transactional, transactional, transactional, plain),
		ChunkTime: pick(d, 20*time.Millisecond, time.Second, 3*time.Second),
	}
	if d.roll(50) {
		p.Partitions, p.PerLane = pick(d, 1, 3, 5), pick(d, 1, 8, 16)
	}
	if d.roll(5) { // few, as files wait for a real disk
		p.Target = file
	}
	return p
}

// Whatever happens, a step ends with the result of a plain loop. One that is
// stopped or reaches max-runs on the way tells the truth, and can be restarted.
func TestSchedules(t *testing.T) {
	eachSeed(t, 2000, func(t *testing.T, seed uint64) {
		d := newDice(seed, 2)
		p, rate := randomPlan(d), func() int { return pick(d, 0, 0, 2, 10) }
		p.MaxRuns, p.Weather = pick(d, 1, 2, 1000, 1000), weather{rate(), rate(), rate(), rate(), rate()}
		t.Logf("%+v", p)
		w := newWorld(t, seed, p)
		for range pick(d, 1, 2, 3) {
			w.join(pick(d, 1, 2, 4))
		}
		storm, calm := context.WithCancel(w.ctx)
		defer calm()
		w.processes.Go(func() { w.rage(storm, d) })
		for {
			counts, err := w.execute()
			switch {
			case err == nil:
				calm()
				w.outwaitStragglers()
				w.checkResult(counts)
				return
			case errors.Is(err, errKilled):
			case errors.Is(err, chunk.ErrStopped), chunk.MaxRunsReached.Has(err) && p.MaxRuns < 1000:
				w.checkHalfDone(counts)
			default:
				t.Fatal(err)
			}
		}
	})
}

const maxFreeze = 20 * time.Second

// rage brings some mishaps, and then lets the weather clear. There is always a slave to come.
func (w *world) rage(ctx context.Context, d *dice) {
	defer w.bus.setWeather(weather{})
	for range d.below(12) {
		if !sleep(ctx, d.upTo(pick(d, w.ChunkTime, 2*w.ChunkTime, 10*time.Second))) {
			return
		}
		w.mu.Lock()
		master, gate, slave := w.master, w.gate, pick(d, w.slaves[max(len(w.slaves)-3, 0):]...)
		w.mu.Unlock()
		replace := func() { w.join(pick(d, 1, 2, 4)) }
		mishaps := map[string]func(){
			"slave dies":       func() { slave.kill(); replace() },
			"slave drains":     func() { slave.drain(); replace() },
			"slave freezes":    func() { slave.freeze(d.upTo(maxFreeze)) },
			"slave joins":      replace,
			"master dies":      master.kill,
			"master stops":     master.drain,
			"master freezes":   func() { master.freeze(d.upTo(maxFreeze)) },
			"job is suspended": func() { w.suspend(ctx, master, gate, d.upTo(maxFreeze)) },
			"Redis flushes":    w.bus.flush,
			"Redis is down":    func() { w.bus.outage(d.upTo(3 * time.Second)) },
		}
		name := pick(d, append(slices.Sorted(maps.Keys(mishaps)), "slave dies", "slave freezes", "slave freezes")...)
		artifact.Logger(ctx).Info(name)
		mishaps[name]()
	}
	sleep(ctx, time.Minute)
}

// suspend holds the step at its gate. Once it rests there, the table gets no more.
func (w *world) suspend(ctx context.Context, master *host, gate *job.Gate, d time.Duration) {
	defer gate.Open()
	for !gate.Close() {
		w.mu.Lock()
		replaced := w.gate != gate
		w.mu.Unlock()
		if replaced || !sleep(ctx, 250*time.Millisecond) {
			return
		}
	}
	before := w.table.snapshot()
	if sleep(ctx, d) && master.stopping.Err() == nil && w.Target == transactional && !maps.EqualFunc(before, w.table.snapshot(), slices.Equal) {
		w.t.Errorf("the table held %v when the step was suspended, and now %v", before, w.table.snapshot())
	}
}

// outwaitStragglers gives frozen hosts and late frames the time to do harm.
func (w *world) outwaitStragglers() {
	w.mu.Lock()
	wait := w.ChunkTime
	for _, slave := range w.slaves {
		wait = max(wait, slave.frozenFor()+w.ChunkTime)
	}
	w.mu.Unlock()
	time.Sleep(wait + time.Second)
}

// checkHalfDone checks a step that has ended early: the table holds what the
// counts say, and gets no more.
func (w *world) checkHalfDone(counts chunk.Counts) {
	w.t.Helper()
	w.outwaitStragglers()
	if counts.Read != counts.Written+counts.Filtered+counts.Skipped() {
		w.t.Fatalf("the counts are %+v", counts)
	}
	if w.Target != transactional {
		return
	}
	want, _, _ := w.expected()
	var written int64
	for lane, rows := range w.table.snapshot() {
		if written += int64(len(rows)); !slices.Equal(rows, want[lane][:min(len(rows), len(want[lane]))]) {
			w.t.Fatalf("lane %d holds %v, want a prefix of %v", lane, rows, want[lane])
		}
	}
	if written != counts.Written {
		w.t.Fatalf("the table holds %d records, and the counts are %+v", written, counts)
	}
}
