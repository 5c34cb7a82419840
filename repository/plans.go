package repository

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"github.com/millrace/millrace/core/job"
)

// keptFirings is how many of a plan's firings are remembered.
const keptFirings = 1000

// Plan is a planned job.
type Plan struct {
	ID         int64
	Job        string
	Parameters map[string]string
	// Cron is empty for a plan that fires Once.
	Cron   string
	Once   time.Time
	Zone   string
	Missed string
	New    bool
	Paused bool
	// Due is the first time that has not been dealt with, or zero if none is left.
	Due time.Time
}

// Firing is what became of one of a plan's times.
type Firing struct {
	Planned time.Time
	// Fired is by the repository's clock.
	Fired      time.Time
	Outcome    string
	Execution  int64
	ReasonText string
}

// Advance deals with a plan's times from From up to, but without, To.
type Advance struct {
	Plan     int64
	From, To time.Time
	Firings  []Firing
}

// moment is a time as a column of milliseconds, in which 0 is the zero time.
type moment struct{ *time.Time }

func (m moment) Value() (driver.Value, error) {
	if m.IsZero() {
		return int64(0), nil
	}
	return m.UnixMilli(), nil
}

func (m moment) Scan(column any) error {
	if milliseconds, _ := column.(int64); milliseconds != 0 {
		*m.Time = time.UnixMilli(milliseconds).UTC()
	}
	return nil
}

// AddPlan returns the ID of the plan, which no other has ever had.
func (s *Store) AddPlan(ctx context.Context, p Plan) (id int64, err error) {
	parameters, err := json.Marshal(p.Parameters)
	if err != nil {
		return 0, err
	}
	err = s.transact(ctx, func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `insert into millrace_plan (job, parameters, cron, once, zone, missed, fresh, paused, due)
			values ($1, $2, $3, $4, $5, $6, $7, $8, $9) returning id`,
			p.Job, string(parameters), p.Cron, moment{&p.Once}, p.Zone, p.Missed, p.New, p.Paused, moment{&p.Due}).Scan(&id)
	})
	return id, err
}

// Plan returns the plan of that ID, or job.ErrNotFound.
func (s *Store) Plan(ctx context.Context, id int64) (Plan, error) {
	p, err := only(s.plans(ctx, "id = $1", id))
	if err == nil && p.ID == 0 {
		err = noPlan(id)
	}
	return p, err
}

func noPlan(id int64) error { return fmt.Errorf("plan %d: %w", id, job.ErrNotFound) }

// Plans returns all, in the order in which they were added.
func (s *Store) Plans(ctx context.Context) ([]Plan, error) { return s.plans(ctx, "true") }

// DuePlans returns those that are not paused, and have a time up to now to deal with.
func (s *Store) DuePlans(ctx context.Context, now time.Time) ([]Plan, error) {
	return s.plans(ctx, "not paused and due > 0 and due <= $1", moment{&now})
}

func (s *Store) plans(ctx context.Context, where string, args ...any) ([]Plan, error) {
	all, err := collect(ctx, s.db, func(rows *sql.Rows, p *Plan) error {
		var parameters []byte
		if err := rows.Scan(&p.ID, &p.Job, &parameters, &p.Cron, moment{&p.Once}, &p.Zone, &p.Missed, &p.New, &p.Paused, moment{&p.Due}); err != nil {
			return err
		}
		return json.Unmarshal(parameters, &p.Parameters)
	}, "select id, job, parameters, cron, once, zone, missed, fresh, paused, due from millrace_plan where "+where+" order by id", args...)
	return all, s.dialect.classify(err)
}

// PausePlan keeps a plan from being advanced, or lets it again.
func (s *Store) PausePlan(ctx context.Context, id int64, paused bool) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		return change(ctx, tx, noPlan(id), "update millrace_plan set paused = $1 where id = $2", paused, id)
	})
}

// RemovePlan deletes a plan and its firings.
func (s *Store) RemovePlan(ctx context.Context, id int64) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		return change(ctx, tx, noPlan(id), "delete from millrace_plan where id = $1", id)
	})
}

// AdvancePlan stores firings that have launched nothing. It returns
// [ErrSuperseded] if the plan has been advanced, paused or removed.
func (s *Store) AdvancePlan(ctx context.Context, a Advance) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return s.advance(ctx, tx, a) })
}

func (s *Store) advance(ctx context.Context, tx *sql.Tx, a Advance) error {
	err := change(ctx, tx, ErrSuperseded, "update millrace_plan set due = $1 where id = $2 and due = $3 and not paused", moment{&a.To}, a.Plan, moment{&a.From})
	for i := 0; i < len(a.Firings) && err == nil; i++ {
		f := a.Firings[i]
		err = change(ctx, tx, nil, "insert into millrace_firing (plan, planned, fired, outcome, execution, reason) values ($1, $2, "+s.dialect.now+", $3, $4, $5)",
			a.Plan, moment{&f.Planned}, f.Outcome, f.Execution, storable(f.ReasonText))
	}
	if err != nil {
		return err
	}
	return change(ctx, tx, nil, `delete from millrace_firing where plan = $1
		and planned <= (select planned from millrace_firing where plan = $1 order by planned desc limit 1 offset $2)`, a.Plan, keptFirings)
}

// Firings returns up to limit of a plan's, newest first.
func (s *Store) Firings(ctx context.Context, plan int64, limit int) ([]Firing, error) {
	all, err := collect(ctx, s.db, func(rows *sql.Rows, f *Firing) error {
		return rows.Scan(moment{&f.Planned}, moment{&f.Fired}, &f.Outcome, &f.Execution, &f.ReasonText)
	}, "select planned, fired, outcome, execution, reason from millrace_firing where plan = $1 order by planned desc limit $2", plan, limit)
	return all, s.dialect.classify(err)
}
