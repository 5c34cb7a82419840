package repository

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/outfile"
	"github.com/millrace/millrace/core/record"
	ec "github.com/millrace/millrace/executioncontext"
)

const binary = "\x00\xff'\\é"

// changes returns a write to the step "load" with two lanes, the second with two rejects.
func changes(e job.Execution, key string, round int) job.Changes {
	values := ec.New(ec.Set("id", int64(math.MinInt64)), ec.Set("sum", "0.10"), ec.Set("bytes", []byte(binary)), ec.Set("x", 0.1))
	counts := chunk.Counts{Read: math.MaxInt64, Written: 1<<53 + 1}
	file := outfile.State{Path: binary, Segments: []outfile.Segment{{Name: "0-1", Size: 1 << 40, Hash: math.MaxUint64}}}
	started := time.Unix(1<<33, 123456789)
	return job.Changes{
		Instance: e.Instance,
		State:    job.StepState{Key: key, Name: "load", Round: round, Schema: record.Schema{{Name: "id", Kind: record.KindInt}}, Base: counts},
		Lanes: []job.Lane{
			{Partition: chunk.Partition{Name: "a", Values: values}, Checkpoint: chunk.Checkpoint{Reader: values, File: file, Counts: counts}},
			{Partition: chunk.Partition{Index: 1}, Replay: &job.Replay{}, Status: job.Parked, Reason: binary, Unsettled: true},
		},
		Rejects: []job.RejectChange{rejectsFrom(1, 0, 3, math.MaxInt64)},
		Runs:    []job.Run{{Execution: e.ID, Number: 1, Slave: key, Started: started, Outcome: failed}},
		Step:    job.StepExecution{Name: "load", Execution: e.ID, Outcome: failed, Progress: job.Progress{Counts: counts}, Started: started},
	}
}

func rejectsFrom(lane int, from int64, records ...int64) job.RejectChange {
	change := job.RejectChange{From: job.RejectID{Lane: lane, Record: from}}
	for _, n := range records {
		change.Rejects = append(change.Rejects, chunk.Reject{Record: n, Reason: binary, Origin: artifact.Origin{Raw: []byte(binary)}})
	}
	return change
}

// snapshot is all that is stored of the step "load", with the rejects of its second lane.
type snapshot struct {
	State   job.StepState
	Lanes   []job.Lane
	Rejects []chunk.Reject
	Runs    []job.Run
	Steps   []job.StepExecution
}

func snapshotOf(c job.Changes) snapshot {
	return snapshot{c.State, c.Lanes, c.Rejects[0].Rejects, c.Runs, []job.StepExecution{c.Step}}
}

func stored(t *testing.T, s *Store, e job.Execution) (got snapshot) {
	t.Helper()
	var err error
	got.State, got.Lanes, err = s.Step(t.Context(), e.Instance, "load")
	is(t, err, nil)
	got.Runs, err = s.Runs(t.Context(), e.Instance, "load")
	is(t, err, nil)
	for _, r := range rejects(t, s, got.State.Key, job.RejectID{Lane: 1}, 1000) {
		got.Rejects = append(got.Rejects, r.Reject)
	}
	got.Steps = read(t, s, e.ID).Steps
	return got
}

func rejects(t *testing.T, s *Store, key string, from job.RejectID, limit int) []job.Reject {
	t.Helper()
	page, err := s.Rejects(t.Context(), key, from, limit)
	is(t, err, nil)
	return page
}

func TestApplyKeepsEveryValueAndIsIdempotent(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		e, other := launch(t, s, proposal("bill", "monday", 1)), launch(t, s, proposal("bill", "monday", 2))
		for _, plan := range []struct{ key, drop string }{{"k", ""}, {"k", "k"}, {"next", "k"}} {
			c := changes(e, plan.key, 0)
			c.Drop = plan.drop
			for range 2 {
				is(t, s.Apply(t.Context(), e.ID, c), nil)
				equal(t, "step", stored(t, s, e), snapshotOf(c))
			}
		}
		equal(t, "dropped rejects", rejects(t, s, "k", job.RejectID{Lane: 1}, 9), nil)
		equal(t, "another instance's step", stored(t, s, other), snapshot{})
	})
}

func TestApplyIsAllOrNothing(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		e := launch(t, s, proposal("bill", "monday", 1))
		before, clash := changes(e, "k", 0), changes(e, "another key of the same round", 0)
		is(t, s.Apply(t.Context(), e.ID, before), nil)
		clash.Step.Mode = "changed"
		equal(t, "refused", s.Apply(t.Context(), e.ID, clash) != nil, true)
		equal(t, "step", stored(t, s, e), snapshotOf(before))
	})
}

func TestManyLanesAndRunsComeBackInOrder(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		e := launch(t, s, proposal("bill", "monday", 1))
		first, second := changes(e, "z", 0), changes(e, "a", 1)
		is(t, s.Apply(t.Context(), e.ID, first), nil)
		second.Lanes, second.Runs = nil, nil
		want := snapshotOf(second)
		want.Runs = first.Runs
		for i := range 2*rowsPerStatement + 1 {
			lane, start := job.Lane{Partition: chunk.Partition{Index: i}}, job.Run{Round: 1, Lane: i, Execution: e.ID, Number: 1}
			end := start
			end.Outcome = failed
			second.Lanes, second.Runs = append([]job.Lane{lane}, second.Lanes...), append(second.Runs, start, end)
			want.Lanes, want.Runs = append(want.Lanes, lane), append(want.Runs, end)
		}
		is(t, s.Apply(t.Context(), e.ID, second), nil)
		equal(t, "the last round, with the runs of both", stored(t, s, e), want)
	})
}

func TestRejectsAreReplacedFromARecordOnAndPaged(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		e := launch(t, s, proposal("bill", "monday", 1))
		c := changes(e, "k", 0)
		c.Rejects = []job.RejectChange{rejectsFrom(0, 0, 8), rejectsFrom(1, 0, 1, 2, 5, 9), rejectsFrom(1, 5, 6, 10, 11), rejectsFrom(1, 11)}
		is(t, s.Apply(t.Context(), e.ID, c), nil)
		for _, page := range []struct {
			from  job.RejectID
			limit int
			want  []string
		}{
			{job.RejectID{}, 9, []string{"0:8"}},
			{job.RejectID{Lane: 1}, 9, []string{"1:1", "1:2", "1:6", "1:10"}},
			{job.RejectID{Lane: 1, Record: 2}, 2, []string{"1:2", "1:6"}},
			{job.RejectID{Lane: 2}, 9, nil},
		} {
			var got []string
			for _, r := range rejects(t, s, "k", page.from, page.limit) {
				got = append(got, fmt.Sprint(r.Lane, ":", r.Record))
			}
			equal(t, "page", got, page.want)
		}
	})
}

func TestMendChangesAllOrNone(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		e := launch(t, s, proposal("bill", "monday", 1))
		is(t, s.Apply(t.Context(), e.ID, changes(e, "k", 0)), nil)
		id := job.RejectID{Lane: 1, Record: math.MaxInt64}
		is(t, s.Mend(t.Context(), []job.Mend{{Key: "k", RejectID: id, Raw: []byte("x")}, {Key: "k"}}), job.ErrNotFound)
		equal(t, "unmended", rejects(t, s, "k", id, 1)[0].Mended == nil, true)

		for _, raw := range [][]byte{[]byte(binary), {}, nil} {
			is(t, s.Mend(t.Context(), []job.Mend{{Key: "k", RejectID: id, Raw: raw}}), nil)
			got := rejects(t, s, "k", id, 1)[0]
			equal(t, "mended", fmt.Sprintf("%#v", got.Mended), fmt.Sprintf("%#v", raw))
			equal(t, "original", string(got.Origin.Raw), binary)
		}
	})
}

func TestAnExecutionShowsEachStepsLastRecordUpToIt(t *testing.T) {
	conform(t, func(t *testing.T, s *Store) {
		note := func(e job.Execution, position int, name string, status job.Status) {
			step := job.StepExecution{Name: name, Sequence: position, Execution: e.ID, Outcome: job.Outcome{Status: status}}
			is(t, s.Apply(t.Context(), e.ID, job.Changes{Instance: e.Instance, Step: step}), nil)
		}
		steps := func(e job.Execution) (all []string) {
			for _, step := range read(t, s, e.ID).Steps {
				all = append(all, fmt.Sprint(step.Name, " ", step.Status))
			}
			return all
		}
		first := launch(t, s, proposal("bill", "monday", 1))
		note(first, 0, "load", job.Completed)
		note(first, 1, "export", job.Started)
		is(t, s.End(t.Context(), first.ID, failed), nil)
		second := launch(t, s, successor(first))
		equal(t, "inherited", steps(second), []string{"load COMPLETED", "export FAILED"})
		note(second, 1, "export", job.Started)
		equal(t, "second", steps(second), []string{"load COMPLETED", "export STARTED"})
		equal(t, "first", steps(first), []string{"load COMPLETED", "export FAILED"})
	})
}
