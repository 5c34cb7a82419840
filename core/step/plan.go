package step

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/executioncontext"
)

// plan leaves the ledger with the lanes of the execution's round.
func (r *run) plan(ctx context.Context) error {
	ledger := r.ledger
	if untouched(ledger) {
		return r.replan(ctx)
	}
	state := ledger.State()
	if err := r.checkInherited(ctx, state); err != nil && !state.Complete {
		return err
	}
	switch {
	case ledger.NeedsRound():
		return r.planRerun(ctx, ledger)
	case r.Replan && state.Round == 0 && !state.Complete:
		return r.replan(ctx)
	case state.Round > 0 || !slices.ContainsFunc(ledger.Pass(), func(l job.Lane) bool { return !l.Done() && l.Replay == nil }):
		return nil
	}
	// After a crash, only the target knows which partitions are done.
	if r.Partitioned {
		if err := r.settle(ctx, ledger); err != nil {
			return err
		}
	}
	values, err := r.relocate(ctx, ledger.Pass())
	if values == nil || err != nil {
		return err
	}
	return ledger.Relocate(ctx, values)
}

// replan asks the partitioner. With [Step.Replan], the number of partitions stands
// and each keeps its checkpoint, unless the partitioner overrides the plan.
func (r *run) replan(ctx context.Context) error {
	partitions, err := r.Scaling.Split(ctx)
	if err != nil {
		return err
	}
	earlier := r.ledger.Pass()
	if !r.Replan || len(earlier) == 0 || earlier[0].Replay != nil || r.ledger.State().Fingerprint.Partitioning != r.Fingerprint.Partitioning {
		return r.planFirst(ctx, r.ledger, partitions)
	}
	if overrider, ok := r.Scaling.(Overrider); ok && overrider.Overrides() {
		if err := r.dropPlan(ctx); err != nil {
			return err
		}
		return r.planFirst(ctx, r.ledger, partitions)
	}
	kept, values := make([]chunk.Partition, len(earlier)), make([]executioncontext.Context, len(earlier))
	for i, lane := range earlier {
		if kept[i] = lane.Partition; i < len(partitions) {
			kept[i].Values = partitions[i].Values
		}
		values[i] = kept[i].Values
	}
	if untouched(r.ledger) { // the schema and the target may yet change
		return r.planFirst(ctx, r.ledger, kept)
	}
	return r.ledger.Relocate(ctx, values)
}

// dropPlan forgets all partitions, once the reducer has cleaned up after them.
func (r *run) dropPlan(ctx context.Context) error {
	if err := r.settle(ctx, r.ledger); err != nil {
		return err
	}
	if err := r.hooks.At(ctx, artifact.Rollback); err != nil {
		return err
	}
	if err := r.Discard(ctx, r.ledger); err != nil {
		return err
	}
	r.ledger.Reset()
	return nil
}

// planFirst plans lanes that have committed nothing. Each keeps the persistent
// data of the lane of its name that it replaces.
func (c *Step) planFirst(ctx context.Context, ledger *job.Ledger, partitions []chunk.Partition) (err error) {
	lanes, earlier := make([]job.Lane, len(partitions)), ledger.Pass()
	for i, partition := range partitions {
		if lanes[i].Partition = partition; i < len(earlier) && earlier[i].Partition.Name == partition.Name {
			lanes[i].Checkpoint.Data = earlier[i].Checkpoint.Data
		}
	}
	if len(lanes) == 0 && !c.NeedsPartition && !c.Template.Batchlet {
		// An empty input still gives an output, as it does without partitions.
		lanes = []job.Lane{{Replay: &job.Replay{}}}
	}
	state := job.StepState{Key: chunk.NewKey(), Fingerprint: c.Fingerprint, Inherited: c.inherited(ctx)}
	// A partition may be too empty to have columns.
	for i := 0; i < len(lanes) && len(state.Schema) == 0 && !c.Template.Batchlet; i++ {
		if state.Schema, err = c.Template.ReadSchema(ctx, lanes[i].Partition.Values); err != nil {
			return err
		}
	}
	if len(state.Schema) == 0 && !c.Template.Batchlet {
		lanes = nil
	}
	if earlier := ledger.State(); earlier.First > 0 {
		if state.Key, state.First = earlier.Key, earlier.First; len(lanes) == 0 {
			state.Schema = earlier.Schema // for a rerun of the earlier passes' rejects
		}
		return ledger.Plan(ctx, state, lanes)
	}
	// The plan that is replaced may name a target that is wrong, or gone.
	tidying, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := c.Discard(tidying, ledger); err != nil {
		artifact.Logger(ctx).Debug("an earlier attempt has left something behind", "cause", err)
	} else if c.sameInput(ledger, lanes) && state.Inherited.Equal(ledger.State().Inherited) {
		// A plain writer may have had the first chunks, and must see the same keys again.
		state.Key = ledger.State().Key
	}
	return ledger.Plan(ctx, state, lanes)
}

// sameInput reports whether lanes number the records as the ledger's plan does.
func (c *Step) sameInput(ledger *job.Ledger, lanes []job.Lane) bool {
	state := ledger.State()
	return state.Key != "" && state.Fingerprint.Reader == c.Fingerprint.Reader &&
		slices.EqualFunc(ledger.Lanes(), lanes, func(a, b job.Lane) bool { return a.Partition.Values.Equal(b.Partition.Values) })
}

// planRerun gives a lane to the rejects of each lane, and one to the rest of
// each parked partition.
func (c *Step) planRerun(ctx context.Context, ledger *job.Ledger) error {
	before, previous := ledger.State(), ledger.Lanes()
	if before.Round == 0 && ledger.Progress().Lanes.Parked > 0 {
		values, err := c.relocate(ctx, previous[before.First:])
		if err != nil {
			return err
		}
		for i := range values {
			previous[before.First+i].Partition.Values = values[i]
		}
	}
	var lanes []job.Lane
	for i, lane := range previous {
		if done := lane.Checkpoint.Counts; done.Skipped()+done.Parked > 0 {
			lanes = append(lanes, job.Lane{Partition: lane.Partition, Replay: &job.Replay{Lane: i}})
		}
		if lane.Status == job.Parked {
			lanes = append(lanes, job.Lane{Partition: lane.Partition, Checkpoint: chunk.Checkpoint{Reader: lane.Checkpoint.Reader}})
		}
	}
	base := ledger.Progress().Counts
	waiting := base.Skipped() + base.Parked
	base.Read -= waiting
	base.ReadSkips, base.ProcessSkips, base.WriteSkips, base.Parked = 0, 0, 0, 0
	return ledger.Plan(ctx, job.StepState{
		Key: chunk.NewKey(), Round: ledger.Round(), Fingerprint: c.Fingerprint, Schema: before.Schema,
		Previous: before.Key, Base: base, Waiting: waiting, Recap: ledger.Recap(),
	}, lanes)
}

func (c *Step) relocate(ctx context.Context, lanes []job.Lane) ([]executioncontext.Context, error) {
	plan := make([]artifact.Planned, len(lanes))
	for i, lane := range lanes {
		plan[i] = artifact.Planned{Values: lane.Partition.Values, Position: lane.Checkpoint.Reader, Done: lane.Status == job.Completed || lane.Checkpoint.Done}
	}
	values, err := c.Scaling.Relocate(ctx, plan)
	if err != nil {
		return nil, fmt.Errorf("find the partitions again: %w", err)
	}
	if values != nil && len(values) != len(plan) {
		return nil, fault.Fatal.Errorf("the partitioner found %d of its %d partitions again", len(values), len(plan))
	}
	return values, nil
}

// verify has the readers check the input of the lanes that are yet to run.
func (r *run) verify(ctx context.Context) error {
	var waiting []executioncontext.Context
	for _, lane := range r.ledger.Pass() {
		if !lane.Done() && lane.Replay == nil && !r.Template.Batchlet {
			waiting = append(waiting, lane.Partition.Values)
		}
	}
	perReader := max(len(waiting), 1)
	if r.NeedsPartition {
		perReader = 1
	}
	for partitions := range slices.Chunk(waiting, perReader) {
		if err := r.Template.Verify(ctx, partitions); errors.Is(err, errors.ErrUnsupported) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}
