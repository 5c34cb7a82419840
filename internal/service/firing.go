package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/repository"
)

// grace is how late a time may fire before the rule api.FireNone takes it as missed.
const grace = 5 * time.Minute

func (r *Resident) fireAll(ctx context.Context, now time.Time) error {
	due, err := r.store.DuePlans(ctx, now)
	for _, p := range due {
		r.chore(fmt.Sprint("plan ", p.ID), func(ctx context.Context) error { return r.fire(ctx, p, now) })
	}
	return err
}

// fire deals with a plan's next time. Nothing is claimed beforehand: the plan
// advances in the transaction that stores the execution, so of all controllers
// that try, one succeeds, and one that dies on the way has changed nothing.
func (r *Resident) fire(ctx context.Context, stored repository.Plan, now time.Time) error {
	p, err := readPlan(stored)
	if err != nil {
		return err
	}
	if busy, err := r.busy(ctx, p.ID); busy || err != nil {
		return err
	}
	if missed := p.missed(now); len(missed.Firings) > 0 {
		if err := r.store.AdvancePlan(ctx, missed); err != nil {
			return err
		}
		artifact.Logger(ctx).Warn("a plan has missed its time", "plan", p.ID, "job", p.Job, "cause", missed.Firings[0].ReasonText)
		if p.Due = missed.To; p.Due.IsZero() || p.Due.After(now) {
			return nil
		}
	}

	advance := repository.Advance{Plan: p.ID, From: p.Due, To: p.Next(p.Due), Firings: []repository.Firing{{Planned: p.Due, Outcome: api.Launched}}}
	request, err := p.launchAt(p.Due)
	if err == nil {
		_, err = r.launch(api.ActorOf(ctx), launch{
			Launch: request, occasion: repository.Occasion{Advance: &advance}, launcher: job.Launcher{Plan: strconv.FormatInt(p.ID, 10)},
		})
	}
	if err == nil || passing(err) {
		return err
	}
	problem, firing := api.ProblemOf(err), &advance.Firings[0]
	if problem.ReasonCode == job.RefusedTooManyRuns {
		return nil // it waits for a place
	}
	if firing.Outcome, firing.ReasonText = api.Failed, problem.ReasonText; problem.Status == http.StatusConflict {
		firing.Outcome = api.Refused
	}
	if err = r.store.AdvancePlan(ctx, advance); err == nil {
		artifact.Logger(ctx).Error("a plan has launched nothing", "plan", p.ID, "job", p.Job, "planned", p.Due, "cause", problem)
	}
	return err
}

// busy reports whether the job that a plan last launched is not yet over.
func (r *Resident) busy(ctx context.Context, plan int64) (bool, error) {
	// Nothing is recorded while it runs, so it is the last firing.
	firings, err := r.store.Firings(ctx, plan, 1)
	if err != nil || len(firings) == 0 || firings[0].Execution == 0 {
		return false, err
	}
	_, e, err := r.newest(ctx, firings[0].Execution)
	if errors.Is(err, job.ErrNotFound) { // purged
		return false, nil
	} else if err != nil {
		return false, err
	}
	summary, err := withTakeover(ctx, r.store, e)
	return !summary.Over(), err
}

// missed returns the advance past the times that the plan's rule leaves out, as one firing.
func (p plan) missed(now time.Time) repository.Advance {
	advance := repository.Advance{Plan: p.ID, From: p.Due, To: p.Due}
	count, last := 0, p.Due
	for !advance.To.IsZero() && api.Missed(p.Missed) != api.FireAll {
		next := p.Next(advance.To)
		overtaken := !next.IsZero() && !next.After(now)
		if !overtaken && (api.Missed(p.Missed) == api.FireLatest || now.Sub(advance.To) <= grace) {
			break
		}
		count, last, advance.To = count+1, advance.To, next
	}
	if count > 0 {
		text := "no controller ran, the plan was paused, or its last job had not ended"
		if count > 1 {
			text = fmt.Sprintf("%d times, up to %s: %s", count, last.Format(time.RFC3339), text)
		}
		advance.Firings = []repository.Firing{{Planned: p.Due, Outcome: api.Omitted, ReasonText: text}}
	}
	return advance
}
