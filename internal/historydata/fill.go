// Package historydata fills a job repository with a long history, for benchmarks.
package historydata

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/wire"
	"github.com/millrace/millrace/repository"
)

const (
	// Jobs is how many jobs take turns. They are named job0, job1 and so on.
	Jobs = 50
	// Retired is one more, which has the oldest fifth of the history to itself.
	Retired = "retired"
	// Step is the name of each job's one step.
	Step = "load"
	// Interval is the time between two starts. The last was that long ago.
	Interval = time.Minute
)

// Fill creates a repository at location, as [repository.Open] does, with so many
// ended executions, whose IDs start at 1. Every 20th has completed an instance
// whose first execution failed, and every 1,000th has left rejects.
func Fill(ctx context.Context, location string, executions int64) (err error) {
	store, err := repository.Open(ctx, location)
	if err != nil {
		return err
	}
	if err := store.Close(); err != nil {
		return err
	}
	all, err := statements(executions)
	if err != nil {
		return err
	}
	driver, override := "sqlite", ""
	if repository.IsURL(location) {
		driver, override = "pgx", "overriding system value"
		for _, table := range []string{"millrace_instance", "millrace_execution"} {
			all = append(all, statement{text: fmt.Sprintf("select setval(pg_get_serial_sequence('%s', 'id'), %d)", table, executions)})
		}
		all = append(all, statement{text: "analyze"}) // as autovacuum would have
	}
	db, err := sql.Open(driver, location)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	for _, s := range all {
		if s.into != "" {
			s.text = fmt.Sprintf("insert into %s %s %s", s.into, override, s.text)
		}
		if _, err := db.ExecContext(ctx, s.text, s.args...); err != nil {
			return fmt.Errorf("fill %s: %w", s.into, err)
		}
	}
	return nil
}

// statement is text, which is a query if its rows go into a table.
type statement struct {
	into, text string
	args       []any
}

func statements(executions int64) ([]statement, error) {
	counts, now := chunk.Counts{Read: 120_000, Written: 118_500, Filtered: 1500, Commits: 12}, time.Now()
	step := job.StepExecution{
		Name: Step, Sequence: 1, Outcome: job.Outcome{Status: job.Completed, ExitStatus: string(job.Completed)}, Mode: "sequential", Starts: 1, Started: now, Ended: now,
		Progress: job.Progress{Counts: counts, Lanes: job.LaneCounts{Total: 1, Completed: 1}, Part: 1},
		Samples:  []job.Sample{{}, {At: time.Second, Read: 70_000, Written: 69_000}, {At: 2 * time.Second, Read: counts.Read, Written: counts.Written}},
	}
	var records [4][]any
	for i, value := range []any{
		step, job.Outline{{Name: Step, Kind: job.KindStep}},
		job.StepState{Name: Step, Complete: true, Clean: true}, job.Lane{Status: job.Completed, Counts: counts},
	} {
		record, err := wire.Marshal(value)
		if err != nil {
			return nil, err
		}
		records[i] = []any{record}
	}
	started := fmt.Sprintf("%d + n * %d", now.UnixMilli()-(executions+1)*Interval.Milliseconds(), Interval.Milliseconds())
	numbers := fmt.Sprintf("with recursive numbers(n) as (select cast(1 as bigint) union all select n + 1 from numbers where n < %d) ", executions)
	const instance = "(case when n % 20 = 0 then n - 1 else n end)"
	name := fmt.Sprintf("case when %s <= %d then '%s' else 'job' || (%[1]s / 20 %% %[4]d) end", instance, executions/5, Retired, Jobs)
	return []statement{
		{"millrace_instance (id, job, identity, serial, attempt)",
			numbers + `select n, ` + name + `, 'day' || n, 1, case when n % 20 = 19 then 2 else 1 end from numbers where n % 20 <> 0`, nil},
		{"millrace_execution (id, instance, job, attempt, round, parameters, file, dir, status, reason_code, host, pid, token, started, renewed, ended)",
			numbers + `select n, ` + instance + `, ` + name + `, case when n % 20 = 0 then 2 else 1 end, 0,
				'{"input":"/data/in/' || n || '.csv"}', '/etc/jobs/load.yaml', '/data', case when n % 20 = 19 then 'FAILED' else 'COMPLETED' end,
				case when n % 20 = 19 then 'parse' when n % 1000 = 0 then 'rejects' else '' end, 'batch1', 4242, 'gone', ` +
				started + `, ` + started + ` + 2000, ` + started + ` + 2000 from numbers`, nil},
		{"millrace_job (name, instances)", "select job, count(*) from millrace_instance group by job", nil},
		{"millrace_step_execution (execution, sequence, name, record)", "select id, 1, '" + Step + "', $1 from millrace_execution order by id", records[0]},
		{"millrace_outline (execution, record)", "select id, $1 from millrace_execution order by id", records[1]},
		{"millrace_step (key, instance, name, round, record)", "select 'key' || id, id, '" + Step + "', 0, $1 from millrace_instance order by id", records[2]},
		{"millrace_lane (step, lane, status, rejects, record)", "select key, 0, 'COMPLETED', false, $1 from millrace_step", records[3]},
	}, nil
}
