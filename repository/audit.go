package repository

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"time"
)

// Action is an entry of the audit record. Nothing deletes one.
type Action struct {
	// ID and At are the repository's.
	ID            int64
	At            time.Time
	Actor, Source string
	Action        string
	Job           string
	Execution     int64
	Detail        string
	Outcome       string
	ReasonText    string
}

// Record stores an action, and returns its ID.
func (s *Store) Record(ctx context.Context, a Action) (id int64, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) (err error) {
		id, err = s.record(ctx, tx, a)
		return err
	})
	return id, err
}

func (s *Store) record(ctx context.Context, tx *sql.Tx, a Action) (id int64, err error) {
	err = tx.QueryRowContext(ctx, `insert into millrace_action (at, actor, source, action, job, execution, detail, outcome, reason)
		values (`+s.dialect.now+`, $1, $2, $3, $4, $5, $6, $7, $8) returning id`,
		storable(a.Actor), storable(a.Source), a.Action, storable(a.Job), a.Execution, storable(a.Detail), a.Outcome, storable(a.ReasonText)).Scan(&id)
	return id, err
}

// Conclude stores how an action has ended.
func (s *Store) Conclude(ctx context.Context, a Action) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		return change(ctx, tx, nil, "update millrace_action set outcome = $1, reason = $2, detail = $3 where id = $4",
			a.Outcome, storable(a.ReasonText), storable(a.Detail), a.ID)
	})
}

// Actions returns up to limit, newest first, with IDs below before unless that is 0.
func (s *Store) Actions(ctx context.Context, before int64, limit int) ([]Action, error) {
	all, err := collect(ctx, s.db, func(rows *sql.Rows, a *Action) error {
		return rows.Scan(&a.ID, moment{&a.At}, &a.Actor, &a.Source, &a.Action, &a.Job, &a.Execution, &a.Detail, &a.Outcome, &a.ReasonText)
	}, "select id, at, actor, source, action, job, execution, detail, outcome, reason from millrace_action where id < $1 order by id desc limit $2",
		cmp.Or(before, math.MaxInt64), limit)
	return all, s.dialect.classify(err)
}

// OpenSession stores a browser's sign-in under a digest of its cookie, and
// deletes those that have expired.
func (s *Store) OpenSession(ctx context.Context, digest, name string, life time.Duration) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := change(ctx, tx, nil, "delete from millrace_session where expires <= "+s.dialect.now); err != nil {
			return err
		}
		return change(ctx, tx, nil, "insert into millrace_session (digest, name, expires) values ($1, $2, "+s.dialect.now+" + $3)",
			digest, storable(name), life.Milliseconds())
	})
}

// Session returns the name under which a session was opened, if it is still open.
func (s *Store) Session(ctx context.Context, digest string) (name string, open bool, err error) {
	names, err := collect(ctx, s.db, func(rows *sql.Rows, name *string) error { return rows.Scan(name) },
		"select name from millrace_session where digest = $1 and expires > "+s.dialect.now, digest)
	name, err = only(names, s.dialect.classify(err))
	return name, len(names) > 0, err
}

// CloseSession ends a session, if there is one.
func (s *Store) CloseSession(ctx context.Context, digest string) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		return change(ctx, tx, nil, "delete from millrace_session where digest = $1", digest)
	})
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.dialect.classify(s.db.PingContext(ctx)) }
