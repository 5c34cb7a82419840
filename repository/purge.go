package repository

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
)

// One transaction of a purge looks at so many executions, or deletes so many
// lanes, runs or rejects.
const (
	purgeExecutions = 200
	purgeRows       = 2000
)

// marksAfter returns the mark of an identity, if a purge has left one of a later serial.
func marksAfter(ctx context.Context, q querier, name, identity string, serial int64) ([]job.Execution, error) {
	return collect(ctx, q, func(rows *sql.Rows, e *job.Execution) error {
		var ended int64
		err := rows.Scan(&e.ID, &e.Serial, &e.Status, &ended)
		e.Name, e.Identity, e.Newest, e.Purged = name, identity, e.ID, true
		e.Started, e.Ended = time.UnixMilli(ended), time.UnixMilli(ended)
		return err
	}, "select execution, serial, status, ended from millrace_purged where job = $1 and identity = $2 and serial > $3", name, identity, serial)
}

// purge is one call of [Store.Purge].
type purge struct {
	*Store
	dryRun bool
	// cutoff is the time before which an instance must have ended, and last the
	// ID beyond which none has.
	cutoff, last int64
	done         job.Purged
}

// Purge implements [job.History].
func (s *Store) Purge(ctx context.Context, query job.PurgeQuery) (job.Purged, error) {
	p := &purge{Store: s, dryRun: query.DryRun}
	err := p.run(ctx, query)
	return p.done, s.dialect.classify(err)
}

func (p *purge) run(ctx context.Context, query job.PurgeQuery) error {
	jobs, err := p.Jobs(ctx)
	if err == nil {
		err = p.db.QueryRowContext(ctx, "select "+p.dialect.now).Scan(&p.cutoff)
	}
	if p.cutoff += 1 - query.OlderThan.Milliseconds(); err == nil {
		p.last, err = p.lastUntil(ctx, p.cutoff)
	}
	for _, tally := range jobs {
		for _, status := range []job.Status{job.Completed, job.Abandoned} {
			for after := int64(0); after < p.last && err == nil && (query.Job == "" || query.Job == tally.Job); {
				after, err = p.batch(ctx, tally.Job, status, after)
			}
		}
	}
	if err != nil || p.dryRun {
		return err
	}
	return p.sweep(ctx)
}

// candidate is an execution whose instance is purged if it is due.
type candidate struct {
	id, attempts int64
	due          bool
}

// batch purges among the executions that follow after, and returns how far it has come.
func (p *purge) batch(ctx context.Context, name string, status job.Status, after int64) (int64, error) {
	var found []candidate
	find := func(q querier) (due []int64, err error) {
		// Only a completion that leaves nothing to rerun has no reason.
		found, err = collect(ctx, q, func(rows *sql.Rows, c *candidate) error { return rows.Scan(&c.id, &c.attempts, &c.due) },
			fmt.Sprintf(`select e.id, e.attempt, e.ended < $5 and e.reason_code in ('', $6)
				and e.attempt = (select max(attempt) from millrace_execution where instance = e.instance)
			from millrace_execution e where e.job = $1 and e.status = $2 and %s > $3 and %[1]s <= $4 order by %[1]s limit %d`, p.dialect.rank, purgeExecutions),
			name, string(status), after, p.last, p.cutoff, job.ReasonAbandoned)
		for _, c := range found {
			if c.due {
				due = append(due, c.id)
			}
		}
		return due, err
	}
	due, err := find(p.db)
	if len(due) > 0 && err == nil && !p.dryRun {
		err = p.inTurn(ctx, func(tx *sql.Tx) (err error) {
			if err = lockJob(ctx, tx, name, 0); err == nil {
				due, err = find(tx) // as they are under the lock
			}
			if err != nil {
				return err
			}
			return p.replaceByMarks(ctx, tx, name, due)
		})
	}
	if err != nil {
		return after, err
	}
	for _, c := range found {
		if after = c.id; c.due {
			p.done.Instances++
			p.done.Executions += c.attempts
		}
	}
	if len(found) < purgeExecutions {
		after = p.last
	}
	return after, nil
}

// replaceByMarks deletes the instances of executions, and leaves their steps to the sweep.
func (p *purge) replaceByMarks(ctx context.Context, tx *sql.Tx, name string, executions []int64) error {
	w := &writer{tx: tx, err: lockJob(ctx, tx, name, -int64(len(executions)))}
	w.exec(ctx, `insert into millrace_purged (job, identity, serial, execution, status, ended)
		select job, identity, serial, id, status, ended from (
			select i.job, i.identity, i.serial, e.id, e.status, e.ended, row_number() over (partition by i.identity order by i.serial desc) as age
			from millrace_execution e join millrace_instance i on i.id = e.instance where e.id `+p.dialect.inList+`
		) as gone where age = 1
		on conflict (job, identity) do update set serial = excluded.serial, execution = excluded.execution, status = excluded.status, ended = excluded.ended
		where excluded.serial > millrace_purged.serial`, list(executions))
	w.exec(ctx, "delete from millrace_instance where id in (select instance from millrace_execution where id "+p.dialect.inList+")", list(executions))
	return w.err
}

// stepTables holds the tables that belong to steps, with their keys.
var stepTables = [][2]string{
	{"millrace_reject", "step, lane, number"},
	{"millrace_run", "step, lane, execution, number"},
	{"millrace_lane", "step, lane"},
}

// sweep deletes the steps that have lost their instance, in this purge or in one that was cut short.
func (p *purge) sweep(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		err = p.inTurn(ctx, func(tx *sql.Tx) error {
			keys, err := collect(ctx, tx, scanValue[string], "select key from millrace_step where instance is null order by instance limit $1", purgeExecutions)
			more = len(keys) > 0
			for i, room := 0, int64(purgeRows); i < len(keys) && room > 0 && err == nil; i++ {
				room, err = deleteStep(ctx, tx, keys[i], room)
			}
			return err
		})
	}
	return err
}

// deleteStep deletes a step, or as many of its rows as there is room for, and returns the room that is left.
func deleteStep(ctx context.Context, tx *sql.Tx, key string, room int64) (int64, error) {
	for _, table := range stepTables {
		result, err := tx.ExecContext(ctx, fmt.Sprintf("delete from %s where (%s) in (select %[2]s from %[1]s where step = $1 order by %[2]s limit $2)", table[0], table[1]), key, room)
		if err != nil {
			return 0, err
		}
		deleted, err := result.RowsAffected()
		if room -= deleted; room == 0 || err != nil {
			return 0, err
		}
	}
	return room, change(ctx, tx, nil, "delete from millrace_step where key = $1", key)
}

// inTurn runs a transaction and then rests for as long as that took, since
// SQLite has no queue for those who wait to write.
func (p *purge) inTurn(ctx context.Context, write func(*sql.Tx) error) error {
	start := time.Now()
	if err := chunk.Persist(ctx, func() error { return p.transact(ctx, write) }); err != nil {
		return err
	}
	select {
	case <-time.After(time.Since(start)):
	case <-ctx.Done(): // the next statement says so
	}
	return nil
}
