package service

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/repository"
)

// auditTimeout bounds the writing of an outcome, which outlasts its request.
const auditTimeout = 10 * time.Second

func actionOf(ctx context.Context, verb, job string, execution int64, detail string) repository.Action {
	actor := api.ActorOf(ctx)
	return repository.Action{Actor: actor.Name, Source: actor.Source, Action: verb, Job: job, Execution: execution, Detail: detail, Outcome: api.Begun}
}

// concluded returns an action that has ended with err.
func concluded(action repository.Action, err error) repository.Action {
	if action.Outcome = api.Done; err != nil {
		problem := api.ProblemOf(err)
		if action.Outcome, action.ReasonText = api.Refused, problem.ReasonText; problem.Status >= http.StatusInternalServerError {
			action.Outcome = api.Failed
		}
	}
	return action
}

// audited does nothing that it could not first record. act may add to the detail.
func audited(ctx context.Context, store *repository.Store, action repository.Action, act func(detail *string) error) (err error) {
	if action.ID, err = store.Record(ctx, action); err != nil {
		return fmt.Errorf("record the action: %w", err)
	}
	err = act(&action.Detail)
	note(ctx, store, concluded(action, err))
	return err
}

// note stores an action that has ended. If that fails, it has happened all the same.
func note(ctx context.Context, store *repository.Store, action repository.Action) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), auditTimeout)
	defer cancel()
	var err error
	if action.ID == 0 {
		_, err = store.Record(ctx, action)
	} else {
		err = store.Conclude(ctx, action)
	}
	if err != nil {
		artifact.Logger(ctx).Warn("the audit record lacks an outcome", "action", action.Action, "outcome", action.Outcome, "cause", err)
	}
}

// option is a flag, which is shown if it is set.
type option struct {
	text string
	set  bool
}

// details spells parameters, whose secrets are masked already, and options.
func details(parameters map[string]string, options ...option) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		value := parameters[name]
		if quoted := strconv.Quote(value); strings.ContainsAny(quoted, ` \`) {
			value = quoted
		}
		words = append(words, name+"="+value)
	}
	for _, o := range options {
		if o.set {
			words = append(words, o.text)
		}
	}
	return strings.Join(words, " ")
}

// Actions implements [api.History].
func (s *Service) Actions(ctx context.Context, page api.Page) ([]api.Action, error) {
	return listed(ctx, s, func(store *repository.Store) ([]repository.Action, error) {
		return store.Actions(ctx, page.Before, page.Limit)
	},
		func(a repository.Action) api.Action { return api.Action(a) })
}
