package repository

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
)

func TestRacersTakeNoMorePlacesThanThereAre(t *testing.T) {
	everywhere(t, func(t *testing.T, location string) {
		stores := []*Store{open(t, location), open(t, location), open(t, location)}
		launch(t, stores[0], proposal("other", "monday", 1))
		equal(t, "winners", race(t, func(i int) error {
			_, err := stores[i%3].Launch(t.Context(), job.Launch{Execution: proposal("bill", fmt.Sprint(i), 1), MaxConcurrent: 3})
			if errors.Is(err, job.ErrFull) {
				return job.ErrConflict
			}
			return err
		}), 3)
		jobs, err := stores[0].Jobs(t.Context())
		is(t, err, nil)
		equal(t, "jobs", jobs, []job.Tally{{Job: "bill", Instances: 3}, {Job: "other", Instances: 1}})
		equal(t, "instances", rowsIn(t, stores[0], "millrace_instance"), 4)
	})
}

func rowsIn(t *testing.T, s *Store, table string) (n int) {
	t.Helper()
	is(t, s.db.QueryRowContext(t.Context(), "select count(*) from "+table).Scan(&n), nil)
	return n
}

// addRound stores a round with so many lanes, each with one run. Every third has failed.
func addRound(t *testing.T, s *Store, e job.Execution, round, lanes int) {
	t.Helper()
	c := job.Changes{Instance: e.Instance, State: job.StepState{Key: chunk.NewKey(), Name: "load", Round: round}, Step: job.StepExecution{Name: "load"}}
	for i := range lanes {
		c.Lanes = append(c.Lanes, job.Lane{Partition: chunk.Partition{Index: i}, Status: job.Started})
		c.Runs = append(c.Runs, job.Run{Lane: i, Execution: e.ID, Number: 1})
	}
	is(t, s.Apply(t.Context(), e.ID, c), nil)
	for i := 0; i < lanes; i += 3 {
		c.Lanes[i].Status = job.Failed
	}
	c.Rejects = []job.RejectChange{{Rejects: []chunk.Reject{{Record: 1}}}}
	is(t, s.Apply(t.Context(), e.ID, c), nil)
}

func TestPagesOfLanesAndRuns(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		e := launch(t, s, proposal("bill", "monday", 1))
		addRound(t, s, e, 0, 4)
		addRound(t, s, e, 2, 10)
		state, lanes, err := s.Lanes(t.Context(), job.LaneQuery{Instance: e.Instance, Step: "load", From: 1, Status: job.Failed, Limit: 2})
		is(t, err, nil)
		equal(t, "round, count and lanes", []int{state.Round, len(lanes), lanes[0].Partition.Index, lanes[1].Partition.Index}, []int{2, 2, 3, 6})

		var got []job.Run
		for from, pages := (job.RunID{}), 0; pages < 5; pages++ {
			page, err := s.RunPage(t.Context(), e.Instance, "load", from, 3)
			is(t, err, nil)
			got, from = append(got, page...), page[len(page)-1].Next()
		}
		want, err := s.Runs(t.Context(), e.Instance, "load")
		is(t, err, nil)
		equal(t, "runs", len(want), 14)
		equal(t, "pages", got, want)
	})
}

func TestPurgeLeavesOnlyAMark(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		other := launch(t, s, proposal("other", "monday", 1))
		is(t, s.End(ctx, other.ID, job.Outcome{Status: job.Completed}), nil)
		spared := launch(t, s, proposal("bill", "monday", 1))
		is(t, s.End(ctx, spared.ID, failed), nil)
		e := launch(t, s, proposal("bill", "monday", 2))
		addRound(t, s, e, 0, purgeRows/2+1)
		is(t, s.End(ctx, e.ID, failed), nil)
		is(t, s.Abandon(ctx, e), nil)

		for _, c := range []struct {
			age  time.Duration
			want int64
		}{{time.Hour, 0}, {0, 1}} {
			purged, err := s.Purge(ctx, job.PurgeQuery{Job: "bill", OlderThan: c.age})
			is(t, err, nil)
			equal(t, "purged", purged, job.Purged{Instances: c.want, Executions: c.want})
		}
		for table, want := range map[string]int{"execution": 2, "outline": 2, "step_execution": 0, "step": 0, "lane": 0, "run": 0, "reject": 0} {
			equal(t, table, rowsIn(t, s, "millrace_"+table), want)
		}
		mark, err := s.Latest(ctx, "bill", "monday")
		is(t, err, nil)
		equal(t, "mark", []any{mark.Purged, mark.ID, mark.Serial, mark.Status}, []any{true, e.ID, int64(2), job.Abandoned})
		_, err = s.Launch(ctx, job.Launch{Execution: proposal("bill", "monday", 2)})
		is(t, err, job.ErrConflict)
		next := launch(t, s, proposal("bill", "monday", 3))
		equal(t, "new IDs", next.ID > e.ID && next.Instance > e.Instance, true)
	})
}
