// Package step takes a step from its plan to its published output: it
// plans lanes, has a [Scaling] run them, and keeps the job's ledger true through
// failures, stops and reruns.
package step

import (
	"cmp"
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

// Overrider is a [Scaling] whose Split can void the earlier plan.
type Overrider interface {
	// Overrides is artifact.Mapping.Override, as the last Split has learnt it.
	Overrides() bool
}

// Step is a step whose lanes run chunks, or a batchlet. It implements [job.Step].
type Step struct {
	StepName string
	// Template holds what the job says of the step. Key, Schema, Round and Late
	// are filled in when it runs.
	Template    chunk.Step
	Scaling     Scaling
	Fingerprint job.Fingerprint
	// Inherits lists the keys of the job's data that the fingerprint's artifacts use.
	Inherits []string
	// Define, unless nil, gives the template's Definition when the step runs.
	Define func(context.Context) ([]byte, error)
	// Report, unless nil, is given what is set aside, whenever the step or a rerun
	// of it has completed. After a crash it may be called again. key is the step's.
	Report func(ctx context.Context, key string, backlog job.Backlog) error
	// Guarantee is that of the writer, or empty if that cannot be made before the step runs.
	Guarantee chunk.Guarantee
	// NeedsPartition means that the artifacts cannot be made without a
	// partition's values.
	NeedsPartition bool
	// Overwrite lets a rerun replace what the target holds.
	Overwrite bool
	// Partitioned means that the lanes' contexts and exit statuses stay their own.
	Partitioned bool
	// Replan has a restart ask the partitioner again.
	Replan bool
	// Master, unless nil, makes the master's listeners, analyzer and reducer, and
	// each lane makes hooks of its own. Otherwise the step and its lane share theirs.
	Master job.HookSource
}

// Name implements [job.Step].
func (c *Step) Name() string { return c.StepName }

// Admit implements [job.Step].
func (c *Step) Admit(ledger *job.Ledger) error {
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
	if state.First > 0 {
		return !state.Complete && len(ledger.Pass()) == 0
	}
	return state.Round == 0 && !state.Complete && !slices.ContainsFunc(ledger.Lanes(), func(l job.Lane) bool {
		return l.Unsettled || l.Counts.Read > 0 || l.Status == job.Parked || l.Status == job.Completed && l.Checkpoint.File.Path == ""
	})
}

// Run implements [job.Step].
func (c *Step) Run(ctx context.Context, ledger *job.Ledger) error {
	ledger.Describe(c.Scaling.Mode(), c.Guarantee)
	own, source := artifact.StepOf(ctx), c.Master
	if source == nil {
		source = func(ctx context.Context) (artifact.Hooks, error) {
			return c.Template.Artifacts.Hooks(ctx, executioncontext.Context{})
		}
	}
	// After a crash, the last checkpoint has later data than the last end of the step.
	if lanes := ledger.Pass(); len(lanes) == 1 && (lanes[0].Unsettled || lanes[0].Done()) && ledger.Round() == 0 {
		c.adopt(own, lanes[0])
	}
	return job.WithHooks(ctx, source, func(hooks artifact.Hooks) error {
		r := &run{c, ledger, hooks}
		if ledger.Round() > 0 { // a rerun is about records alone
			return r.reduce(ctx, artifact.Hooks{})
		}
		ledger.SetAnalyzer(func(event artifact.Event) error {
			if event.Moment == artifact.AnalyzeStatus && event.Steps[0].Status == string(job.Stopped) && ctx.Err() == nil {
				return nil // the partition is only suspended
			}
			return hooks.Tell(context.WithoutCancel(ctx), event)
		})
		return job.Surround(ctx, hooks, artifact.BeforeStep, artifact.AfterStep, own, func() error {
			defer own.Update(func(s *artifact.State) { s.Metrics = ledger.Metrics() })
			return r.reduce(ctx, hooks)
		})
	})
}

// adopt gives a step without partitions the data of its lane, and its exit status once it is done.
func (c *Step) adopt(own *artifact.Context, lane job.Lane) {
	if c.Partitioned {
		return
	}
	own.Update(func(s *artifact.State) {
		if s.Data = s.Data.Merge(lane.Checkpoint.Data); !lane.Unsettled {
			s.ExitStatus = cmp.Or(lane.Checkpoint.ExitStatus, s.ExitStatus)
		}
	})
}

// undivided reports whether the step is one slice, as a batchlet on a slave is.
func (c *Step) undivided() bool { return c.Master != nil && !c.Partitioned }

// run is one execution of a step.
type run struct {
	*Step
	ledger *job.Ledger
	hooks  artifact.Hooks
}

// reduce does the step's work between the calls of its reducer.
func (r *run) reduce(ctx context.Context, reducer artifact.Hooks) error {
	err := reducer.At(ctx, artifact.BeginPartitions)
	if err == nil {
		err = r.work(ctx)
	}
	if err == nil {
		err = reducer.At(ctx, artifact.BeforeCompletion)
	}
	if err == nil {
		err = r.publish(ctx)
	}
	ctx = context.WithoutCancel(ctx)
	var rollbackErr error
	if err != nil {
		rollbackErr = reducer.At(ctx, artifact.Rollback)
	}
	reducerErr := cmp.Or(rollbackErr, reducer.Tell(ctx, artifact.Event{Moment: artifact.AfterCompletion, Committed: err == nil}))
	if errors.Is(err, chunk.ErrStopped) {
		return cmp.Or(reducerErr, err)
	}
	return cmp.Or(err, reducerErr)
}

// work plans the lanes and runs them. After an error, none can write any more.
func (r *run) work(ctx context.Context) error {
	err := chunk.Persist(ctx, func() error { return r.plan(ctx) })
	if err == nil && !r.ledger.State().Complete {
		err = chunk.Persist(ctx, func() error { return r.verify(ctx) })
	}
	if err == nil && !r.ledger.State().Complete {
		// A batchlet that is stopped starts over, so a suspension waits for it.
		err = r.ledger.Suspendably(ctx, !r.Template.Batchlet, r.runLanes, func() error { return r.settle(ctx, r.ledger) })
	}
	if err == nil {
		return nil
	}
	if settleErr := r.settle(ctx, r.ledger); settleErr != nil && errors.Is(err, chunk.ErrStopped) {
		return settleErr
	}
	return err
}

func (r *run) publish(ctx context.Context) error {
	if ledger := r.ledger; !ledger.State().Complete {
		// A restart must find every lane done, for the output may replace the input.
		if err := ledger.Flush(ctx); err != nil {
			return err
		}
		if err := r.step(ledger).Publish(ctx, finished(ledger)); err != nil {
			return err
		}
		if err := ledger.Complete(ctx); err != nil {
			return err
		}
	}
	if r.Report != nil {
		if err := r.Report(ctx, r.ledger.State().Key, r.ledger.Backlog()); err != nil {
			return err
		}
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTime)
	defer cancel()
	if err := r.Discard(closing, r.ledger); err != nil {
		artifact.Logger(ctx).Warn("the step is complete, but has left work files or checkpoints behind", "cause", err)
		return nil
	}
	r.ledger.Clean()
	return nil
}

// Discard implements [job.Step].
func (c *Step) Discard(ctx context.Context, ledger *job.Ledger) error {
	if state := ledger.State(); state.Key == "" || state.Clean {
		return nil
	}
	return c.step(ledger).Forget(ctx, finished(ledger))
}

// step returns what the lanes of the ledger's round share.
func (c *Step) step(ledger *job.Ledger) *chunk.Step {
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
	for _, lane := range ledger.Pass() {
		all = append(all, chunk.Finished{Partition: lane.Partition, Checkpoint: lane.Checkpoint})
	}
	return all
}

func (r *run) runLanes(ctx context.Context) error {
	shared := func() *chunk.Step {
		step := r.step(r.ledger)
		step.JobState, step.State = artifact.JobOf(ctx).State(), artifact.StepOf(ctx).State()
		if step.Undivided = r.undivided(); r.Master == nil {
			step.Hooks = &r.hooks
		}
		return step
	}
	if lanes := r.ledger.Pass(); r.Guarantee == "" && len(lanes) > 0 && !r.Template.Batchlet {
		r.ledger.Describe(r.Scaling.Mode(), r.Template.Guarantee(ctx, lanes[0].Partition.Values))
	}
	var rest []job.Lane
	for _, lane := range r.ledger.Pass() {
		switch {
		case lane.Done():
		case lane.Replay == nil:
			rest = append(rest, lane)
		default:
			step := shared()
			step.Artifacts = replayArtifacts{step.Artifacts, r.ledger, lane.Replay.Lane}
			if err := (Single{Executor: Local(chunk.Inline{})}).Run(ctx, step, r.ledger, []job.Lane{lane}); err != nil {
				return err
			}
		}
	}
	if len(rest) == 0 {
		return nil
	}
	step := shared()
	var err error
	if r.Define != nil {
		if step.Definition, err = r.Define(ctx); err != nil {
			return err
		}
	}
	err = r.Scaling.Run(ctx, step, r.ledger, rest)
	if r.undivided() {
		r.adopt(artifact.StepOf(ctx), r.ledger.Pass()[0])
	}
	return err
}

const (
	// closingTime bounds what is done for a step even after it was stopped.
	closingTime = 15 * time.Second
	// settlers is how many lanes are settled at a time.
	settlers = 4
)

// settle fences the lanes that a lost slave or an earlier master may still be
// running, so that nothing is written once the step has ended.
func (c *Step) settle(ctx context.Context, ledger *job.Ledger) error {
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
