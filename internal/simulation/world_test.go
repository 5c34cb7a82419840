package simulation

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/step"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/handler"
	"github.com/millrace/millrace/internal/transport"
	"github.com/millrace/millrace/partition"
	"github.com/millrace/millrace/remotechunk"
)

type target string

const (
	transactional target = "transactional"
	file          target = "file"
	plain         target = "plain" // at least once
)

// plan describes a step, and the weather that it meets.
type plan struct {
	// Partitions is 0 for remote chunking.
	Partitions, PerLane          int
	Size, ThrottleLimit, MaxRuns int
	Raw, Independent, Stateful   bool
	Batchlet, Undivided          bool
	Target                       target
	ChunkTime                    time.Duration // at most
	Weather                      weather
}

// world is one step with all that is around it. It lives in a synctest bubble.
type world struct {
	plan
	t          *testing.T
	ctx        context.Context
	dice       *dice
	bus        *bus
	table      table
	path       string
	repository repository
	processes  sync.WaitGroup
	onProcess  func(ctx context.Context, on *host, numbers []int)
	hooks      func(on *host) []hook.Definition

	mu     sync.Mutex
	master *host
	gate   *job.Gate // the master's
	slaves []*host
}

func newWorld(t *testing.T, seed uint64, p plan) *world {
	log := slog.DiscardHandler
	if *onlySeed != 0 {
		log = slog.NewTextHandler(t.Output(), nil)
	}
	// A step that hangs runs into this deadline.
	ctx, cancel := context.WithTimeout(artifact.WithLogger(t.Context(), slog.New(log)), 2*time.Hour)
	w := &world{plan: p, t: t, ctx: ctx, dice: newDice(seed, 0), bus: newBus(newDice(seed, 1)), master: newHost(ctx)}
	_, w.gate = job.WithGate(ctx)
	w.table.rows, w.table.checkpoints = map[int][]int{}, map[checkpointKey]checkpoint{}
	w.bus.setWeather(p.Weather)
	if p.Target == file {
		w.path = filepath.Join(t.TempDir(), "out")
	}
	t.Cleanup(func() {
		cancel()
		w.processes.Wait()
	})
	return w
}

// join starts a slave.
func (w *world) join(slots int) *host {
	w.mu.Lock()
	defer w.mu.Unlock()
	name := fmt.Sprint("slave", len(w.slaves))
	h := newHost(artifact.WithLogger(w.ctx, artifact.Logger(w.ctx).With("on", name)))
	w.slaves = append(w.slaves, h)
	slave := &transport.Slave{
		Bus: link{w.bus, h}, Name: name, Slots: slots, Factory: artifacts{w, h},
		Services: []transport.Service{remotechunk.Service(), handler.Service()},
	}
	w.processes.Go(func() { slave.Run(h.life, h.stopping) })
	return h
}

// execute runs the step under a new master. If that is killed it returns at
// once, and the repository hears no more from it.
func (w *world) execute() (chunk.Counts, error) {
	h := newHost(w.ctx)
	w.mu.Lock()
	ctx, gate := job.WithGate(h.stopping)
	w.master, w.gate = h, gate
	w.mu.Unlock()
	ledger, err := job.OpenLedger(w.ctx, &w.repository, w.repository.depose(), "step")
	if err != nil {
		return chunk.Counts{}, err
	}
	ended := make(chan error, 1)
	w.processes.Go(func() {
		err := w.step(h).Run(artifact.WithStep(ctx, &artifact.Context{}), ledger)
		_ = ledger.Flush(h.life) // fails only for a master that was killed
		ended <- err
	})
	select {
	case err = <-ended:
	case <-h.life.Done():
	}
	if h.life.Err() != nil {
		err = context.Cause(h.life)
	}
	return ledger.Progress().Counts, err
}

func (w *world) dialer(master *host) transport.Dialer {
	return func(context.Context) (transport.MasterBus, error) { return link{w.bus, master}, nil }
}

func (w *world) step(master *host) *step.Step {
	own, dial := artifacts{w, master}, w.dialer(master)
	scaling := remotechunk.Scaling(dial, w.ThrottleLimit)
	if w.Partitions > 0 {
		scaling = &partition.Master{
			StepExecutionSplitter: partition.StepExecutionSplitter{Partitioner: partition.Auto(own), GridSize: w.Partitions},
			Handler:               handler.Redis{Dial: dial}, ThrottleLimit: w.ThrottleLimit,
		}
	}
	// With no skip to spare, one that is counted twice fails the step.
	_, rejects, _ := w.expected()
	skip := fault.Skip{Filter: fault.Filter{Include: []string{fault.Parse.Name()}}, Limit: int64(len(rejects))}
	s := &step.Step{StepName: "step", Scaling: scaling, Template: chunk.Step{Size: w.Size, MaxRuns: w.MaxRuns, Skip: skip, Batchlet: w.Batchlet, Artifacts: own}}
	if w.Partitions > 0 {
		s.Partitioned = !w.Undivided
		s.Master = func(ctx context.Context) (artifact.Hooks, error) { return own.Hooks(ctx, executioncontext.Context{}) }
	}
	return s
}

// expected returns the result of a plain loop over the records.
func (p plan) expected() (rows map[int][]int, rejects map[job.RejectID]string, counts chunk.Counts) {
	rows, rejects = map[int][]int{}, map[job.RejectID]string{}
	for n := range max(p.Partitions, 1) * p.PerLane {
		lane, record := n/p.PerLane, n%p.PerLane
		if counts.Read++; record%p.Size == 0 {
			counts.Commits++
		}
		switch {
		case refused(n):
			counts.ProcessSkips++
			rejects[job.RejectID{Lane: lane, Record: int64(record)}] = strconv.Itoa(n)
		case filtered(n):
			counts.Filtered++
		default:
			counts.Written++
			rows[lane] = append(rows[lane], n)
		}
	}
	return rows, rejects, counts
}

// checkResult holds a completed step against the plain loop.
func (w *world) checkResult(counts chunk.Counts) {
	w.t.Helper()
	rows, rejects, wantCounts := w.expected()
	got := w.table.snapshot()
	if w.Target == file {
		data, err := os.ReadFile(w.path)
		if err != nil || !slices.IsSorted(data) {
			w.t.Errorf("the file holds %v: %v", data, err)
		}
		for _, b := range data {
			got[int(b)/w.PerLane] = append(got[int(b)/w.PerLane], int(b))
		}
	}
	if w.Target == plain {
		for lane, rows := range got {
			got[lane] = slices.Compact(slices.Sorted(slices.Values(rows)))
		}
	}
	if !maps.EqualFunc(got, rows, slices.Equal) {
		w.t.Errorf("the target holds\n%v, want\n%v", got, rows)
	}
	// A lane's end is a commit of its own, unless its last chunk meets it.
	if ends := counts.Commits - wantCounts.Commits; ends > 0 && ends <= int64(max(w.Partitions, 1)) {
		wantCounts.Commits += ends
	}
	if counts != wantCounts {
		w.t.Errorf("the counts are %+v, want %+v", counts, wantCounts)
	}
	if got := w.repository.rejects; !maps.Equal(got, rejects) {
		w.t.Errorf("the rejects are %v, want %v", got, rejects)
	}
}

// complete runs the step once, and checks its result.
func (w *world) complete() {
	w.t.Helper()
	counts, err := w.execute()
	if err != nil {
		w.t.Fatal(err)
	}
	w.checkResult(counts)
}
