package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/schedule"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/repository"
)

// upcomingShown is how many of a plan's next times are shown.
const upcomingShown = 3

// plan is a stored one with its times.
type plan struct {
	repository.Plan
	schedule.Schedule
}

func readPlan(stored repository.Plan) (plan, error) {
	zone, err := schedule.Zone(stored.Zone)
	p := plan{stored, schedule.Once(stored.Once, zone)}
	if err == nil && stored.Cron != "" {
		p.Schedule, err = schedule.Cron(stored.Cron, zone)
	}
	return p, err
}

// launchAt returns the request that the plan makes for one of its times.
func (p plan) launchAt(at time.Time) (request api.Launch, err error) {
	request = api.Launch{Verb: api.Start, Job: p.Job, New: p.New, Parameters: api.Parameters{}}
	for name, value := range p.Parameters {
		if request.Parameters[name], err = p.Expand(value, at); err != nil {
			return request, api.Mistakef("parameter %s: %w", name, err)
		}
	}
	return request, nil
}

// AddPlan implements [api.Plans].
func (s *Service) AddPlan(ctx context.Context, request api.NewPlan) (api.Plan, error) {
	p, err := newPlan(request, time.Now())
	if err != nil {
		return api.Plan{}, api.Mistakef("%w", err)
	}
	if err := s.checkPlan(ctx, p); err != nil || request.DryRun {
		return p.show(), err
	}
	store, err := s.Store(ctx)
	if err != nil {
		return api.Plan{}, err
	}
	err = audited(ctx, store, actionOf(ctx, "plan add", p.Job, 0, p.details()), func(detail *string) (err error) {
		p.ID, err = store.AddPlan(ctx, p.Plan)
		*detail = p.details()
		return err
	})
	return p.show(), err
}

func newPlan(request api.NewPlan, now time.Time) (p plan, err error) {
	stored := repository.Plan{Job: request.Job, Parameters: request.Parameters, Cron: request.Cron, Zone: request.Zone, New: request.New}
	once, err := time.Parse(time.RFC3339, request.At)
	switch {
	case (request.At == "") == (request.Cron == ""):
		return p, errors.New("a plan needs either one time (at) or a cron expression (cron)")
	case !slices.Contains([]api.Missed{"", api.FireAll, api.FireLatest, api.FireNone}, request.Missed):
		return p, fmt.Errorf("expected all, latest or skip for the missed times, and not %.40q", request.Missed)
	case request.Zone != "":
	case err != nil:
		return p, errors.New("a plan needs a time zone (zone), such as Europe/Paris or UTC")
	case varies(request.Parameters) && once.Location() != time.UTC:
		return p, errors.New("a parameter holds the planned time, so the plan needs a time zone (zone), such as Europe/Paris")
	default:
		stored.Zone = "UTC"
	}
	zone, zoneErr := schedule.Zone(stored.Zone)
	if zoneErr != nil {
		return p, zoneErr
	}
	if err != nil && request.At != "" {
		if once, err = schedule.ParseClock(request.At, zone); err != nil {
			return p, err
		}
	}
	stored.Once, stored.Missed = once.Truncate(time.Millisecond).UTC(), string(cmp.Or(request.Missed, api.FireLatest))
	if request.Missed == "" && varies(request.Parameters) {
		stored.Missed = string(api.FireAll)
	}
	if p, err = readPlan(stored); err != nil {
		return p, err
	}
	if p.Due = p.Next(now); p.Due.IsZero() {
		return p, fmt.Errorf("%q names no time in the future", request.At+request.Cron)
	}
	return p, nil
}

func varies(parameters map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(parameters)), schedule.Varies)
}

// checkPlan refuses now what would be refused at night.
func (s *Service) checkPlan(ctx context.Context, p plan) error {
	definition, err := s.config.Catalog.Find(p.Job)
	if err != nil {
		return err
	}
	const noSecrets = "parameter %s holds a secret, which a plan never stores; have the job read it from ${env.NAME}"
	for _, declared := range definition.Parameters {
		if declared.Value.Secret && (declared.Value.Required || p.Parameters[declared.Key] != "") {
			return api.Mistakef(noSecrets, declared.Key)
		}
	}
	for name, value := range p.Parameters {
		if jobspec.Mask(value) != value {
			return api.Mistakef(noSecrets, name)
		}
	}
	identityAt := func(at time.Time) (string, error) {
		request, err := p.launchAt(at)
		if err != nil {
			return "", err
		}
		built, err := s.prepare(ctx, request)
		if err != nil {
			return "", err
		}
		return built.Identity, nil
	}
	first, err := identityAt(p.Due)
	if err != nil || p.Cron == "" || p.New {
		return err
	}
	later, err := identityAt(p.Due.AddDate(1, 1, 1).Add(61 * time.Minute))
	if err == nil && later == first {
		return api.Mistakef("every firing would mean the same instance, which completes only once; " +
			"put {date} or {time} in an identifying parameter, or have each firing start a new instance (--new)")
	}
	return err
}

func (p plan) details() string {
	return details(p.Parameters, option{"--cron " + fmt.Sprintf("%q", p.Cron), p.Cron != ""}, option{"--at " + p.Once.Format(time.RFC3339), p.Cron == ""},
		option{"--zone " + p.Zone, true}, option{"--missed " + p.Missed, true}, option{"--new", p.New}, option{fmt.Sprintf("(plan %d)", p.ID), p.ID != 0})
}

func (p plan) show() api.Plan {
	shown := api.Plan{
		ID: p.ID, Job: p.Job, Parameters: api.Parameters{}, At: p.Once, Cron: p.Cron, Zone: p.Zone,
		Missed: api.Missed(p.Missed), New: p.New, Paused: p.Paused, Upcoming: []api.Upcoming{},
	}
	maps.Copy(shown.Parameters, p.Parameters)
	for at := p.Due; !at.IsZero() && len(shown.Upcoming) < upcomingShown; at = p.Next(at) {
		request, _ := p.launchAt(at) // a plan with a bad value is not stored
		shown.Upcoming = append(shown.Upcoming, api.Upcoming{At: at, Parameters: request.Parameters})
	}
	return shown
}

func (s *Service) showPlan(ctx context.Context, stored repository.Plan) (api.Plan, error) {
	p, err := readPlan(stored)
	if err != nil {
		return api.Plan{}, err
	}
	shown := p.show()
	firings, err := s.firings(ctx, p.ID, 1)
	if len(firings) > 0 {
		shown.Last = &firings[0]
	}
	return shown, err
}

// Plans implements [api.Plans].
func (s *Service) Plans(ctx context.Context) ([]api.Plan, error) {
	var failure error
	plans, err := listed(ctx, s, func(store *repository.Store) ([]repository.Plan, error) { return store.Plans(ctx) }, func(p repository.Plan) api.Plan {
		shown, err := s.showPlan(ctx, p)
		failure = cmp.Or(failure, err)
		return shown
	})
	return plans, cmp.Or(err, failure)
}

func (s *Service) plan(ctx context.Context, id int64) (*repository.Store, repository.Plan, error) {
	store, err := s.open(ctx, false)
	if err != nil {
		return nil, repository.Plan{}, err
	}
	p, err := store.Plan(ctx, id)
	return store, p, err
}

// RemovePlan implements [api.Plans].
func (s *Service) RemovePlan(ctx context.Context, id int64) (api.Plan, error) {
	shown, err := s.changePlan(ctx, id, "plan remove", func(store *repository.Store) error { return store.RemovePlan(ctx, id) })
	shown.Upcoming = []api.Upcoming{}
	return shown, err
}

// PausePlan implements [api.Plans].
func (s *Service) PausePlan(ctx context.Context, id int64, paused bool) (api.Plan, error) {
	verb := "plan resume"
	if paused {
		verb = "plan pause"
	}
	shown, err := s.changePlan(ctx, id, verb, func(store *repository.Store) error { return store.PausePlan(ctx, id, paused) })
	shown.Paused = paused
	return shown, err
}

// changePlan returns the plan as it was before.
func (s *Service) changePlan(ctx context.Context, id int64, verb string, change func(*repository.Store) error) (api.Plan, error) {
	store, stored, err := s.plan(ctx, id)
	if err != nil {
		return api.Plan{}, err
	}
	shown, err := s.showPlan(ctx, stored)
	if err != nil {
		return shown, err
	}
	return shown, audited(ctx, store, actionOf(ctx, verb, stored.Job, 0, plan{Plan: stored}.details()), func(*string) error { return change(store) })
}

// Firings implements [api.Plans].
func (s *Service) Firings(ctx context.Context, id int64, limit int) ([]api.Firing, error) {
	if _, _, err := s.plan(ctx, id); err != nil {
		return nil, err
	}
	return s.firings(ctx, id, limit)
}

func (s *Service) firings(ctx context.Context, id int64, limit int) ([]api.Firing, error) {
	firings, err := listed(ctx, s, func(store *repository.Store) ([]repository.Firing, error) { return store.Firings(ctx, id, limit) }, func(f repository.Firing) api.Firing {
		return api.Firing{Planned: f.Planned, Fired: f.Fired, Outcome: f.Outcome, Execution: f.Execution, ReasonText: f.ReasonText}
	})
	for i := range firings {
		f := &firings[i]
		if f.Execution == 0 {
			continue
		}
		switch _, e, err := s.newest(ctx, f.Execution); {
		case errors.Is(err, job.ErrNotFound): // purged
		case err != nil:
			return nil, err
		default:
			summary := api.Summarize(e)
			f.Execution, f.Status, f.ReasonText = e.ID, summary.Status, summary.ReasonText
		}
	}
	return firings, err
}
