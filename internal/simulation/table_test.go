package simulation

import (
	"context"
	"maps"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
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
	return artifact.Traits{Independent: w.Target == tableAhead}, nil
}

// call is a round trip to the database.
func (w *txWriter) call(effect func(*table) error) error {
	if err := w.host.spend(w.dice.upTo(w.ChunkTime / 4)); err != nil {
		return err
	}
	w.table.mu.Lock()
	defer w.table.mu.Unlock()
	return effect(&w.table)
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
