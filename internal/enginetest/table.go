package enginetest

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// table is a database as its log of commits, of which a prefix is on disk.
type table struct {
	mu      sync.Mutex
	log     []commit
	durable int
	epochs  map[laneID]int64
	open    int // transactions
}

type laneID struct {
	step string
	lane int
}

type commit struct {
	laneID
	artifact.Commit
	rows []int
}

func (t *table) head(id laneID) artifact.Commit {
	for _, c := range slices.Backward(t.log) {
		if c.laneID == id {
			return c.Commit
		}
	}
	return artifact.Commit{}
}

// CrashTable is the action of a database that forgets, without a word, the
// commits that did not wait for the disk.
func (r *Rig) CrashTable(context.Context) error {
	defer locked(&r.table.mu)()
	r.table.log = r.table.log[:r.table.durable]
	return nil
}

type tableWriter struct {
	writer
	step string
}

func (w *tableWriter) Bind(ctx context.Context, setup artifact.Setup) (artifact.Traits, error) {
	w.step = setup.Step
	return w.writer.Bind(ctx, setup)
}

func (w *tableWriter) Claim(ctx context.Context, owner artifact.Owner) (artifact.Claim, error) {
	if err := w.rig.pass(ctx, Claim); err != nil {
		return artifact.Claim{}, err
	}
	t, id := &w.rig.table, laneID{w.step, owner.Lane}
	defer locked(&t.mu)()
	epoch, known := t.epochs[id]
	if epoch > owner.Epoch {
		return artifact.Claim{}, fault.Interrupted.Errorf("the lane has a later owner")
	}
	if t.epochs == nil {
		t.epochs = map[laneID]int64{}
	}
	t.epochs[id], t.durable = owner.Epoch, len(t.log)
	return artifact.Claim{New: !known, Checkpoint: t.head(id).Checkpoint}, nil
}

func (w *tableWriter) Begin(ctx context.Context, options artifact.TxOptions) (artifact.Tx, error) {
	if err := w.rig.pass(ctx, Begin); err != nil {
		return nil, err
	}
	defer locked(&w.rig.table.mu)()
	w.rig.table.open++
	return &tx{tableWriter: w, options: options}, nil
}

func (w *tableWriter) Evict(ctx context.Context, _ artifact.Owner) error {
	return w.rig.pass(ctx, Evict)
}

func (w *tableWriter) Publish(ctx context.Context) error { return w.rig.pass(ctx, Publish) }

func (w *tableWriter) Forget(ctx context.Context) error {
	if err := w.rig.pass(ctx, Forget); err != nil {
		return err
	}
	t := &w.rig.table
	defer locked(&t.mu)()
	maps.DeleteFunc(t.epochs, func(id laneID, _ int64) bool { return id.step == w.step })
	for i := range t.log {
		if t.log[i].step == w.step {
			t.log[i].Commit = artifact.Commit{}
		}
	}
	return nil
}

type tx struct {
	*tableWriter
	options artifact.TxOptions
	rows    []int
}

type optionsKey struct{}

// Impatient tells an action at [Write] whether its transaction is impatient.
func Impatient(ctx context.Context) bool {
	options, _ := ctx.Value(optionsKey{}).(artifact.TxOptions)
	return options.Impatient
}

func (x *tx) Write(ctx context.Context, batch record.Batch) error {
	numbers, err := x.accept(context.WithValue(ctx, optionsKey{}, x.options), batch)
	if err == nil {
		x.rows = append(x.rows, numbers...)
	}
	return err
}

func (x *tx) Commit(ctx context.Context, c artifact.Commit) error {
	defer x.end()
	if err := x.rig.pass(ctx, Commit, x.rows...); err != nil {
		return err
	}
	if !x.compareAndSet(c) {
		return fault.Interrupted.Errorf("the lane has moved")
	}
	return x.rig.pass(ctx, Committed, x.rows...)
}

func (x *tx) compareAndSet(c artifact.Commit) bool {
	t, id := &x.rig.table, laneID{x.step, x.options.Owner.Lane}
	defer locked(&t.mu)()
	if t.epochs[id] != x.options.Owner.Epoch || t.head(id).To != c.From {
		return false
	}
	if t.log = append(t.log, commit{id, c, x.rows}); c.Durable {
		t.durable = len(t.log)
	}
	return true
}

func (x *tx) Rollback(context.Context) error {
	x.end()
	return nil
}

func (x *tx) end() {
	defer locked(&x.rig.table.mu)()
	x.rig.table.open--
}
