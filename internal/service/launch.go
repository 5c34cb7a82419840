package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/repository"
)

// takeover is the verb of a controller that goes on with another's execution.
const takeover api.Verb = "takeover"

// launch is a request with what only a controller adds to it.
type launch struct {
	api.Launch
	occasion repository.Occasion
	launcher job.Launcher
	// launched, unless nil, is called once the execution is stored.
	launched func(job.Execution)
}

// prepared is a job with its parameters put in.
type prepared struct {
	*jobspec.Built
	secrets secrets
}

// Run implements [api.Control].
func (s *Service) Run(ctx context.Context, request api.Launch) (api.Summary, error) {
	e, err := s.run(ctx, launch{Launch: request})
	return api.Summarize(e), err
}

func (s *Service) run(ctx context.Context, l launch) (e job.Execution, err error) {
	p, err := s.prepare(ctx, l.Launch)
	if err != nil {
		return e, err
	}
	defer func() { err = p.secrets.hideError(err) }()
	if ctx = p.discreetly(ctx); l.launcher.Controller != "" { // its jobs share one log
		ctx = artifact.WithLogger(ctx, artifact.Logger(ctx).With("run", p.Name+"-"+strings.ToLower(rand.Text()[:4])))
	}
	if _, err := p.Check(ctx); err != nil || ctx.Err() != nil {
		return e, cmp.Or(context.Cause(ctx), err)
	}
	if s.config.Vet != nil {
		if err := s.config.Vet(ctx, l.Verb, p.Built); err != nil {
			return e, err
		}
	}
	store, err := s.Store(ctx)
	if err != nil {
		return e, err
	}

	action := actionOf(ctx, string(l.Verb), p.Name, l.Execution, details(p.Parameters, option{"--new", l.New}, option{"--overwrite", l.Overwrite}))
	if action.Outcome = api.Done; l.occasion.Advance == nil { // a plan has its firings
		l.occasion.Action = &action
	}
	l.launcher.By = action.Actor
	operator := &job.Operator{Repository: occasioned{store, l.occasion}, Watch: s.config.Watch, Launched: l.launched, Launcher: l.launcher}
	if len(p.secrets) > 0 {
		operator.Repository = discreet{operator.Repository, p.secrets}
	}
	switch {
	case l.Verb == api.Restart:
		e, err = operator.Restart(ctx, l.Execution, p.Job)
	case l.Verb == api.Rerun:
		e, err = operator.Rerun(ctx, l.Execution, p.Job)
	case l.Verb == takeover:
		return operator.Succeed(ctx, l.Execution, p.Job)
	case l.New:
		e, err = operator.Start(ctx, p.Job)
	default:
		e, err = operator.Run(ctx, p.Job)
	}
	if _, refused := errors.AsType[*job.RefusedError](err); refused && l.occasion.Action != nil {
		note(ctx, store, concluded(action, p.secrets.hideError(err)))
	}
	return e, err
}

// occasioned is a repository that stores an occasion with the execution that it launches.
type occasioned struct {
	*repository.Store
	occasion repository.Occasion
}

func (o occasioned) Launch(ctx context.Context, e job.Launch) (int64, error) {
	return o.LaunchOn(ctx, e, o.occasion)
}

// prepare builds the job that a request names, or that of its execution's instance.
func (s *Service) prepare(ctx context.Context, request api.Launch) (p prepared, err error) {
	var definition *jobspec.Definition
	environment, parameters := s.config.Environment, api.Parameters{}
	if environment.Overwrite = request.Overwrite; request.Verb == api.Start {
		definition, err = s.config.Catalog.Find(request.Job)
	} else {
		var last job.Execution
		if _, last, err = s.newest(ctx, request.Execution); err == nil {
			definition, err = s.config.Catalog.FindAgain(last.Call)
		}
		environment.Dir = last.Dir
		maps.Copy(parameters, last.Parameters)
	}
	if err != nil {
		return p, err
	}
	maps.Copy(parameters, request.Parameters)
	p.secrets = secretsOf(definition, request.Parameters)
	p.Built, err = definition.Build(environment, parameters)
	return p, p.secrets.hideError(err)
}

// discreetly keeps the job's secrets out of the context's log and recaps.
func (p prepared) discreetly(ctx context.Context) context.Context {
	if len(p.secrets) == 0 {
		return ctx
	}
	return artifact.WithLogger(recap.WithMask(ctx, p.secrets.hide), slog.New(discreetLog{artifact.Logger(ctx).Handler(), p.secrets}))
}

// Validate implements [api.Control].
func (s *Service) Validate(ctx context.Context, check api.Check) (api.Verdict, error) {
	verdict := func(name string, drawing jobspec.Drawing, steps []jobspec.Report) api.Verdict {
		return api.Verdict{Valid: true, Job: name, Steps: steps, Outline: drawing.Text(), Mermaid: drawing.Mermaid()}
	}
	if check.StructureOnly {
		definition, err := s.config.Catalog.Find(check.Job)
		if err != nil {
			return api.Verdict{}, err
		}
		return verdict(definition.Name, definition.Drawing(), each(definition.AllSteps(), func(step jobspec.Step) jobspec.Report {
			return jobspec.Report{Name: step.Name, Mode: step.Mode()}
		})), nil
	}
	p, err := s.prepare(ctx, api.Launch{Verb: api.Start, Job: check.Job, Parameters: check.Parameters})
	if err != nil {
		return api.Verdict{}, err
	}
	steps, err := p.Check(p.discreetly(ctx))
	if err != nil {
		return api.Verdict{}, p.secrets.hideError(err)
	}
	return verdict(p.Name, p.Drawing(), edited(steps, func(r *jobspec.Report) { r.Unchecked = jobspec.Mask(p.secrets.hide(r.Unchecked)) })), nil
}
