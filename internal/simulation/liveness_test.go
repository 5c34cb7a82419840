package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/internal/transport"
)

// eachMode runs test on a quick step in calm weather, chunked and partitioned.
func eachMode(t *testing.T, test func(*testing.T, *world)) {
	for name, partitions := range map[string]int{"chunks": 0, "partitions": 3} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, newWorld(t, 1, plan{
					Partitions: partitions, PerLane: 20, Size: 4, MaxRuns: 3, Target: transactional, Independent: true, ChunkTime: 20 * time.Millisecond,
				}))
			})
		})
	}
}

// at calls do whenever a slave is about to process record n.
func (w *world) at(n int, do func(context.Context, *host)) *atomic.Int32 {
	var times atomic.Int32
	w.onProcess = func(ctx context.Context, on *host, numbers []int) {
		if slices.Contains(numbers, n) {
			times.Add(1)
			do(ctx, on)
		}
	}
	return &times
}

func TestLiveSlaveKeepsAnHourLongChunk(t *testing.T) {
	eachMode(t, func(t *testing.T, w *world) {
		runs := w.at(9, func(ctx context.Context, _ *host) {
			sleep(ctx, time.Second) // the chunks before it commit
			w.bus.setWeather(weather{Repeat: 5, Refuse: 3, Disown: 3})
			sleep(ctx, time.Hour)
			w.bus.setWeather(weather{})
		})
		w.join(1)
		w.join(1)
		w.complete()
		if runs.Load() != 1 {
			t.Errorf("the chunk ran %d times", runs.Load())
		}
	})
}

func TestWorkLeavesASilentSlaveWithin15Seconds(t *testing.T) {
	eachSeed(t, 400, func(t *testing.T, seed uint64) {
		d := newDice(seed, 2)
		p := randomPlan(d)
		p.ChunkTime = 20 * time.Millisecond
		w := newWorld(t, seed, p)
		victim, start := w.join(pick(d, 1, 4)), time.Now()
		w.join(2)
		time.AfterFunc(d.upTo(100*time.Millisecond), pick(d, victim.kill, func() { victim.freeze(time.Hour) }))
		w.complete()
		if took := time.Since(start); took > 15*time.Second {
			t.Errorf("%+v took %s", p, took)
		}
	})
}

func TestDrainingSlaveCostsNoLeaseAndNoRun(t *testing.T) {
	eachMode(t, func(t *testing.T, w *world) {
		w.MaxRuns = 1
		first, start := w.join(2), time.Now()
		w.at(9, func(context.Context, *host) {
			first.drain()
			w.join(2)
		})
		w.complete()
		if took := time.Since(start); took > 2*time.Second {
			t.Errorf("the step took %s", took)
		}
	})
}

func TestRecordThatKillsSlavesReachesMaxRuns(t *testing.T) {
	eachMode(t, func(t *testing.T, w *world) {
		deaths := w.at(1, func(_ context.Context, on *host) {
			on.kill()
			w.join(2)
		})
		w.join(2)
		counts, err := w.execute()
		if !chunk.MaxRunsReached.Has(err) || int(deaths.Load()) != w.MaxRuns {
			t.Errorf("after %d deaths the step ended with %v", deaths.Load(), err)
		}
		w.checkHalfDone(counts)
	})
}

func TestStepWaitsForItsFirstSlave(t *testing.T) {
	eachMode(t, func(_ *testing.T, w *world) {
		time.AfterFunc(10*time.Minute, func() { w.join(1) })
		w.complete()
	})
}

func TestStepWaitsForRedisAtItsStart(t *testing.T) {
	eachMode(t, func(_ *testing.T, w *world) {
		w.bus.outage(30 * time.Second)
		w.join(1)
		w.complete()
	})
}

func TestOutageGetsNoSlaveTakenForDead(t *testing.T) {
	eachMode(t, func(_ *testing.T, w *world) {
		w.MaxRuns = 1
		w.join(2)
		time.AfterFunc(30*time.Millisecond, func() { w.bus.outage(40 * time.Second) })
		w.complete()
	})
}

func TestMasterGivesUpOnRedisWithinAMinute(t *testing.T) {
	for name, after := range map[string]time.Duration{"at the start": 0, "midway": 30 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			eachMode(t, func(t *testing.T, w *world) {
				w.join(2)
				start := time.Now()
				time.AfterFunc(after, func() { w.bus.outage(time.Hour) })
				counts, err := w.execute()
				if took := time.Since(start); !transport.RedisDown.Has(err) || !strings.Contains(err.Error(), errNetwork.Error()) || took > time.Minute {
					t.Errorf("after %s the step ended with %v", took, err)
				}
				w.checkHalfDone(counts)
			})
		})
	}
}

func TestStopNeedsNoRedis(t *testing.T) {
	for name, after := range map[string]time.Duration{"at the start": 0, "midway": 30 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			eachMode(t, func(t *testing.T, w *world) {
				w.join(2)
				start := time.Now()
				time.AfterFunc(after, func() { w.bus.outage(time.Hour) })
				time.AfterFunc(time.Second, func() {
					w.mu.Lock()
					defer w.mu.Unlock()
					w.master.drain()
				})
				counts, err := w.execute()
				if took := time.Since(start); !errors.Is(err, chunk.ErrStopped) || took > 15*time.Second {
					t.Errorf("after %s the step ended with %v", took, err)
				}
				w.checkHalfDone(counts)
			})
		})
	}
}
