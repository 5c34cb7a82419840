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
	return s.executions(ctx, "$1 in ('', i.job) and $2 in ('', e.status) order by e.id desc limit $3", query.Job, string(query.Status), query.Limit)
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
			e.round, i.job, i.identity, e.parameters, e.file, e.dir, e.status, e.reason_code, e.reason_text,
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
		&e.Round, &e.Name, &e.Identity, &parameters, &e.File, &e.Dir, &e.Status, &e.ReasonCode, &e.ReasonText,
		&e.Owner.Host, &e.Owner.PID, &e.Owner.Token, &started, &renewed, &ended, &now)
	if err != nil {
		return err
	}
	e.Started, e.Renewed, e.Silence = time.UnixMilli(started), time.UnixMilli(renewed), time.Duration(now-renewed)*time.Millisecond
	if ended.Valid {
		e.Ended = time.UnixMilli(ended.Int64)
	}
	return json.Unmarshal([]byte(parameters), &e.Parameters)
}

func (s *Store) stepsUpTo(ctx context.Context, e job.Execution) ([]job.StepExecution, error) {
	steps, err := collect(ctx, s.db, scanRecord[job.StepExecution], `select record from (
			select s.record, row_number() over (partition by s.name order by e.attempt desc) as age
			from millrace_execution e join millrace_step_execution s on s.execution = e.id
			where e.instance = $1 and e.attempt <= $2
		) as steps where age = 1`, e.Instance, e.Attempt)
	for i, step := range steps {
		// A step whose master died could not record its own end.
		if step.Status.Running() && (step.Execution != e.ID || !e.Status.Running()) {
			steps[i].Status = job.Failed
		}
	}
	slices.SortFunc(steps, func(a, b job.StepExecution) int { return cmp.Or(a.Position-b.Position, cmp.Compare(a.Name, b.Name)) })
	return steps, err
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
			(instance, attempt, round, parameters, file, dir, status, host, pid, token, started, renewed)
			values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, `+s.dialect.now+`, `+s.dialect.now+`) returning id`,
			e.Instance, e.Attempt, e.Round, string(parameters), storable(e.File), storable(e.Dir), string(job.Started),
			e.Owner.Host, e.Owner.PID, e.Owner.Token).Scan(&id)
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
		return change(ctx, tx, otherwise, `update millrace_execution set status = $1, reason_code = $2, reason_text = $3, ended = `+s.dialect.now+`
			where id = $4 and ended is null and cast($5 as bigint) in (0, renewed)`,
			string(outcome.Status), storable(outcome.ReasonCode), storable(outcome.ReasonText), id, renewed)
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
