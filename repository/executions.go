package repository

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/wire"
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
	e, err := first(s.executions(ctx, `e.instance = (select id from millrace_instance where job = $1 and identity = $2 order by serial desc limit 1)
		order by e.attempt desc limit 1`, name, identity))
	if err != nil && !errors.Is(err, job.ErrNotFound) {
		return e, err
	}
	// The mark is read second, so that a purge in between cannot hide the instance.
	marks, markErr := marksAfter(ctx, s.db, name, identity, e.Serial)
	if len(marks) > 0 || markErr != nil {
		return first(marks, s.dialect.classify(markErr))
	}
	return e, err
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
			e.host, e.pid, e.token, e.controller, e.launched_by, e.plan, e.raised, e.started, e.renewed, e.ended, `+s.dialect.now+`
		from millrace_execution e join millrace_instance i on i.id = e.instance where `+where, args...)
	if len(all) > 0 && err == nil {
		err = s.addSteps(ctx, all)
	}
	return all, s.dialect.classify(err)
}

func scanExecution(rows *sql.Rows, e *job.Execution) error {
	var parameters string
	var raised []byte
	var started, renewed, now int64
	var ended sql.NullInt64
	err := rows.Scan(&e.ID, &e.Instance, &e.Serial, &e.Attempt, &e.Newest,
		&e.Round, &e.Name, &e.Identity, &parameters, &e.File, &e.Dir, &e.Status, &e.ReasonCode, &e.ReasonText, &e.ExitStatus, &e.RestartAt,
		&e.Owner.Host, &e.Owner.PID, &e.Owner.Token, &e.Launcher.Controller, &e.Launcher.By, &e.Launcher.Plan, &raised, &started, &renewed, &ended, &now)
	if err == nil && raised != nil {
		err = wire.Unmarshal(raised, &e.Raised)
	}
	if err != nil {
		return err
	}
	e.Started, e.Renewed, e.Silence = time.UnixMilli(started), time.UnixMilli(renewed), time.Duration(now-renewed)*time.Millisecond
	if ended.Valid {
		e.Ended, e.ExitStatus = time.UnixMilli(ended.Int64), cmp.Or(e.ExitStatus, string(e.Status))
	}
	return json.Unmarshal([]byte(parameters), &e.Parameters)
}

// addSteps fills in the Steps of all executions, with one query.
func (s *Store) addSteps(ctx context.Context, all []job.Execution) error {
	ids, steps := make([]int64, len(all)), map[int64][]job.StepExecution{}
	for i, e := range all {
		ids[i] = e.ID
	}
	_, err := collect(ctx, s.db, func(rows *sql.Rows, step *job.StepExecution) error {
		var id int64
		err := scanRecordAfter(rows, step, &id)
		steps[id] = append(steps[id], *step)
		return err
	}, `select id, record from (
			select upto.id, s.record, row_number() over (partition by upto.id, s.name order by e.attempt desc, s.sequence desc) as age
			from millrace_execution upto
			join millrace_execution e on e.instance = upto.instance and e.attempt <= upto.attempt
			join millrace_step_execution s on s.execution = e.id
			where upto.id `+s.dialect.inList+`
		) as steps where age = 1`, list(ids))
	for i, e := range all {
		all[i].Steps = seenFrom(e, steps[e.ID])
	}
	return err
}

// seenFrom sorts steps, and gives those that count as running the status that follows from e's.
func seenFrom(e job.Execution, steps []job.StepExecution) []job.StepExecution {
	for i, step := range steps {
		switch {
		case !step.Status.Running():
		case step.Execution == e.ID && e.Status.Running():
			steps[i].Status = e.Status
		default: // its master died, and could not record its end
			steps[i].Status, steps[i].ExitStatus, steps[i].Waiting = job.Failed, string(job.Failed), ""
		}
	}
	slices.SortFunc(steps, func(a, b job.StepExecution) int { return cmp.Compare(a.ID(), b.ID()) })
	return steps
}

// Launch implements [job.Executions].
func (s *Store) Launch(ctx context.Context, e job.Launch) (int64, error) {
	return s.launch(ctx, e, func(*sql.Tx, int64) error { return nil })
}

// launch stores the execution, and what also writes, in one transaction.
func (s *Store) launch(ctx context.Context, e job.Launch, also func(tx *sql.Tx, id int64) error) (id int64, err error) {
	parameters, err := json.Marshal(e.Parameters)
	if err != nil {
		return 0, err
	}
	raised, err := wire.Marshal(e.Raised)
	if err != nil {
		return 0, err
	}
	err = s.transact(ctx, func(tx *sql.Tx) error {
		instance, err := takeInstance(ctx, tx, e.Execution)
		if err == nil && e.MaxConcurrent > 0 {
			err = checkRoom(ctx, tx, e)
		}
		if err != nil {
			return err
		}
		w := &writer{tx: tx}
		w.err = tx.QueryRowContext(ctx, `insert into millrace_execution
			(instance, job, attempt, round, parameters, file, dir, status, host, pid, token, restart_at, controller, launched_by, plan, raised, started, renewed)
			values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, `+s.dialect.now+`, `+s.dialect.now+`) returning id`,
			instance, e.Name, e.Attempt, e.Round, string(parameters), storable(e.File), storable(e.Dir), string(job.Started),
			e.Owner.Host, e.Owner.PID, e.Owner.Token, e.RestartAt,
			storable(e.Launcher.Controller), storable(e.Launcher.By), storable(e.Launcher.Plan), raised).Scan(&id)
		w.upsert(ctx, "millrace_outline", "execution", "", []row{{[]any{id}, e.Outline}})
		if w.err != nil {
			return w.err
		}
		return also(tx, id)
	})
	return id, err
}

// lockJob adds to a job's number of instances. Until tx ends, no other launch or
// purge of the job gets past this call.
func lockJob(ctx context.Context, tx *sql.Tx, name string, instances int64) error {
	return change(ctx, tx, nil, `insert into millrace_job (name, instances) values ($1, $2)
		on conflict (name) do update set instances = millrace_job.instances + excluded.instances`, name, instances)
}

// takeInstance locks e's job and takes its attempt, in a new instance if it has none.
func takeInstance(ctx context.Context, tx *sql.Tx, e job.Execution) (instance int64, err error) {
	if e.Instance != 0 {
		if err := lockJob(ctx, tx, e.Name, 0); err != nil {
			return 0, err
		}
		return e.Instance, takeAttempt(ctx, tx, e.Instance, e.Attempt)
	}
	if err := lockJob(ctx, tx, e.Name, 1); err != nil {
		return 0, err
	}
	if marks, err := marksAfter(ctx, tx, e.Name, e.Identity, e.Serial-1); len(marks) > 0 || err != nil {
		return 0, cmp.Or(err, job.ErrConflict)
	}
	err = tx.QueryRowContext(ctx, `insert into millrace_instance (job, identity, serial, attempt) values ($1, $2, $3, $4)
		on conflict do nothing returning id`, e.Name, e.Identity, e.Serial, e.Attempt).Scan(&instance)
	if errors.Is(err, sql.ErrNoRows) {
		err = job.ErrConflict
	}
	return instance, err
}

func checkRoom(ctx context.Context, tx *sql.Tx, e job.Launch) error {
	var running int
	err := tx.QueryRowContext(ctx, "select count(*) from millrace_execution where ended is null and "+unindexed("job")+" = $1", e.Name).Scan(&running)
	if err == nil && running >= e.MaxConcurrent {
		return job.ErrFull
	}
	return err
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
		return change(ctx, tx, nil, "update millrace_execution set status = $1 where id = $2 and ended is null", string(job.Stopping), id)
	})
}

// Shift implements [job.Executions].
func (s *Store) Shift(ctx context.Context, id int64, from, to job.Status) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		return change(ctx, tx, job.ErrConflict, "update millrace_execution set status = $1 where id = $2 and status = $3 and ended is null", string(to), id, string(from))
	})
}

// Raise implements [job.Executions].
func (s *Store) Raise(ctx context.Context, id int64, raised []job.Raised) error {
	record, err := wire.Marshal(raised)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		return change(ctx, tx, job.ErrNotOwner, "update millrace_execution set raised = $1 where id = $2 and ended is null", record, id)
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
		outcome := e.AbandonedOutcome()
		return change(ctx, tx, job.ErrConflict, "update millrace_execution set status = $1, reason_code = $2, reason_text = $3 where id = $4 and ended is not null",
			string(outcome.Status), outcome.ReasonCode, outcome.ReasonText, e.ID)
	})
}
