package repository

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/millrace/millrace/core/job"
)

// Custody says whether controllers go on with an execution whose master is gone.
type Custody string

// The kinds of custody.
const (
	Unwatched Custody = ""
	Watched   Custody = "watched"
	// Held is watched again once its execution is resumed.
	Held Custody = "held"
)

// Launch is what is known of how an execution came about.
type Launch struct {
	Execution int64
	Custody   Custody
	// Deaths counts the masters that have died in a row before this one.
	Deaths int
	// Successor is the next execution of the instance, or 0.
	Successor int64
}

// Occasion is what is stored with an execution, or not at all.
type Occasion struct {
	// Request, unless empty, can be used once.
	Request string
	Custody Custody
	Deaths  int
	// Takeover requires that the execution before is still watched.
	Takeover bool
	// Action, unless nil, gets the execution's ID.
	Action *Action
	// Advance, unless nil, gets it in its last firing.
	Advance *Advance
}

// ErrSuperseded means that the occasion has passed: another process has dealt
// with the request, the plan's time or the takeover.
var ErrSuperseded = errors.New("another process has dealt with it")

// LaunchOn is [Store.Launch] that also stores the occasion. e.ID is that of the
// execution before, if there is one.
func (s *Store) LaunchOn(ctx context.Context, e job.Launch, o Occasion) (int64, error) {
	return s.launch(ctx, e, func(tx *sql.Tx, id int64) error {
		err := change(ctx, tx, ErrSuperseded, `insert into millrace_launch (execution, request, custody, deaths)
			values ($1, nullif($2, ''), $3, $4) on conflict do nothing`, id, storable(o.Request), string(o.Custody), o.Deaths)
		switch {
		case err != nil || e.Attempt == 1:
		case o.Takeover:
			err = change(ctx, tx, ErrSuperseded, "update millrace_launch set successor = $1 where execution = $2 and custody = 'watched'", id, e.ID)
		default:
			err = change(ctx, tx, nil, "update millrace_launch set successor = $1 where execution = $2", id, e.ID)
		}
		if err == nil && o.Action != nil {
			action := *o.Action
			action.Execution = id
			_, err = s.record(ctx, tx, action)
		}
		if err == nil && o.Advance != nil {
			advance := *o.Advance
			advance.Firings = slices.Clone(advance.Firings)
			advance.Firings[len(advance.Firings)-1].Execution = id
			err = s.advance(ctx, tx, advance)
		}
		return err
	})
}

// LaunchOf returns that of an execution, or the zero value.
func (s *Store) LaunchOf(ctx context.Context, execution int64) (Launch, error) {
	return only(s.launches(ctx, "execution = $1", execution))
}

// LaunchFor returns that of a request, or the zero value.
func (s *Store) LaunchFor(ctx context.Context, request string) (Launch, error) {
	return only(s.launches(ctx, "request = $1", storable(request)))
}

// Watched returns the launches that are in the custody of controllers.
func (s *Store) Watched(ctx context.Context) ([]Launch, error) {
	return s.launches(ctx, "custody = 'watched' order by execution")
}

func (s *Store) launches(ctx context.Context, where string, args ...any) ([]Launch, error) {
	all, err := collect(ctx, s.db, func(rows *sql.Rows, l *Launch) error {
		return rows.Scan(&l.Execution, &l.Custody, &l.Deaths, &l.Successor)
	}, "select execution, custody, deaths, successor from millrace_launch where "+where, args...)
	return all, s.dialect.classify(err)
}

func only[T any](all []T, err error) (one T, _ error) {
	if len(all) > 0 {
		one = all[0]
	}
	return one, err
}

// MoveCustody changes that of an execution, and reports whether it was from.
func (s *Store) MoveCustody(ctx context.Context, execution int64, from, to Custody) (bool, error) {
	err := s.transact(ctx, func(tx *sql.Tx) error {
		return change(ctx, tx, ErrSuperseded, "update millrace_launch set custody = $1 where execution = $2 and custody = $3", string(to), execution, string(from))
	})
	if errors.Is(err, ErrSuperseded) {
		return false, nil
	}
	return err == nil, err
}
