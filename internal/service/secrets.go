package service

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/jobspec"
)

// secrets is the values of a job's secret parameters, the longest first. Any
// artifact's error may quote one.
type secrets []string

func secretsOf(definition *jobspec.Definition, given api.Parameters) (all secrets) {
	for _, p := range definition.Parameters {
		for _, value := range []string{given[p.Key], p.Value.Default} {
			if quoted := strconv.Quote(value); p.Value.Secret && value != "" {
				all = append(all, value, quoted[1:len(quoted)-1])
			}
		}
	}
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) })
	return all
}

func (s secrets) hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, jobspec.Masked)
	}
	return text
}

func (s secrets) hideError(err error) error {
	if err == nil {
		return nil
	}
	problem := api.ProblemOf(err)
	problem.ReasonText = s.hide(problem.ReasonText)
	return problem
}

// discreet is a repository that is told no secrets.
type discreet struct {
	job.Repository
	secrets secrets
}

func (d discreet) End(ctx context.Context, id int64, outcome job.Outcome) error {
	outcome.ReasonText = d.secrets.hide(outcome.ReasonText)
	return d.Repository.End(ctx, id, outcome)
}

func (d discreet) Apply(ctx context.Context, execution int64, c job.Changes) error {
	hide := d.secrets.hide
	c.Step.ReasonText = hide(c.Step.ReasonText)
	c.Lanes = edited(c.Lanes, func(l *job.Lane) { l.Reason = hide(l.Reason) })
	c.Runs = edited(c.Runs, func(r *job.Run) { r.ReasonText = hide(r.ReasonText) })
	c.Rejects = edited(c.Rejects, func(change *job.RejectChange) {
		change.Rejects = edited(change.Rejects, func(r *chunk.Reject) { r.Reason, r.Origin.Place = hide(r.Reason), hide(r.Origin.Place) })
	})
	return d.Repository.Apply(ctx, execution, c)
}

// edited leaves all as it is, since its owner goes on using it.
func edited[T any](all []T, edit func(*T)) []T {
	all = slices.Clone(all)
	for i := range all {
		edit(&all[i])
	}
	return all
}

// discreetLog is a log that is told no secrets.
type discreetLog struct {
	slog.Handler
	secrets secrets
}

func (d discreetLog) Handle(ctx context.Context, r slog.Record) error {
	clean := slog.NewRecord(r.Time, r.Level, d.secrets.hide(r.Message), r.PC)
	r.Attrs(func(a slog.Attr) bool {
		clean.AddAttrs(d.hideAttr(a))
		return true
	})
	return d.Handler.Handle(ctx, clean)
}

func (d discreetLog) hideAttr(a slog.Attr) slog.Attr {
	if text := a.Value.Resolve().String(); d.secrets.hide(text) != text {
		return slog.String(a.Key, d.secrets.hide(text))
	}
	return a
}

func (d discreetLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return discreetLog{d.Handler.WithAttrs(each(attrs, d.hideAttr)), d.secrets}
}

func (d discreetLog) WithGroup(name string) slog.Handler {
	return discreetLog{d.Handler.WithGroup(name), d.secrets}
}
