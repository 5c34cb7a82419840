//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testserver"
)

var (
	faultCount = flag.Int("faults", 30, "inject at least this many faults")
	seed       = flag.Uint64("seed", 1, "the seed of the faults, or 0 for a random one")
)

const (
	// faultsPerJob is how many a job gets, unless it ends sooner.
	faultsPerJob = 6
	// jobsAtOnce each have servers of their own.
	jobsAtOnce = 5
	chaosRows  = 12_000
)

// TestChaos runs the ledger job again and again, in turn in each mode and with
// each target, and injects faults at random moments. Whenever the master ends
// without completing, the same command is given again. The seed fixes the faults
// and the pauses between them, though not the instant at which each lands.
func TestChaos(t *testing.T) {
	t.Parallel()
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	t.Logf("seed %d", *seed)
	var mu sync.Mutex
	var jobs, total int
	tally := map[string]int{}
	next := func() (int, bool) {
		mu.Lock()
		defer mu.Unlock()
		if total >= *faultCount && jobs >= len(modes)*len(targets) || t.Failed() {
			return 0, false
		}
		jobs++
		return jobs - 1, true
	}
	var workers sync.WaitGroup
	for range jobsAtOnce {
		workers.Go(func() {
			for n, more := next(); more; n, more = next() {
				m, to := modes[n%len(modes)], targets[n%len(targets)]
				t.Run(fmt.Sprint(n, "/", m.name, "/", to), func(t *testing.T) {
					injected := newChaos(t, m, to, rand.New(rand.NewPCG(*seed, uint64(n)))).run()
					mu.Lock()
					defer mu.Unlock()
					for _, name := range injected {
						tally[name]++
						total++
					}
				})
			}
		})
	}
	workers.Wait()
	for _, name := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%4d  %s", tally[name], name)
	}
	t.Logf("%4d  faults in %d jobs", total, jobs)
}

// chaos is one job under faults.
type chaos struct {
	*world
	random *rand.Rand

	plugins           bool
	postgres          *testserver.Postgres
	toRedis, toTarget *proxy
	current           *process // the master
	slaves            []*process
	// excused is how many masters may yet end early for the last fault: the one
	// that it hit, and one that starts while servers and slaves recover.
	excused int
}

func newChaos(t *testing.T, m mode, to target, random *rand.Rand) *chaos {
	c := &chaos{world: bareWorld(t, m, to), random: random, plugins: random.IntN(3) == 0}
	if c.plugins {
		c.usePlugins()
	}
	if m.remote {
		c.toRedis = newProxy(t, "127.0.0.1", c.redis.Addr())
		c.env = append(c.env, "MILLRACE_REDIS=redis://"+c.toRedis.addr())
	}
	if to == toTable {
		// The log is flushed so seldom that a crash always forgets commits.
		c.postgres = testserver.NewPostgres(t, "wal_writer_delay=10s", "shared_buffers=32MB")
		url, err := c.postgres.NewDatabase(t.Context(), keylessTable, "alter table ledger add check (id < 900000)")
		c.check(err)
		direct := fmt.Sprint("127.0.0.1:", c.postgres.Port)
		c.toTarget = newProxy(t, "127.0.0.1", direct)
		c.database, c.env = url, append(c.env, "LEDGER_DB="+strings.Replace(url, direct, c.toTarget.addr(), 1))
		if random.IntN(2) == 0 {
			c.env = append(c.env, "MILLRACE_REPO="+url)
		}
	}

	c.generate(chaosRows)
	for i := range 12 {
		line := "900000,1,2026-01-02,1.00,usd,refused by the table"
		if to == toFile || i%2 == 0 {
			line = "900000,1,2026-01-02,twelve,usd,no number"
		}
		c.insert(2+random.IntN(chaosRows-1), line)
		c.counts.Read++
		c.counts.Skipped++
	}
	pace := "pace: 20ms"
	if m != sequential {
		pace = "pace: 80ms"
	}
	c.job(pace, "chunk: 50", "skip: {limit: 12, include: [parse, constraint]}")
	c.slaves = c.startSlaves()
	return c
}

// run returns the names of the faults that it injected.
func (c *chaos) run() (injected []string) {
	defer func() { c.t.Logf("plugins %t, faults %q", c.plugins, injected) }()
	c.current = c.world.run()
	for len(injected) < faultsPerJob {
		// Most faults wait until the job has recovered from the last, and some do not.
		if before := c.progress(); len(injected) == 0 || c.random.IntN(4) > 0 {
			eventually(c.t, "the job to go on", func() bool { return c.completed() || c.progress() != before })
		}
		time.Sleep(time.Duration(c.random.Int64N(int64(300 * time.Millisecond))))
		if c.completed() {
			break
		}
		possible := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !f.applies(c) })
		f := possible[c.random.IntN(len(possible))]
		c.excused = 2
		if f.inject(c) {
			injected = append(injected, f.name)
		}
	}
	eventually(c.t, "the job to complete", c.completed)

	c.verify(c.command("status", fmt.Sprint(c.current.summary().Execution)))
	if rejects := decode[[]reject](c.command("rejects", "1").expect(0)); len(rejects) != int(c.counts.Skipped) {
		c.t.Fatalf("%d rejects, want %d", len(rejects), c.counts.Skipped)
	}
	return injected
}

// completed gives the command again if the master has ended without completing.
func (c *chaos) completed() bool {
	if !c.current.hasEnded() {
		return false
	}
	switch code := c.current.wait(); {
	case code == 0 || code == 5 && c.current.summary().Status == "COMPLETED":
		return true
	case code == 2 || code == 4 || c.excused == 0:
		c.t.Fatalf("the master ended with exit code %d, which no fault explains", code)
	}
	c.excused--
	c.current = c.world.run()
	return false
}
