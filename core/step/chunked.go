// Package step takes a chunk step from its plan to its published output: it
// plans lanes, has a [Scaling] run them, and keeps the job's ledger true through
// failures, stops and reruns.
package step

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/executioncontext"
)

// Scaling is how a step is divided into lanes, and where they run.
type Scaling interface {
	// Mode names it for people.
	Mode() string
	// Split returns the lanes' partitions in output order.
	Split(ctx context.Context) ([]chunk.Partition, error)
	// Relocate is artifact.Relocator, or returns nil if nothing can have moved.
	Relocate(ctx context.Context, plan []artifact.Planned) ([]executioncontext.Context, error)
	// Run runs the lanes, records their ends in the ledger, and returns the
	// error of the first that is not done.
	Run(ctx context.Context, step *chunk.Step, ledger *job.Ledger, lanes []job.Lane) error
}

// Chunked is a step that reads, processes and writes. It implements [job.Step].
type Chunked struct {
	StepName string
	// Template holds what the job says of the step. Key, Schema, Round and Late
	// are filled in when it runs.
	Template    chunk.Step
	Scaling     Scaling
	Fingerprint job.Fingerprint
	// Guarantee is that of the writer, or empty if not known beforehand.
	Guarantee chunk.Guarantee
	// NeedsPartition means that the artifacts cannot be made without a
	// partition's values.
	NeedsPartition bool
	// Overwrite lets a rerun replace what the target holds.
	Overwrite bool
}

// Name implements [job.Step].
func (c *Chunked) Name() string { return c.StepName }

// Admit implements [job.Step].
func (c *Chunked) Admit(ledger *job.Ledger) error {
	state := ledger.State()
	if state.Complete && !ledger.NeedsRound() || untouched(ledger) {
		return nil
	}
	var changed string
	switch was := state.Fingerprint; {
	case was.Reader != c.Fingerprint.Reader:
		changed = "reader"
	case was.Partitioning != c.Fingerprint.Partitioning:
		changed = "partitioning"
	case was.Writer != c.Fingerprint.Writer && !state.Complete:
		changed = "writer"
	default:
		return nil
	}
	return fmt.Errorf("its %s has changed since the step began; restore it to go on, or start over with `master run --new` "+
		"(records that are committed to a table stay there)", changed)
}

// untouched reports whether the step is known to have committed nothing, so
// that it may be planned afresh.
func untouched(ledger *job.Ledger) bool {
	state := ledger.State()
	return state.Round == 0 && !state.Complete && !slices.ContainsFunc(ledger.Lanes(), func(l job.Lane) bool {
		return l.Unsettled || l.Counts.Read > 0 || l.Status == job.Parked
	})
}

// Run implements [job.Step].
func (c *Chunked) Run(ctx context.Context, ledger *job.Ledger) error {
	ledger.Describe(c.Scaling.Mode(), c.Guarantee)
	if err := chunk.Persist(ctx, func() error { return c.plan(ctx, ledger) }); err != nil {
		return errors.Join(err, c.settle(ctx, ledger))
	}
	if !ledger.State().Complete {
		if err := c.runLanes(ctx, ledger); err != nil {
			if settleErr := c.settle(ctx, ledger); settleErr != nil && errors.Is(err, chunk.ErrStopped) {
				return settleErr
			}
			return err
		}
		// A restart must find every lane done, for the output may replace the input.
		if err := ledger.Flush(ctx); err != nil {
			return err
		}
		if err := c.step(ledger).Publish(ctx, finished(ledger)); err != nil {
			return err
		}
		if err := ledger.Complete(ctx); err != nil {
			return err
		}
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTime)
	defer cancel()
	if err := c.Discard(closing, ledger); err != nil {
		artifact.Logger(ctx).Warn("the step is complete, but has left work files or checkpoints behind", "cause", err)
		return nil
	}
	ledger.Clean()
	return nil
}

// Discard implements [job.Step].
func (c *Chunked) Discard(ctx context.Context, ledger *job.Ledger) error {
	if state := ledger.State(); state.Key == "" || state.Clean {
		return nil
	}
	return c.step(ledger).Forget(ctx, finished(ledger))
}

// step returns what the lanes of the ledger's round share.
func (c *Chunked) step(ledger *job.Ledger) *chunk.Step {
	step, state := c.Template, ledger.State()
	step.Key, step.Schema, step.Round = state.Key, state.Schema, state.Round
	if state.Round > 0 {
		// A record that fails again must not keep the others from running.
		step.Skip.Limit, step.Park, step.Late = fault.Unlimited, true, !c.Overwrite
	}
	return &step
}

func finished(ledger *job.Ledger) []chunk.Finished {
	var all []chunk.Finished
	for _, lane := range ledger.Lanes() {
		all = append(all, chunk.Finished{Partition: lane.Partition, Checkpoint: lane.Checkpoint})
	}
	return all
}

func (c *Chunked) runLanes(ctx context.Context, ledger *job.Ledger) error {
	var rest []job.Lane
	for _, lane := range ledger.Lanes() {
		switch {
		case lane.Done():
		case lane.Replay == nil:
			rest = append(rest, lane)
		default:
			step := c.step(ledger)
			step.Artifacts = replayArtifacts{step.Artifacts, ledger, lane.Replay.Lane}
			if err := (Single{Executor: Local(chunk.Inline{})}).Run(ctx, step, ledger, []job.Lane{lane}); err != nil {
				return err
			}
		}
	}
	if len(rest) == 0 {
		return nil
	}
	return c.Scaling.Run(ctx, c.step(ledger), ledger, rest)
}

const (
	// closingTime bounds what is done for a step even after it was stopped.
	closingTime = 15 * time.Second
	// settlers is how many lanes are settled at a time.
	settlers = 4
)

// settle fences the lanes that a lost slave or an earlier master may still be
// running, so that nothing is written once the step has ended.
func (c *Chunked) settle(ctx context.Context, ledger *job.Ledger) error {
	if errors.Is(context.Cause(ctx), job.ErrNotOwner) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTime)
	defer cancel()
	step := c.step(ledger)
	var group errgroup.Group
	group.SetLimit(settlers)
	for _, lane := range ledger.Lanes() {
		if !lane.Unsettled {
			continue
		}
		group.Go(func() error {
			journal := ledger.Open(lane.Partition.Index, step.Skip.Limit)
			result := (&chunk.Lane{Step: step, Partition: lane.Partition, Journal: journal}).Settle(ctx)
			journal.Settle(result, lane)
			return result.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("make sure that nothing more is written: %w", err)
	}
	return nil
}
