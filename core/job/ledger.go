package job

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/executioncontext"
)

// Ledger is a step's record while it runs. Changes gather in memory, and one
// write takes all that are waiting, so many lanes share each wait for the
// disk. It is safe for concurrent use.
type Ledger struct {
	repository Steps
	instance   int64
	round      int

	mu      sync.Mutex
	step    StepExecution
	state   StepState
	lanes   []*lane
	sum     tally
	pending Changes
	dirty   map[int]*lane
	// made counts changes, and written is its value at the last write.
	made, written int64

	// clock is the step's. open is the gate's as the lanes began, and resting
	// means that the step waits there.
	clock   *clock
	open    atomic.Pointer[context.Context]
	resting atomic.Bool

	attendant attendant

	analyzing sync.Mutex
	analyzer  func(artifact.Event) error

	writing sync.Mutex
	failure error // of a write; it ends the ledger
}

// lane is a Lane with what matters only during one execution.
type lane struct {
	Lane
	part   float64
	news   *recap.Recap // unless nil, it is later than the checkpoint's
	epochs int64
	runs   int
	holder *Journal // the only one that may record
}

// tally sums the lanes, so that progress costs the same for any number of them.
type tally struct {
	Progress
	skips int64
}

func (t *tally) add(l *lane, sign int) {
	if t.skips += int64(sign) * l.Skips; sign > 0 {
		t.Counts = t.Counts.Plus(l.Counts)
	} else {
		t.Counts = t.Counts.Minus(l.Counts)
	}
	t.Lanes.Total += sign
	part := 1.0
	switch l.Status {
	case Completed:
		t.Lanes.Completed += sign
	case Parked:
		t.Lanes.Parked += sign
	default:
		part = l.part
	}
	t.Part += float64(sign) * part
}

// OpenLedger reads the record of a step. Only the ledger of a running
// execution can be changed.
func OpenLedger(ctx context.Context, repository Steps, e Execution, name string) (*Ledger, error) {
	state, lanes, err := repository.Step(ctx, e.Instance, name)
	if err != nil {
		return nil, fmt.Errorf("read the record of step %s: %w", name, err)
	}
	l := &Ledger{repository: repository, instance: e.Instance, round: e.Round, step: StepExecution{Name: name, Execution: e.ID}}
	l.attendant.ledger, l.clock = l, newClock(context.Background(), 0, nil)
	l.load(state, lanes)
	return l, nil
}

func (l *Ledger) load(state StepState, lanes []Lane) {
	l.state, l.lanes, l.sum, l.dirty = state, make([]*lane, len(lanes)), tally{}, map[int]*lane{}
	for i := range lanes {
		l.lanes[i] = &lane{Lane: lanes[i]}
		l.sum.add(l.lanes[i], 1)
	}
}

// Round returns the execution's, which may be beyond that of [Ledger.State].
func (l *Ledger) Round() int { return l.round }

// State returns the step's last round.
func (l *Ledger) State() StepState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

// Lanes returns the lanes of the last round, in order.
func (l *Ledger) Lanes() []Lane {
	l.mu.Lock()
	defer l.mu.Unlock()
	lanes := make([]Lane, len(l.lanes))
	for i, lane := range l.lanes {
		lanes[i] = lane.Lane
	}
	return lanes
}

// Pass returns the lanes of the current pass, which are all unless the job loops.
func (l *Ledger) Pass() []Lane { return l.Lanes()[l.State().First:] }

// NeedsRound reports whether the execution is a rerun that has yet to plan the
// work that this step has left.
func (l *Ledger) NeedsRound() bool {
	state, p := l.State(), l.Progress()
	return state.Complete && state.Round < l.round && p.Counts.Skipped()+p.Counts.Parked+int64(p.Lanes.Parked) > 0
}

func (l *Ledger) record() StepExecution {
	l.mu.Lock()
	defer l.mu.Unlock()
	record := l.step
	record.Progress = l.progress()
	return record
}

// Metrics covers this execution of the step so far.
func (l *Ledger) Metrics() artifact.Metrics { return l.record().Metrics() }

// Reset forgets all that the step has done, so that it runs afresh.
func (l *Ledger) Reset() {
	l.change(func() {
		l.pending.Drop, l.step.Before = l.state.Key, chunk.Counts{}
		l.load(StepState{}, nil)
	})
}

// loop opens another pass of a complete step.
func (l *Ledger) loop() {
	l.change(func() { l.state.Complete, l.state.Clean, l.state.First = false, false, len(l.lanes) })
}

// SetAnalyzer says whom [Ledger.Analyze] calls. It is set before any lane runs.
func (l *Ledger) SetAnalyzer(analyzer func(artifact.Event) error) { l.analyzer = analyzer }

// Analyze passes news of a partition to the step's analyzer, one call at a time.
func (l *Ledger) Analyze(event artifact.Event) error {
	if l.analyzer == nil {
		return nil
	}
	l.analyzing.Lock()
	defer l.analyzing.Unlock()
	return l.analyzer(event)
}

// disown makes all later writes fail, as those of a deposed master do.
func (l *Ledger) disown() {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.failure = ErrNotOwner
}

// broken reports whether nothing more can be recorded.
func (l *Ledger) broken() bool {
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.failure != nil
}

// Progress covers all rounds. Records that wait for this one count as parked.
func (l *Ledger) Progress() Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.progress()
}

func (l *Ledger) progress() Progress {
	p := l.sum.Progress
	p.Part = min(max(p.Part/float64(max(p.Lanes.Total, 1)), 0), 1)
	if waiting := l.state.Waiting - p.Counts.Read; waiting > 0 && !l.state.Complete {
		p.Counts = p.Counts.Plus(chunk.Counts{Read: waiting, Parked: waiting})
	}
	p.Counts = p.Counts.Plus(l.state.Base)
	return p
}

// Recap is what the lanes of all rounds have raised, in input order. It takes a
// pass over the lanes.
func (l *Ledger) Recap() recap.Recap {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := l.state.Recap
	for _, lane := range l.lanes {
		all = all.Plus(*cmp.Or(lane.news, &lane.Checkpoint.Recap)).Plus(lane.Checkpoint.Aside)
	}
	return all
}

// Describe notes, for people, how the step runs.
func (l *Ledger) Describe(mode string, guarantee chunk.Guarantee) {
	l.change(func() { l.step.Mode, l.step.Guarantee = mode, guarantee })
}

// Plan durably starts a round with the given lanes. A plan of the same round is
// deleted, but for its lanes before state.First.
func (l *Ledger) Plan(ctx context.Context, state StepState, lanes []Lane) error {
	lanes = append(l.Lanes()[:state.First], lanes...)
	l.change(func() {
		if state.Round == l.state.Round && state.First == 0 {
			l.pending.Drop = cmp.Or(l.state.Key, l.pending.Drop)
		}
		state.Name = l.step.Name
		l.load(state, nil)
		for i := range lanes {
			added := &lane{Lane: lanes[i]}
			if i >= state.First {
				added.Partition.Index, added.Status, l.dirty[i] = i, Starting, added
			}
			l.lanes = append(l.lanes, added)
			l.sum.add(added, 1)
		}
	})
	return l.Flush(ctx)
}

// Relocate durably gives each lane of the pass new partition values.
func (l *Ledger) Relocate(ctx context.Context, values []executioncontext.Context) error {
	l.change(func() {
		for i, lane := range l.lanes[l.state.First:] {
			if !lane.Partition.Values.Equal(values[i]) {
				l.edit(lane, func() { lane.Partition.Values = values[i] })
			}
		}
	})
	return l.Flush(ctx)
}

// Complete durably records that the round's output is published.
func (l *Ledger) Complete(ctx context.Context) error {
	l.change(func() { l.state.Complete = true })
	return l.Flush(ctx)
}

// Clean notes that the round has left nothing behind.
func (l *Ledger) Clean() { l.change(func() { l.state.Clean = true }) }

// Replayed returns up to limit rejects of the previous round, starting at from.
func (l *Ledger) Replayed(ctx context.Context, from RejectID, limit int) ([]Reject, error) {
	return l.repository.Rejects(ctx, l.State().Previous, from, limit)
}

func (l *Ledger) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	l.made++
}

// edit changes a lane, within change.
func (l *Ledger) edit(lane *lane, apply func()) {
	l.sum.add(lane, -1)
	apply()
	l.sum.add(lane, 1)
	l.dirty[lane.Partition.Index] = lane
}

// writeTimeout bounds one write, with its repeats.
const writeTimeout = time.Minute

// Flush makes all changes so far durable. The write serves every lane, so the
// end of ctx does not cut it short. Once it has failed it always fails.
func (l *Ledger) Flush(ctx context.Context) error {
	l.mu.Lock()
	needed := l.made
	l.mu.Unlock()

	l.writing.Lock()
	defer l.writing.Unlock()
	if l.failure != nil || l.written >= needed {
		return l.failure
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	changes := l.take()
	if err := chunk.Persist(ctx, func() error { return l.repository.Apply(ctx, changes.Step.Execution, changes) }); err != nil {
		l.failure = repositoryError(err)
	}
	return l.failure
}

func (l *Ledger) take() Changes {
	l.mu.Lock()
	defer l.mu.Unlock()
	changes := l.pending
	changes.Instance, changes.State, changes.Step = l.instance, l.state, l.step
	changes.Step.Progress = l.progress()
	for _, index := range slices.Sorted(maps.Keys(l.dirty)) {
		changes.Lanes = append(changes.Lanes, l.dirty[index].Lane)
	}
	l.pending, l.dirty, l.written = Changes{}, map[int]*lane{}, l.made
	return changes
}
