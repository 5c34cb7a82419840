package repository

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"

	"github.com/millrace/millrace/core/job"
)

// filter is a condition with its arguments.
type filter struct {
	where string
	args  []any
}

// and adds, if it is wanted, a comparison that lacks its right side.
func (f *filter) and(wanted bool, comparison string, value any) {
	if wanted {
		f.args = append(f.args, value)
		f.where += fmt.Sprintf(" and %s $%d", comparison, len(f.args))
	}
}

// orAll returns a limit, of which 0 means none.
func orAll(limit int) int { return cmp.Or(max(limit, 0), math.MaxInt) }

// List implements [job.History].
func (s *Store) List(ctx context.Context, query job.Query) ([]job.Execution, error) {
	f, err := s.listFilter(ctx, query)
	if err != nil {
		return nil, s.dialect.classify(err)
	}
	return s.executions(ctx, f.where, f.args...)
}

// listFilter leaves the planner one index to choose, which is in the order of the answer.
func (s *Store) listFilter(ctx context.Context, query job.Query) (f filter, err error) {
	f = filter{"true", []any{orAll(query.Limit)}}
	id, name, status := "e.id", "e.job", "e.status"
	switch {
	case query.Instance != 0 || query.Running: // few are left to sift and sort
		id, name, status = "e.id + 0", unindexed(name), unindexed(status)
	case query.Job != "" || query.Status != "":
		id = s.dialect.rank
	}
	if query.Running {
		f.where = "e.id in (select id from millrace_execution where ended is null)"
	}
	f.and(query.Instance != 0, "e.instance =", query.Instance)
	f.and(query.Job != "", name+" =", query.Job)
	f.and(query.Status != "", status+" =", string(query.Status))

	least, before := int64(0), cmp.Or(query.Before, math.MaxInt64)
	if since := query.Since.UnixMilli(); !query.Since.IsZero() {
		f.and(true, "e.started + 0 >=", since)
		least, err = s.firstSince(ctx, since)
	}
	if until := query.Until.UnixMilli(); !query.Until.IsZero() && err == nil {
		f.and(true, "e.started + 0 <", until)
		var last int64
		last, err = s.lastUntil(ctx, until)
		before = min(before, last+1)
	}
	f.and(least > 0, id+" >=", least)
	f.and(before < math.MaxInt64, id+" <", before)
	f.where += " order by " + id + " desc limit $1"
	return f, err
}

// IDs rise with starts, so a time bounds them. nearby is by how many executions
// the two orders may differ, as they do when a clock is set back.
const nearby = "1000"

// firstSince returns the least ID of those that started at or after a time.
func (s *Store) firstSince(ctx context.Context, time int64) (int64, error) {
	var id sql.NullInt64
	err := s.db.QueryRowContext(ctx, "select min(id) from (select id from millrace_execution where started >= $1 order by started limit "+nearby+") as near", time).Scan(&id)
	return cmp.Or(id.Int64, math.MaxInt64), err
}

// lastUntil returns the greatest ID of those that started before a time, or 0.
func (s *Store) lastUntil(ctx context.Context, time int64) (int64, error) {
	var id sql.NullInt64
	err := s.db.QueryRowContext(ctx, "select max(id) from (select id from millrace_execution where started < $1 order by started desc limit "+nearby+") as near", time).Scan(&id)
	return id.Int64, err
}

// LastExecutions implements [job.History].
func (s *Store) LastExecutions(ctx context.Context) ([]job.Execution, error) {
	ids, err := collect(ctx, s.db, scanValue[int64], `select coalesce((select e.id from millrace_execution e
		where e.job = j.name order by `+s.dialect.rank+` desc limit 1), 0) from millrace_job j`)
	if err != nil {
		return nil, s.dialect.classify(err)
	}
	all, err := s.executions(ctx, "e.id "+s.dialect.inList, list(ids))
	slices.SortFunc(all, func(a, b job.Execution) int { return cmp.Compare(a.Name, b.Name) })
	return all, err
}

func scanValue[T any](rows *sql.Rows, into *T) error { return rows.Scan(into) }

// Outline implements [job.History].
func (s *Store) Outline(ctx context.Context, execution int64) (job.Outline, error) {
	outlines, err := collect(ctx, s.db, scanRecord[job.Outline], "select record from millrace_outline where execution = $1", execution)
	if len(outlines) == 0 {
		return nil, cmp.Or(s.dialect.classify(err), fmt.Errorf("execution %d: %w", execution, job.ErrNotFound))
	}
	return outlines[0], nil
}

// StepExecutions implements [job.History].
func (s *Store) StepExecutions(ctx context.Context, execution int64) ([]job.StepExecution, error) {
	e, err := s.Execution(ctx, execution)
	if err != nil {
		return nil, err
	}
	steps, err := collect(ctx, s.db, scanRecord[job.StepExecution], "select record from millrace_step_execution where execution = $1", execution)
	return seenFrom(e, steps), s.dialect.classify(err)
}

// Instances implements [job.History].
func (s *Store) Instances(ctx context.Context, name string, offset, limit int) ([]job.Instance, error) {
	instances, err := collect(ctx, s.db, func(rows *sql.Rows, i *job.Instance) error { return rows.Scan(&i.ID, &i.Job) },
		"select id, job from millrace_instance where job = $1 order by id desc limit $2 offset $3", name, limit, offset)
	return instances, s.dialect.classify(err)
}

// Jobs implements [job.History].
func (s *Store) Jobs(ctx context.Context) ([]job.Tally, error) {
	jobs, err := collect(ctx, s.db, func(rows *sql.Rows, t *job.Tally) error { return rows.Scan(&t.Job, &t.Instances) },
		"select name, instances from millrace_job where instances > 0")
	slices.SortFunc(jobs, func(a, b job.Tally) int { return cmp.Compare(a.Job, b.Job) })
	return jobs, s.dialect.classify(err)
}

// Lanes implements [job.History].
func (s *Store) Lanes(ctx context.Context, query job.LaneQuery) (job.StepState, []job.Lane, error) {
	states, err := collect(ctx, s.db, scanRecord[job.StepState],
		"select record from millrace_step where instance = $1 and name = $2 order by round desc limit 1", query.Instance, query.Step)
	if len(states) == 0 {
		return job.StepState{}, nil, s.dialect.classify(err)
	}
	f := filter{"step = $1 and lane >= $2", []any{states[0].Key, query.From, orAll(query.Limit)}}
	f.and(query.Status != "", "status =", string(query.Status))
	f.and(query.WithRejects, "rejects =", true)
	lanes, err := collect(ctx, s.db, scanRecord[job.Lane], "select record from millrace_lane where "+f.where+" order by lane limit $3", f.args...)
	return states[0], lanes, s.dialect.classify(err)
}

// Runs implements [job.History].
func (s *Store) Runs(ctx context.Context, instance int64, name string) ([]job.Run, error) {
	return s.RunPage(ctx, instance, name, job.RunID{}, math.MaxInt)
}

// RunPage implements [job.History].
func (s *Store) RunPage(ctx context.Context, instance int64, name string, from job.RunID, limit int) (page []job.Run, _ error) {
	rounds, err := collect(ctx, s.db, scanRecord[job.StepState],
		"select record from millrace_step where instance = $1 and name = $2 and round >= $3 order by round", instance, name, from.Round)
	for i := 0; i < len(rounds) && len(page) < limit && err == nil; i++ {
		if rounds[i].Round > from.Round {
			from = job.RunID{Round: rounds[i].Round}
		}
		var runs []job.Run
		runs, err = collect(ctx, s.db, scanRecord[job.Run], `select record from millrace_run
			where step = $1 and (lane, execution, number) >= ($2, $3, $4) order by lane, execution, number limit $5`,
			rounds[i].Key, from.Lane, from.Execution, from.Number, limit-len(page))
		for _, run := range runs {
			run.Round = from.Round
			page = append(page, run)
		}
	}
	return page, s.dialect.classify(err)
}
