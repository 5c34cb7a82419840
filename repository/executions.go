package repository

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/millrace/millrace/core/job"
)

// Execution implements [job.Executions].
func (s *Store) Execution(ctx context.Context, id int64) (job.Execution, error) {
	e, err := first(s.executions(ctx, "e.id = $1", id))
	if errors.Is(err, job.ErrNotFound) {
		err = fmt.Errorf("execution %d: %w", id, err)
	}
	return e, err
}

// Latest implements [job.Executions].
func (s *Store) Latest(ctx context.Context, name, identity string) (job.Execution, error) {
	return first(s.executions(ctx, `i.id = (select id from millrace_instance where job = $1 and identity = $2 order by serial desc limit 1)
		order by e.attempt desc limit 1`, name, identity))
}

// List implements [job.Executions].
func (s *Store) List(ctx context.Context, query job.Query) ([]job.Execution, error) {
	if query.Limit <= 0 {
		query.Limit = math.MaxInt
	}
	where, args := "true", []any{query.Limit}
	narrow := func(wanted bool, column string, value any) {
		if wanted {
			args = append(args, value)
			where += fmt.Sprintf(" and %s = $%d", column, len(args))
		}
	}
	narrow(query.Job != "", "i.job", query.Job)
	narrow(query.Status != "", "e.status", string(query.Status))
	narrow(query.Instance != 0, "e.instance", query.Instance)
	if query.Running {
		where += " and e.ended is null"
	}
	return s.executions(ctx, where+" order by e.id desc limit $1", args...)
}

func first(all []job.Execution, err error) (job.Execution, error) {
	if len(all) == 0 {
		return job.Execution{}, cmp.Or(err, job.ErrNotFound)
	}
	return all[0], err
}

func (s *Store) executions(ctx context.Context, where string, args ...any) ([]job.Execution, error) {
	all, err := collect(ctx, s.db, scanExecution, `select e.id, e.instance, i.serial, e.attempt,
			(select id from millrace_execution where instance = i.id order by attempt desc limit 1),
			e.round, i.job, i.identity, e.parameters, e.file, e.dir, e.status, e.reason_code, e.reason_text, e.exit_status, e.restart_at,
			e.host, e.pid, e.token, e.started, e.renewed, e.ended, `+s.dialect.now+`
		from millrace_execution e join millrace_instance i on i.id = e.instance where `+where, args...)
	for i := 0; i < len(all) && err == nil; i++ {
		all[i].Steps, err = s.stepsUpTo(ctx, all[i])
	}
	return all, s.dialect.classify(err)
}

func scanExecution(rows *sql.Rows, e *job.Execution) error {
	var parameters string
	var started, renewed, now int64
	var ended sql.NullInt64
	err := rows.Scan(&e.ID, &e.Instance, &e.Serial, &e.Attempt, &e.Newest,
		&e.Round, &e.Name, &e.Identity, &parameters, &e.File, &e.Dir, &e.Status, &e.ReasonCode, &e.ReasonText, &e.ExitStatus, &e.RestartAt,
		&e.Owner.Host, &e.Owner.PID, &e.Owner.Token, &started, &renewed, &ended, &now)
	if err != nil {
		return err
	}
	e.Started, e.Renewed, e.Silence = time.UnixMilli(started), time.UnixMilli(renewed), time.Duration(now-renewed)*time.Millisecond
	if ended.Valid {
		e.Ended, e.ExitStatus = time.UnixMilli(ended.Int64), cmp.Or(e.ExitStatus, string(e.Status))
	}
	return json.Unmarshal([]byte(parameters), &e.Parameters)
}

func (s *Store) stepsUpTo(ctx context.Context, e job.Execution) ([]job.StepExecution, error) {
	steps, err := collect(ctx, s.db, scanRecord[job.StepExecution], `select record from (
			select s.record, row_number() over (partition by s.name order by e.attempt desc, s.sequence desc) as age
			from millrace_execution e join millrace_step_execution s on s.execution = e.id
			where e.instance = $1 and e.attempt <= $2
		) as steps where age = 1`, e.Instance, e.Attempt)
	return seenFrom(e, steps), err
}

// seenFrom sorts steps, and gives those that count as running the status that follows from e's.
func seenFrom(e job.Execution, steps []job.StepExecution) []job.StepExecution {
	for i, step := range steps {
		switch {
		case !step.Status.Running():
		case step.Execution == e.ID && e.Status.Running():
			steps[i].Status = e.Status
		default: // its master died, and could not record its end
			steps[i].Status, steps[i].ExitStatus = job.Failed, string(job.Failed)
		}
	}
	slices.SortFunc(steps, func(a, b job.StepExecution) int { return cmp.Compare(a.ID(), b.ID()) })
	return steps
}

// StepExecutions implements [job.Executions].
func (s *Store) StepExecutions(ctx context.Context, execution int64) ([]job.StepExecution, error) {
	e, err := s.Execution(ctx, execution)
	if err != nil {
		return nil, err
	}
	steps, err := collect(ctx, s.db, scanRecord[job.StepExecution], "select record from millrace_step_execution where execution = $1", execution)
	return seenFrom(e, steps), s.dialect.classify(err)
}

// Instances implements [job.Executions].
func (s *Store) Instances(ctx context.Context, name string, offset, limit int) ([]job.Instance, error) {
	instances, err := collect(ctx, s.db, func(rows *sql.Rows, i *job.Instance) error { return rows.Scan(&i.ID, &i.Job) },
		"select id, job from millrace_instance where job = $1 order by id desc limit $2 offset $3", name, limit, offset)
	return instances, s.dialect.classify(err)
}

// Jobs implements [job.Executions].
func (s *Store) Jobs(ctx context.Context) ([]job.Tally, error) {
	jobs, err := collect(ctx, s.db, func(rows *sql.Rows, t *job.Tally) error { return rows.Scan(&t.Job, &t.Instances) },
		"select job, count(*) from millrace_instance group by job")
	slices.SortFunc(jobs, func(a, b job.Tally) int { return cmp.Compare(a.Job, b.Job) })
	return jobs, s.dialect.classify(err)
}

// Launch implements [job.Executions].
func (s *Store) Launch(ctx context.Context, e job.Execution) (id int64, err error) {
	parameters, err := json.Marshal(e.Parameters)
	if err != nil {
		return 0, err
	}
	err = s.transact(ctx, func(tx *sql.Tx) (err error) {
		if e.Instance != 0 {
			err = takeAttempt(ctx, tx, e.Instance, e.Attempt)
		} else {
			err = tx.QueryRowContext(ctx, `insert into millrace_instance (job, identity, serial, attempt) values ($1, $2, $3, $4)
				on conflict do nothing returning id`, e.Name, e.Identity, e.Serial, e.Attempt).Scan(&e.Instance)
		}
		if errors.Is(err, sql.ErrNoRows) {
			return job.ErrConflict
		}
		if err != nil {
			return err
		}
		return tx.QueryRowContext(ctx, `insert into millrace_execution
			(instance, attempt, round, parameters, file, dir, status, host, pid, token, restart_at, started, renewed)
			values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, `+s.dialect.now+`, `+s.dialect.now+`) returning id`,
			e.Instance, e.Attempt, e.Round, string(parameters), storable(e.File), storable(e.Dir), string(job.Started),
			e.Owner.Host, e.Owner.PID, e.Owner.Token, e.RestartAt).Scan(&id)
	})
	return id, err
}

func takeAttempt(ctx context.Context, tx *sql.Tx, instance, attempt int64) error {
	return change(ctx, tx, job.ErrConflict, "update millrace_instance set attempt = $1 where id = $2 and attempt = $3", attempt, instance, attempt-1)
}

// renew is the check of the lease. It locks the execution's row, so the rest of
// its transaction precedes any takeover.
func (s *Store) renew(ctx context.Context, q querier, id int64) error {
	return change(ctx, q, job.ErrNotOwner, "update millrace_execution set renewed = "+s.dialect.now+" where id = $1 and ended is null", id)
}

// Poll implements [job.Executions].
func (s *Store) Poll(ctx context.Context, id int64, renew bool) (status job.Status, err error) {
	if renew {
		err = s.renew(ctx, s.db, id)
	}
	if err == nil {
		err = s.db.QueryRowContext(ctx, "select status from millrace_execution where id = $1 and ended is null", id).Scan(&status)
	}
	if errors.Is(err, sql.ErrNoRows) {
		err = job.ErrNotOwner
	}
	return status, s.dialect.classify(err)
}

// RequestStop implements [job.Executions].
func (s *Store) RequestStop(ctx context.Context, id int64) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		return change(ctx, tx, nil, "update millrace_execution set status = $1 where id = $2 and status = $3", string(job.Stopping), id, string(job.Started))
	})
}

// End implements [job.Executions].
func (s *Store) End(ctx context.Context, id int64, outcome job.Outcome) error {
	return s.end(ctx, id, outcome, 0, job.ErrNotOwner)
}

// Depose implements [job.Executions].
func (s *Store) Depose(ctx context.Context, e job.Execution, outcome job.Outcome) error {
	return s.end(ctx, e.ID, outcome, e.Renewed.UnixMilli(), job.ErrConflict)
}

// end ends a running execution that was last renewed at renewed, or at any time if that is 0.
func (s *Store) end(ctx context.Context, id int64, outcome job.Outcome, renewed int64, otherwise error) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		return change(ctx, tx, otherwise, `update millrace_execution set status = $1, reason_code = $2, reason_text = $3, exit_status = $6, restart_at = $7,
			ended = `+s.dialect.now+`
			where id = $4 and ended is null and cast($5 as bigint) in (0, renewed)`,
			string(outcome.Status), storable(outcome.ReasonCode), storable(outcome.ReasonText), id, renewed, storable(outcome.ExitStatus), outcome.RestartAt)
	})
}

// Abandon implements [job.Executions].
func (s *Store) Abandon(ctx context.Context, e job.Execution) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := takeAttempt(ctx, tx, e.Instance, e.Attempt+1); err != nil {
			return err
		}
		return change(ctx, tx, job.ErrConflict, "update millrace_execution set status = $1 where id = $2 and ended is not null", string(job.Abandoned), e.ID)
	})
}
