package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/repository"
)

// statuses is those that a stored execution can have.
var statuses = []job.Status{job.Started, job.Suspending, job.Suspended, job.Stopping, job.Stopped, job.Failed, job.Completed, job.Abandoned}

// Execution implements [api.History].
func (s *Service) Execution(ctx context.Context, id int64) (api.Summary, error) {
	store, e, err := s.execution(ctx, id)
	if err == nil && e.Status == job.Stopping && e.Orphaned() { // a master that is only frozen must write no more
		e, err = operatorOn(store).Wait(ctx, id)
	}
	if err != nil {
		return api.Summary{}, err
	}
	return withTakeover(ctx, store, e)
}

// withTakeover summarizes an execution, and says what follows if its controller has left it.
func withTakeover(ctx context.Context, store *repository.Store, e job.Execution) (api.Summary, error) {
	summary := api.Summarize(e)
	if e.Status.Running() && !summary.Status.Running() { // its master may have just finished
		var err error
		if e, err = store.Execution(ctx, e.ID); err != nil {
			return summary, err
		}
		summary = api.Summarize(e)
	}
	if e.Launcher.Controller == "" || !cutShort(summary.ReasonCode) {
		return summary, nil
	}
	launch, err := store.LaunchOf(ctx, e.ID)
	summary.Successor = launch.Successor
	summary.AwaitsTakeover = launch.Custody == repository.Watched && launch.Successor == 0
	return summary, err
}

// Executions implements [api.History].
func (s *Service) Executions(ctx context.Context, q api.Query) ([]api.Summary, error) {
	if q.Status != "" && !slices.Contains(statuses, q.Status) {
		return nil, api.Mistakef("expected one of the statuses %v, and not %.40q", statuses, q.Status)
	}
	return listed(ctx, s, func(store *repository.Store) ([]job.Execution, error) {
		return store.List(ctx, job.Query{
			Instance: q.Instance, Job: q.Job, Status: q.Status, Running: q.Running, Since: q.Since, Until: q.Until, Before: q.Before, Limit: q.Limit,
		})
	}, api.Summarize)
}

// Flow returns that of an execution, as it was at the launch.
func (s *Service) Flow(ctx context.Context, id int64) ([]api.FlowItem, error) {
	store, _, err := s.execution(ctx, id)
	if err != nil {
		return nil, err
	}
	outline, err := store.Outline(ctx, id)
	return each(outline, showItem), err
}

func showItem(item job.OutlineItem) api.FlowItem {
	return api.FlowItem{
		Name: item.Name, Kind: string(item.Kind), Next: item.Next, Items: each(item.Items, showItem),
		Transitions: each(item.Transitions, func(t job.Transition) api.Transition { return api.Transition{On: t.On, Next: t.Next, End: t.End} }),
	}
}

// Samples returns the progress over time of each of an execution's steps.
func (s *Service) Samples(ctx context.Context, id int64) ([]api.Series, error) {
	_, e, err := s.execution(ctx, id)
	return each(e.Steps, func(step job.StepExecution) api.Series {
		return api.Series{Step: step.Name, Samples: each(step.Samples, func(sample job.Sample) api.Sample {
			return api.Sample{At: step.Started.Add(sample.At).UTC(), Read: sample.Read}
		})}
	}), err
}

// withStep returns an execution in whose instance a step has begun.
func (s *Service) withStep(ctx context.Context, id int64, step string) (*repository.Store, job.Execution, error) {
	store, e, err := s.execution(ctx, id)
	if err == nil && !slices.ContainsFunc(e.Steps, func(begun job.StepExecution) bool { return begun.Name == step }) {
		err = fmt.Errorf("step %.200q of execution %d: %w", step, id, job.ErrNotFound)
	}
	return store, e, err
}

// Partitions returns up to limit of a step's, as they stand now, from an index on.
func (s *Service) Partitions(ctx context.Context, id int64, step string, from, limit int) ([]api.Partition, error) {
	store, e, err := s.withStep(ctx, id, step)
	if err != nil {
		return nil, err
	}
	_, lanes, err := store.Lanes(ctx, job.LaneQuery{Instance: e.Instance, Step: step, From: from, Limit: limit})
	return each(lanes, func(l job.Lane) api.Partition {
		return api.Partition{Index: l.Partition.Index, Name: l.Partition.Name, Status: cmp.Or(l.Status, job.Starting), ReasonText: l.Reason, Counts: api.CountsOf(l.Counts)}
	}), err
}

// Runs implements [api.History].
func (s *Service) Runs(ctx context.Context, id int64, query api.RunQuery) ([]api.Run, error) {
	store, e, err := s.withStep(ctx, id, query.Step)
	if err != nil {
		return nil, err
	}
	var runs []job.Run
	if query.Partition == nil {
		runs, err = store.Runs(ctx, e.Instance, query.Step)
	} else {
		runs, err = runsOfLane(ctx, store, job.LaneQuery{Instance: e.Instance, Step: query.Step, From: *query.Partition, Limit: 1})
	}
	return each(runs, func(r job.Run) api.Run {
		return api.Run{
			Step: query.Step, Index: r.Lane, Partition: r.Partition, Execution: r.Execution, Slave: r.Slave,
			Status: r.Status, ReasonCode: r.ReasonCode, ReasonText: r.ReasonText, Started: r.Started.UTC(), Ended: r.Ended.UTC(),
		}
	}), err
}

// runsOfLane looks in the step's last round, whose lanes [Service.Partitions] shows.
func runsOfLane(ctx context.Context, store *repository.Store, lane job.LaneQuery) ([]job.Run, error) {
	state, _, err := store.Lanes(ctx, lane)
	if err != nil {
		return nil, err
	}
	runs, err := store.RunPage(ctx, lane.Instance, lane.Step, job.RunID{Round: state.Round, Lane: lane.From}, api.MaxLimit)
	return slices.DeleteFunc(runs, func(r job.Run) bool { return r.Lane != lane.From || r.Round != state.Round }), err
}
