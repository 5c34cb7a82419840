package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
)

// The reason codes, which docs/reasons.md explains and which never change. A
// clean completion has none, and a failure has the name of its error's class.
const (
	ReasonParked  = "parked"
	ReasonRejects = "rejects"

	ReasonStopRequest    = "stop-request"
	ReasonStopSignal     = "stop-signal"
	ReasonStopTransition = "stop-transition"

	ReasonJobTimeout  = "job-timeout"
	ReasonStepTimeout = "step-timeout"
	ReasonOwnerDied   = "owner-died"
	ReasonDeposed     = "deposed"
	ReasonTransition  = "transition"
	ReasonStartLimit  = "start-limit"
	ReasonRepository  = "repository"
	// ReasonLost is only ever that of a [Run].
	ReasonLost = "lost"

	ReasonAbandoned = "abandoned"
)

// The codes of a [RefusedError].
const (
	RefusedRunning        = "already-running"
	RefusedComplete       = "already-complete"
	RefusedAbandoned      = "already-abandoned"
	RefusedPurged         = "purged"
	RefusedTooManyRuns    = "too-many-runs"
	RefusedNotRestartable = "not-restartable"
	RefusedSuperseded     = "superseded"
	RefusedUnfinished     = "unfinished"
	RefusedNothingToRerun = "nothing-to-rerun"
	RefusedNotRunning     = "not-running"
	RefusedNotSuspended   = "not-suspended"
	RefusedStopping       = "stopping"
)

// Reason is a code with the status that it comes with, which is empty for a refusal.
type Reason struct {
	Code   string
	Status Status
}

// Reasons returns all codes but the error classes that artifacts define.
func Reasons() (all []Reason) {
	add := func(status Status, codes ...string) {
		for _, code := range codes {
			all = append(all, Reason{code, status})
		}
	}
	add(Completed, ReasonParked, ReasonRejects)
	add(Stopped, ReasonStopRequest, ReasonStopSignal, ReasonStopTransition)
	add(Failed, ReasonJobTimeout, ReasonStepTimeout, ReasonOwnerDied, ReasonDeposed, ReasonTransition, ReasonStartLimit, ReasonRepository, ReasonLost)
	for _, class := range append(fault.Builtin(), fault.Fatal, fault.Interrupted, fault.Contention,
		artifact.HookFailed, chunk.SkipLimit, chunk.TimedOut, chunk.MaxRunsReached) {
		add(Failed, class.Name())
	}
	add(Failed, "redis") // the transport's, which core does not import
	add(Abandoned, ReasonAbandoned)
	add("", RefusedRunning, RefusedComplete, RefusedAbandoned, RefusedPurged, RefusedTooManyRuns, RefusedNotRestartable,
		RefusedSuperseded, RefusedUnfinished, RefusedNothingToRerun, RefusedNotRunning, RefusedNotSuspended, RefusedStopping)
	return all
}

// stop is a chunk.ErrStopped that knows why.
type stop struct {
	code, text string
	// fails means that what it has stopped counts as failed.
	fails bool
}

func (s *stop) Error() string { return s.text }
func (s *stop) Unwrap() error { return chunk.ErrStopped }

// ErrSignal is the chunk.ErrStopped of a process that has been told to end.
var ErrSignal error = &stop{code: ReasonStopSignal, text: "stopped by a signal to its master"}

var stopRequest = &stop{code: ReasonStopRequest, text: "stopped on request"}

// ending returns the error with which work has ended, given why ctx has, if it has.
func ending(ctx context.Context, err error) error {
	cause := context.Cause(ctx)
	if cause != nil && errors.Is(err, context.Canceled) {
		err = cause
	}
	if !errors.Is(err, chunk.ErrStopped) {
		return err
	}
	own, _ := errors.AsType[*stop](err)
	outer, _ := errors.AsType[*stop](cause)
	switch s := cmp.Or(own, outer); {
	case s == nil:
		return err
	case s.fails:
		return fault.Fatal.Sub(s.code).Wrap(errors.New(s.text))
	default:
		return s
	}
}

// OutcomeOf returns the outcome of something that ended with err.
func OutcomeOf(err error) Outcome {
	switch {
	case err == nil:
		return Outcome{Status: Completed}
	case errors.Is(err, chunk.ErrStopped):
		return Outcome{Status: Stopped}
	}
	return Outcome{Status: Failed, ReasonCode: fault.ClassOf(err).Name(), ReasonText: err.Error()}
}

// err returns an error whose [OutcomeOf] has o's status and, for a failure, its code.
func (o Outcome) err() error {
	switch o.Status {
	case Completed:
		return nil
	case Stopped:
		return chunk.ErrStopped
	}
	return fault.Fatal.Sub(o.ReasonCode).Wrap(errors.New(o.ReasonText))
}

// outcomeOf is [OutcomeOf] for an execution, which also has a reason for a stop
// and for work that it leaves.
func (e Execution) outcomeOf(err error) Outcome {
	outcome, counts := OutcomeOf(err), e.Counts()
	switch {
	case outcome.Status == Stopped:
		why, _ := errors.AsType[*stop](err)
		why = cmp.Or(why, stopRequest)
		outcome.ReasonCode, outcome.ReasonText = why.code, why.text
	case outcome.Status == Failed:
	case e.HasParked():
		outcome.ReasonCode, outcome.ReasonText = ReasonParked, "parked work waits for a rerun"
	case counts.Skipped() > 0:
		outcome.ReasonCode, outcome.ReasonText = ReasonRejects, fmt.Sprintf("rejected %d of %d records", counts.Skipped(), counts.Read)
	}
	return outcome
}

// OrphanOutcome is how an orphaned execution is ended by whoever comes next.
func (e Execution) OrphanOutcome() Outcome {
	return Outcome{
		Status: Failed, ExitStatus: string(Failed), RestartAt: e.RestartAt,
		ReasonCode: ReasonOwnerDied, ReasonText: fmt.Sprintf("its master, %s, died or fell silent", e.Owner),
	}
}

// AbandonedOutcome is what becomes of the outcome of an execution that is abandoned.
func (e Execution) AbandonedOutcome() Outcome {
	outcome := e.Outcome
	outcome.Status, outcome.ReasonCode, outcome.ReasonText = Abandoned, ReasonAbandoned, fmt.Sprint("given up when it was ", e.Status)
	if e.ReasonText != "" {
		outcome.ReasonText += ": " + e.ReasonText
	}
	return outcome
}

// repositoryError makes err final: the lane must not start over for it.
func repositoryError(err error) error {
	if errors.Is(err, ErrNotOwner) {
		return ErrNotOwner
	}
	return fault.Fatal.Sub(ReasonRepository).Errorf("job repository: %w", err)
}
