package simulation

import (
	"context"
	"maps"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// table is a target with no key, which ends no sessions: only its
// compare-and-set keeps a record from being written twice.
type table struct {
	mu          sync.Mutex
	rows        map[int][]int // by lane
	checkpoints map[checkpointKey]checkpoint
}

type checkpointKey struct {
	step string
	lane int
}

type checkpoint struct {
	epoch, position int64
	data            []byte
}

func (t *table) snapshot() map[int][]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.rows)
}

type txWriter struct {
	artifacts
	step string
}

func (w *txWriter) Bind(_ context.Context, setup artifact.Setup) (artifact.Traits, error) {
	w.step = setup.Step
	return artifact.Traits{Independent: w.Independent}, nil
}

// call is a round trip to the database.
func (a artifacts) call(effect func(*table) error) error {
	if err := a.host.spend(a.dice.upTo(a.ChunkTime / 4)); err != nil {
		return err
	}
	a.table.mu.Lock()
	defer a.table.mu.Unlock()
	return effect(&a.table)
}

func (w *txWriter) Claim(_ context.Context, owner artifact.Owner) (claim artifact.Claim, err error) {
	err = w.call(func(t *table) error {
		key := checkpointKey{w.step, owner.Lane}
		row, known := t.checkpoints[key]
		if row.epoch > owner.Epoch {
			return fault.Interrupted.Errorf("the lane has another owner")
		}
		row.epoch = owner.Epoch
		t.checkpoints[key], claim = row, artifact.Claim{New: !known, Checkpoint: row.data}
		return nil
	})
	return claim, err
}

func (w *txWriter) Begin(_ context.Context, options artifact.TxOptions) (artifact.Tx, error) {
	return &tx{txWriter: w, owner: options.Owner}, nil
}

func (*txWriter) Evict(context.Context, artifact.Owner) error { return nil }
func (*txWriter) Publish(context.Context) error               { return nil }

func (w *txWriter) Forget(context.Context) error {
	return w.call(func(t *table) error {
		maps.DeleteFunc(t.checkpoints, func(key checkpointKey, _ checkpoint) bool { return key.step == w.step })
		return nil
	})
}

type tx struct {
	*txWriter
	owner  artifact.Owner
	staged []int
}

func (x *tx) Write(_ context.Context, batch record.Batch) error {
	x.staged = append(x.staged, numbersOf(batch)...)
	return x.host.spend(0)
}

func (x *tx) Commit(_ context.Context, commit artifact.Commit) error {
	return x.call(func(t *table) error {
		key := checkpointKey{x.step, x.owner.Lane}
		row := t.checkpoints[key]
		if row.epoch != x.owner.Epoch || row.position != commit.From {
			return fault.Interrupted.Errorf("the lane has moved on")
		}
		t.checkpoints[key] = checkpoint{row.epoch, commit.To, commit.Checkpoint}
		if len(x.staged) > 0 {
			t.rows[key.lane] = append(t.rows[key.lane], x.staged...)
		}
		if x.dice.roll(x.Weather.Disown) {
			return fault.Interrupted.Errorf("the answer to a commit was lost")
		}
		return nil
	})
}

func (*tx) Rollback(context.Context) error { return nil }

// plainWriter appends to the table with no transaction.
type plainWriter struct{ artifacts }

func (w plainWriter) Bind(context.Context, artifact.Setup) (artifact.Traits, error) {
	return artifact.Traits{Independent: w.Independent, Stateful: w.Stateful}, nil
}

func (plainWriter) Open(context.Context, executioncontext.Context) error { return nil }

func (plainWriter) State(context.Context) (executioncontext.Context, error) {
	return executioncontext.Context{}, nil
}

func (w plainWriter) Write(_ context.Context, batch record.Batch, _ []string) error {
	return w.call(func(t *table) error {
		for _, n := range numbersOf(batch) {
			t.rows[n/w.PerLane] = append(t.rows[n/w.PerLane], n)
		}
		return nil
	})
}
