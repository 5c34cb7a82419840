package chunk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/internal/telemetry"
)

const (
	// StopGrace is how long chunks in flight may take to commit after a stop.
	// Those that need longer are rolled back.
	StopGrace = 5 * time.Second
	// closingTime bounds the work that must be done even for a cancelled lane.
	closingTime = 15 * time.Second
	// fenceRepeats rides out a broken connection, and does not hold up a stop.
	fenceRepeats = 3
)

// recovery paces the new starts of a lane that is interrupted again and again
// at one checkpoint. It outlasts the restart of a database: some 20 seconds.
var recovery = fault.Retry{Limit: 12, Backoff: 50 * time.Millisecond, MaxBackoff: 4 * time.Second}

// Lane runs one partition, or a plain step, from its checkpoint to its end.
type Lane struct {
	Step      *Step
	Partition Partition
	Executor  Executor
	Journal   Journal

	at      Checkpoint // the last one known to be durable or in the target
	claimed bool       // some epoch has got as far as its checkpoint
	inDoubt bool       // the target may hold, or yet get, more than at says
	inTurn  bool       // staging ahead has been given up

	hooks     *attendants
	rollbacks int64
}

// Result is how a lane's run ended. Its caller records it.
type Result struct {
	Checkpoint Checkpoint `msgpack:"checkpoint"`
	// Settled means that Checkpoint is the truth, and that nothing of this run
	// can change the target any more. Without it, Checkpoint means nothing.
	Settled bool            `msgpack:"settled"`
	Stopped bool            `msgpack:"stopped,omitempty"`
	Failure *fault.Portable `msgpack:"failure,omitempty"`
	// Rollbacks counts the chunks that failed in their turn.
	Rollbacks int64 `msgpack:"rollbacks,omitempty"`
}

// Err returns nil if the lane completed, and [ErrStopped] if it stopped.
func (r Result) Err() error {
	if r.Failure == nil && r.Stopped {
		return ErrStopped
	}
	return r.Failure.Err()
}

// Run runs the lane. When ctx ends with the cause [ErrStopped], it reads no
// more and gives the chunks in flight [StopGrace]; any other cause ends it at once.
func (l *Lane) Run(ctx context.Context) Result {
	if l.isPartition() {
		ctx = l.ownContexts(ctx)
	}
	ctx, end := telemetry.Begin(ctx, telemetry.Work{Kind: telemetry.Lane, Name: l.Partition.Name})
	var aside recap.Sheet
	err := l.work(aside.Attach(ctx))
	if err != nil && ctx.Err() != nil && (fault.Interrupted.Has(err) || errors.Is(err, ErrStopped)) {
		err = context.Cause(ctx)
	}
	if l.inDoubt {
		closing, cancel := WithGrace(ctx, closingTime)
		defer cancel()
		if fenceErr := l.fence(closing); fenceErr != nil && errors.Is(err, ErrStopped) {
			err = fmt.Errorf("make sure that nothing more is written: %w", fenceErr)
		}
	}
	end(err)
	if l.at.remember(ctx); len(aside.Notes()) > 0 || !l.at.Done {
		l.at.Aside = recap.Of(aside.Notes())
	}
	result := Result{Checkpoint: l.at, Settled: l.claimed && !l.inDoubt, Stopped: errors.Is(err, ErrStopped), Rollbacks: l.rollbacks}
	if !result.Stopped {
		result.Failure = fault.Export(err)
	}
	return result
}

// work runs the lane's batchlet or chunks while its hooks are open.
func (l *Lane) work(stop context.Context) (err error) {
	ctx, cancel := WithGrace(stop, StopGrace)
	defer cancel()
	var endHooks func() error
	if l.hooks, endHooks, err = l.Step.attend(ctx, l.Partition); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, endHooks()) }()
	if l.Step.Batchlet {
		return l.runBatchlet(stop)
	}
	return l.persist(stop, ctx)
}

// Settle fences whoever ran the lane before, and learns where it stands.
func (l *Lane) Settle(ctx context.Context) Result {
	err := l.fence(ctx)
	return Result{Checkpoint: l.at, Settled: err == nil, Failure: fault.Export(err)}
}

// fence runs an epoch of no chunks.
func (l *Lane) fence(ctx context.Context) error {
	return repeat(ctx, fenceRepeats, func() error { return l.runEpoch(ctx, nil) })
}

// WithGrace returns a context that outlives an orderly stop of ctx by grace.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	graced, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), ErrStopped) {
			select {
			case <-time.After(grace):
			case <-graced.Done():
			}
		}
		cancel(context.Cause(ctx))
	})
	return graced, func() {
		forget()
		cancel(nil)
	}
}

// persist runs epochs until one reaches the end or fails for good.
func (l *Lane) persist(stop, ctx context.Context) error {
	var interruptions, retries int
	for stop.Err() == nil {
		before := l.at.Counts.Read
		err := l.runEpoch(ctx, stop)
		if err == nil {
			return nil
		}
		if l.at.Counts.Read > before {
			interruptions, retries = 0, 0
		}
		policy, repeats := recovery, &interruptions
		retry, hookErr := l.retry(ctx, err, retries)
		switch {
		case hookErr != nil:
			return hookErr
		case fault.Contention.Has(err) && !l.inTurn:
			l.inTurn = true
		case retry:
			policy, repeats = l.Step.Retry, &retries
		case !fault.Interrupted.Has(err):
			return err
		case interruptions == recovery.Limit:
			return fmt.Errorf("gave up after %d attempts: %w", interruptions+1, err)
		}
		if stop.Err() != nil {
			break
		}
		artifact.Logger(ctx).Warn("going on from the checkpoint", "partition", l.Partition.Name, "record", l.at.Counts.Read, "cause", err)
		if l.claimed && !l.inDoubt {
			if err := l.Journal.Save(ctx, l.at); err != nil {
				return err
			}
		}
		_ = policy.Pause(stop, *repeats) // a stop ends the loop
		*repeats++
	}
	return ErrStopped
}

// retry reports whether the job retries the error that has ended an epoch.
func (l *Lane) retry(ctx context.Context, err error, repeats int) (bool, error) {
	again, ok := errors.AsType[*redo](err)
	if !ok {
		return false, nil
	}
	return l.hooks.retry(ctx, artifact.Event{Phase: again.phase, Err: err}, repeats)
}

// runEpoch takes the lane over with fresh artifacts and, unless stop is nil,
// runs chunks until the end, an error or the end of stop.
func (l *Lane) runEpoch(ctx, stop context.Context) (err error) {
	number, saved, err := l.Journal.Begin(ctx)
	if err != nil {
		return err
	}
	if l.Step.Batchlet {
		return l.claimBatchlet(ctx, stop, saved)
	}
	processor, err := NewProcessor(ctx, l.Step, l.Partition)
	if err != nil {
		return err
	}
	processor.hooks = cmp.Or(l.hooks, processor.hooks)
	e := &epoch{Lane: l, processor: processor, owner: artifact.Owner{Lane: l.Partition.Index, Epoch: number}}
	defer func() {
		if closeInto(&err, processor); e.provider != nil {
			closeInto(&err, e.provider)
		}
	}()
	e.target = newTarget(processor, e.owner, l.Journal)
	defer e.watch(ctx)()
	at, err := e.target.claim(ctx, saved)
	if err != nil {
		return err
	}
	if !l.claimed && stop != nil {
		l.recall(ctx, saved, &at)
	}
	l.at, l.claimed, l.inDoubt = at, true, false
	e.head.Store(&at)

	if err = l.Journal.Resume(ctx, at); err == nil && stop != nil && !at.Done {
		err = e.run(ctx, stop)
	}
	at = *e.head.Load()
	closing, cancel := WithGrace(ctx, closingTime)
	defer cancel()
	closeErr := e.target.close(closing, &at)
	if closeErr == nil {
		l.at = at
	}
	// A failed close leaves l.at behind what was saved. Chunks of a broken run
	// may be staged or committing in the target.
	l.inDoubt = closeErr != nil || err != nil && processor.NeedsCommit()
	if err == nil {
		err = closeErr
	}
	return err
}
