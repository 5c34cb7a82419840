package historydata

import (
	"flag"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace/millrace/core/job"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/repository"
)

var executions = flag.Int64("executions", 1200, "the length of the history, a multiple of 100; with -v, each call's time is logged")

func TestALongHistoryIsListedLaunchedIntoAndPurged(t *testing.T) {
	var postgres testserver.SharedPostgres
	defer postgres.Close()
	t.Run("sqlite", func(t *testing.T) { exercise(t, filepath.Join(t.TempDir(), "jobs.db"), *executions) })
	t.Run("postgres", func(t *testing.T) { exercise(t, postgres.Database(t), *executions) })
}

func exercise(t *testing.T, location string, n int64) {
	ctx := t.Context()
	et.Must(t, Fill(ctx, location, n))
	s, err := repository.Open(ctx, location)
	et.Must(t, err)
	defer s.Close()
	// PostgreSQL may change its plan at a statement's sixth use.
	timed := func(what string, call func() error) {
		var slowest time.Duration
		for range 7 {
			start := time.Now()
			et.Must(t, call())
			slowest = max(slowest, time.Since(start))
		}
		t.Log(slowest, what)
	}
	last, err := s.Execution(ctx, n)
	et.Must(t, err)
	startOf := func(id int64) time.Time { return last.Started.Add(time.Duration(id-n) * Interval) }

	for _, c := range []struct {
		query job.Query
		want  []int64
	}{
		{job.Query{}, []int64{n, n - 1}},
		{job.Query{Before: 3}, []int64{2, 1}},
		{job.Query{Job: Retired}, []int64{n / 5, n/5 - 1}},
		{job.Query{Job: Retired, Status: job.Failed, Before: 40}, []int64{39, 19}},
		{job.Query{Job: Retired, Status: job.Stopped}, nil},
		{job.Query{Job: "unknown", Status: job.Completed}, nil},
		{job.Query{Status: job.Failed}, []int64{n - 1, n - 21}},
		{job.Query{Status: job.Abandoned}, nil},
		{job.Query{Running: true}, nil},
		{job.Query{Running: true, Job: Retired}, nil},
		{job.Query{Instance: 19, Job: Retired}, []int64{20, 19}},
		{job.Query{Since: startOf(n)}, []int64{n}},
		{job.Query{Since: startOf(n + 1)}, nil},
		{job.Query{Until: startOf(1)}, nil},
		{job.Query{Since: startOf(2), Until: startOf(n)}, []int64{n - 1, n - 2}},
		{job.Query{Status: job.Completed, Since: startOf(19), Until: startOf(21)}, []int64{20}},
	} {
		var ids []int64
		timed(fmt.Sprintf("%+v", c.query), func() error {
			query := c.query
			query.Limit, ids = 20, nil
			page, err := s.List(ctx, query)
			for _, e := range page[:min(len(page), 2)] {
				ids = append(ids, e.ID)
				et.Equal(t, "read", e.Counts().Read, 120_000)
			}
			return err
		})
		et.Equal(t, fmt.Sprintf("%+v", c.query), ids, c.want)
	}
	timed("last executions", func() error {
		all, err := s.LastExecutions(ctx)
		et.Equal(t, "the retired job's", all[len(all)-1].ID, n/5)
		return err
	})
	timed("launch", func() error {
		e, _ := s.Latest(ctx, Retired, "day1")
		id, err := s.Launch(ctx, job.Launch{Execution: job.Execution{Call: e.Call, Serial: e.Serial + 1, Attempt: 1}, MaxConcurrent: 7})
		et.Equal(t, "a new ID", id > n, true)
		return err
	})

	query, start := job.PurgeQuery{OlderThan: time.Since(startOf(1100)) - Interval/2, DryRun: true}, time.Now()
	for _, want := range []job.Purged{{Instances: 1044, Executions: 1098}, {Instances: 1044, Executions: 1098}, {}} {
		purged, err := s.Purge(ctx, query)
		et.Must(t, err)
		et.Equal(t, "purged", purged, want)
		query.DryRun = false
	}
	t.Log(time.Since(start), "purges")
	spared, err := s.List(ctx, job.Query{Before: 1102})
	et.Must(t, err)
	et.Equal(t, "spared: the young one, and both of the instance with rejects", len(spared), 3)
}
