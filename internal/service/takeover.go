package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/repository"
)

// maxDeaths is how many controllers may die in a row with one job, which may be what kills them.
const maxDeaths = 3

// leftBehind reports whether an execution was cut short only by its master's end.
func leftBehind(e job.Execution) bool {
	return e.Status == job.Started && e.Orphaned() || cutShort(e.ReasonCode)
}

func cutShort(reason string) bool {
	return reason == job.ReasonOwnerDied || reason == job.ReasonStopSignal
}

func (r *Resident) takeOverAll(ctx context.Context) error {
	watched, err := r.store.Watched(ctx)
	for _, l := range watched {
		r.chore(fmt.Sprint("takeover of ", l.Execution), func(ctx context.Context) error { return r.takeOver(ctx, l) })
	}
	return err
}

// takeOver goes on with an execution that was left behind, and lets go of one that is over.
func (r *Resident) takeOver(ctx context.Context, l repository.Launch) error {
	e, err := r.store.Execution(ctx, l.Execution)
	if err != nil || e.Status.Running() && !e.Orphaned() {
		return err
	}
	var cause error
	if leftBehind(e) && e.Newest == e.ID {
		if cause = r.succeed(ctx, e, l.Deaths); cause == nil || passing(cause) {
			return cause
		}
		switch api.ProblemOf(cause).ReasonCode {
		case job.RefusedRunning, job.RefusedSuperseded, job.RefusedTooManyRuns: // the next round will tell
			return nil
		}
	}
	// Unless it is ended, it stays in the way of max-concurrent and in the list of those that run.
	if e.Status.Running() {
		if err := r.store.Depose(ctx, e, e.OrphanOutcome()); errors.Is(err, job.ErrConflict) {
			return nil
		} else if err != nil {
			return err
		}
	}
	released, err := r.store.MoveCustody(ctx, e.ID, repository.Watched, repository.Unwatched)
	if released && cause != nil {
		artifact.Logger(ctx).Error("the job is not taken over", "job", e.Name, "execution", e.ID, "cause", api.ProblemOf(cause))
		note(ctx, r.store, concluded(actionOf(ctx, string(takeover), e.Name, e.ID, ""), cause))
	}
	return err
}

func (r *Resident) succeed(ctx context.Context, e job.Execution, deaths int) error {
	if deaths++; e.ReasonCode == job.ReasonStopSignal {
		deaths = 0
	}
	if deaths >= maxDeaths {
		return fmt.Errorf("%d controllers in a row have died with it; once you know why, `master restart %d` goes on", deaths, e.ID)
	}
	_, err := r.launch(api.ActorOf(ctx), launch{
		Launch: api.Launch{Verb: takeover, Execution: e.ID}, launcher: job.Launcher{Plan: e.Launcher.Plan},
		occasion: repository.Occasion{Takeover: true, Deaths: deaths},
	})
	return err
}
