package service

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/repository"
)

// Signal implements [api.Control].
func (s *Service) Signal(ctx context.Context, id int64, signal api.Signal) (api.Summary, error) {
	store, e, err := s.execution(ctx, id)
	if err != nil {
		return api.Summary{}, err
	}
	send := map[api.Signal]func(context.Context, *repository.Store, job.Execution) error{api.Stop: stop, api.Suspend: suspend, api.Resume: resume}[signal]
	if err := audited(ctx, store, actionOf(ctx, string(signal), e.Name, id, ""), func(*string) error { return send(ctx, store, e) }); err != nil {
		return api.Summary{}, err
	}
	return s.Execution(ctx, id)
}

// stop first takes the execution from the controllers, so that none goes on with it.
func stop(ctx context.Context, store *repository.Store, e job.Execution) error {
	watched, err := store.MoveCustody(ctx, e.ID, repository.Watched, repository.Unwatched)
	switch {
	case err != nil:
		return err
	case e.Status.Running():
		return store.RequestStop(ctx, e.ID)
	case watched && leftBehind(e) && e.Newest == e.ID:
		return nil
	}
	_, err = operatorOn(store).Stop(ctx, e.ID) // it refuses
	return err
}

// suspend keeps the execution from a takeover, which would resume it.
func suspend(ctx context.Context, store *repository.Store, e job.Execution) error {
	if _, err := operatorOn(store).RequestSuspend(ctx, e.ID); err != nil {
		return err
	}
	_, err := store.MoveCustody(ctx, e.ID, repository.Watched, repository.Held)
	return err
}

func resume(ctx context.Context, store *repository.Store, e job.Execution) error {
	if _, err := operatorOn(store).Resume(ctx, e.ID); err != nil {
		return err
	}
	_, err := store.MoveCustody(ctx, e.ID, repository.Held, repository.Watched)
	return err
}

// Abandon implements [api.Control].
func (s *Service) Abandon(ctx context.Context, id int64, parameters api.Parameters) (api.Summary, error) {
	store, e, err := s.newest(ctx, id)
	if err != nil {
		return api.Summary{}, err
	}
	operator := operatorOn(store)
	err = audited(ctx, store, actionOf(ctx, "abandon", e.Name, e.ID, ""), func(detail *string) (err error) {
		if e.Status == job.Completed {
			return &job.RefusedError{Execution: e, Code: job.RefusedComplete,
				Reason: fmt.Sprintf("execution %d has completed this instance, so there is nothing to give up", e.ID)}
		}
		if e, err = operator.Abandon(ctx, e.ID); err != nil {
			return err
		}
		p, err := s.prepare(ctx, api.Launch{Verb: api.Restart, Execution: e.ID, Parameters: parameters})
		if err == nil {
			err = p.secrets.hideError(operator.Discard(p.discreetly(ctx), e, p.Job))
		}
		if err != nil {
			const remain = "its work files or checkpoints remain; abandon it again to delete them"
			*detail = remain + ": " + api.ProblemOf(err).ReasonText
			artifact.Logger(ctx).Warn(remain, "cause", api.ProblemOf(err))
		}
		return nil
	})
	return api.Summarize(e), err
}

// Purge implements [api.Control].
func (s *Service) Purge(ctx context.Context, purge api.Purge) (api.Purged, error) {
	age, err := parseAge(purge.OlderThan)
	if err != nil {
		return api.Purged{}, err
	}
	store, err := s.open(ctx, false)
	if err != nil {
		return api.Purged{}, err
	}
	var purged job.Purged
	act := func(detail *string) (err error) {
		purged, err = store.Purge(ctx, job.PurgeQuery{OlderThan: age, Job: purge.Job, DryRun: purge.DryRun})
		*detail += fmt.Sprintf(": %d instances, %d executions", purged.Instances, purged.Executions)
		return err
	}
	if purge.DryRun {
		err = act(new(""))
	} else {
		err = audited(ctx, store, actionOf(ctx, "purge", purge.Job, 0, "older than "+purge.OlderThan), act)
	}
	return api.Purged(purged), err
}

// parseAge reads days, or a duration of Go.
func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if digits, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		age = time.Duration(days) * 24 * time.Hour
	} else if text != "" && strings.Trim(text, "0123456789") == "m" {
		return 0, api.Mistakef("%s may mean minutes or months; write 90d for days, or 0h%[1]s for minutes", text)
	}
	if err != nil || age < 0 {
		return 0, api.Mistakef("expected an age such as 90d or 12h, and not %.40q", text)
	}
	return age, nil
}
