package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
)

// Master is the master step: the step.Scaling of a partitioned step.
//
// Slices are dispatched in order. After a failure no later one is, and those
// that are out run to their end, so the step reports the first failure in input
// order however its slices were scheduled.
type Master struct {
	StepExecutionSplitter
	Handler Handler
	// ThrottleLimit bounds the slices that are out at once, and LotSize is how
	// many are dispatched together. Where one is 0, the handler decides.
	ThrottleLimit, LotSize int
	// Park sets the rest of a failed slice aside for a rerun, and goes on.
	Park bool
	// Continue runs every slice, even after one has failed.
	Continue bool

	mapping artifact.Mapping // of the last Split
}

// Split implements step.Scaling.
func (m *Master) Split(ctx context.Context) (partitions []chunk.Partition, err error) {
	partitions, m.mapping, err = m.plan(ctx)
	return partitions, err
}

// Overrides implements step.Overrider.
func (m *Master) Overrides() bool { return m.mapping.Override }

// Mode implements step.Scaling.
func (m *Master) Mode() string { return m.Handler.Mode() }

// Run implements step.Scaling.
func (m *Master) Run(ctx context.Context, step *chunk.Step, ledger *job.Ledger, lanes []job.Lane) error {
	session, err := m.Handler.Open(ctx, step)
	if err != nil {
		return err
	}
	defer session.Close()
	r := &run{Master: m, step: step, ledger: ledger, session: session, ended: make(chan ending), firstFailed: math.MaxInt}
	for _, lane := range lanes {
		r.queue = append(r.queue, &slice{partition: lane.Partition})
	}
	for {
		r.dispatch(ctx)
		if r.out == 0 {
			return r.result(ctx)
		}
		select {
		case e := <-r.ended:
			r.note(e)
		case <-time.After(time.Second): // slaves may have joined
		}
	}
}

// run is the master step at work. Only await and park run on other goroutines.
type run struct {
	*Master
	step    *chunk.Step
	ledger  *job.Ledger
	session Session

	queue []*slice // to be dispatched, in order
	out   int
	ended chan ending

	failure     error
	firstFailed int // index of the slice that failure is about
	failures    int
}

type slice struct {
	partition chunk.Partition
	deaths    int // of slaves that were running it
}

// ending is how a run of a slice ended: done, to be run again, or with err.
type ending struct {
	*slice
	again bool
	err   error
}

// dispatch sends as many lots as there is room for.
func (r *run) dispatch(ctx context.Context) {
	for ctx.Err() == nil && !r.ledger.Suspending() {
		lot := r.nextLot()
		if len(lot) == 0 {
			return
		}
		journals, sent := make([]*job.Journal, len(lot)), make([]Slice, len(lot))
		for i, s := range lot {
			journals[i] = r.ledger.Open(s.partition.Index, r.step.Skip.Limit)
			sent[i] = Slice{Partition: s.partition, Journal: journals[i], Suspect: s.deaths > 0 && s.deaths == r.step.MaxRuns-1}
		}
		awaits, err := r.session.Dispatch(ctx, sent)
		if err != nil {
			if ctx.Err() == nil {
				r.failure, r.firstFailed = err, -1
			}
			return
		}
		r.queue, r.out = r.queue[len(lot):], r.out+len(lot)
		for i, s := range lot {
			go func() { r.ended <- r.await(ctx, s, journals[i], awaits[i]) }()
		}
	}
}

func (r *run) nextLot() []*slice {
	size, window := cmp.Or(r.LotSize, r.session.LotSize()), cmp.Or(max(r.mapping.Threads, 0), r.ThrottleLimit)
	switch {
	case window == 0:
		window = max(r.session.Window(), 1) + size - 1
	case r.LotSize == 0:
		size = min(size, window-r.out)
	}
	lot := r.queue[:min(size, window, len(r.queue))]
	if later := slices.IndexFunc(lot, func(s *slice) bool { return s.partition.Index > r.firstFailed }); later >= 0 && (!r.Continue || r.firstFailed < 0) {
		lot = lot[:later]
	}
	if r.out+len(lot) > window {
		return nil
	}
	return lot
}

func (r *run) await(ctx context.Context, s *slice, journal *job.Journal, await Await) ending {
	result, err := await(ctx)
	if lost, isLost := errors.AsType[*chunk.LostError](err); isLost {
		journal.Lose(lost)
		if lost.Died {
			s.deaths++
		}
		if !lost.Died || s.deaths < r.step.MaxRuns {
			artifact.Logger(ctx).Warn("a partition will go on from its checkpoint", "partition", s.partition.Name, "cause", lost)
			return ending{slice: s, again: true}
		}
		err = chunk.MaxRunsReached.Errorf("%d slaves died while running it, the last because %s", s.deaths, lost.Reason)
	} else {
		if err != nil {
			result = chunk.Result{Failure: fault.Export(err)}
		}
		journal.End(result)
		err = result.Err()
	}
	cause, parked := err, false
	if r.Park && parkable(err) {
		parked, err = r.park(ctx, s, err)
	}
	stopped := errors.Is(err, chunk.ErrStopped)
	if stopped && ctx.Err() == nil { // by a slave that is leaving
		return ending{slice: s, again: true}
	}
	status := job.OutcomeOf(err).Status
	if parked {
		status = job.Parked
	}
	if analyzeErr := r.ledger.Analyze(statusEvent(s.partition, result.Checkpoint, status, cause)); analyzeErr != nil && (err == nil || stopped) {
		return ending{slice: s, err: analyzeErr}
	}
	return ending{slice: s, again: stopped, err: err}
}

func statusEvent(partition chunk.Partition, at chunk.Checkpoint, status job.Status, cause error) artifact.Event {
	state := artifact.State{Name: partition.Name, Status: string(status), ExitStatus: cmp.Or(at.ExitStatus, string(status)), Data: at.Data}
	if status == job.Failed || status == job.Parked {
		state.Failure = fault.Export(cause)
	}
	return artifact.Event{Moment: artifact.AnalyzeStatus, Steps: []artifact.State{state}}
}

// parkable leaves out the failures that are the whole step's.
func parkable(err error) bool {
	return err != nil && !errors.Is(err, chunk.ErrStopped) && !errors.Is(err, job.ErrNotOwner) &&
		!chunk.SkipLimit.Has(err) && !artifact.HookFailed.Has(err) && !fault.Interrupted.Has(err)
}

// park settles a failed slice and counts what is left of it. A target that
// cannot even be claimed would fail every slice, so that fails the step.
func (r *run) park(ctx context.Context, s *slice, cause error) (parked bool, _ error) {
	journal := r.ledger.Open(s.partition.Index, r.step.Skip.Limit)
	result := (&chunk.Lane{Step: r.step, Partition: s.partition, Journal: journal}).Settle(ctx)
	if !result.Settled {
		journal.End(chunk.Result{Failure: fault.Export(cause)})
		return false, cmp.Or(context.Cause(ctx), cause)
	}
	if result.Checkpoint.Done {
		// A slave's death after the last commit does no harm, but a failure to close may.
		if !chunk.MaxRunsReached.Has(cause) {
			result.Failure = fault.Export(cause)
		}
		journal.End(result)
		return false, result.Err()
	}
	log := artifact.Logger(ctx).With("partition", s.partition.Name)
	rest, err := r.step.CountRest(ctx, s.partition, result.Checkpoint)
	if result.Stopped = ctx.Err() != nil; result.Stopped {
		journal.End(result)
		return false, context.Cause(ctx)
	}
	if err != nil {
		log.Warn("not all records of a parked partition could be counted", "cause", err)
	}
	log.Warn("parked a partition", "records", rest, "cause", cause)
	journal.Park(result.Checkpoint, rest, cause)
	return true, nil
}

func (r *run) note(e ending) {
	r.out--
	switch {
	case e.again:
		at, _ := slices.BinarySearchFunc(r.queue, e.partition.Index, func(s *slice, index int) int { return s.partition.Index - index })
		r.queue = slices.Insert(r.queue, at, e.slice)
	case e.err != nil:
		if r.failures++; e.partition.Index < r.firstFailed {
			r.failure, r.firstFailed = e.named(), e.partition.Index
		}
	}
}

// named returns the error with its partition's name, which a file's may hold already.
func (e ending) named() error {
	if strings.Contains(" "+e.err.Error(), " "+e.partition.Name+":") {
		return e.err
	}
	return fmt.Errorf("%s: %w", e.partition.Name, e.err)
}

func (r *run) result(ctx context.Context) error {
	switch {
	case ctx.Err() != nil && !errors.Is(context.Cause(ctx), chunk.ErrStopped):
		return context.Cause(ctx)
	case r.ledger.Suspending() && len(r.queue) > 0 && (r.queue[0].partition.Index < r.firstFailed || r.Continue && r.firstFailed >= 0):
		return chunk.ErrStopped // those that are yet to run do so after the resume
	case len(r.queue) > 0 && r.queue[0].partition.Index < r.firstFailed:
		return context.Cause(ctx) // a stop has left open which failure, if any, is the first
	case r.failures > 1:
		return fmt.Errorf("%w (%d partitions failed in all)", r.failure, r.failures)
	}
	return r.failure
}
