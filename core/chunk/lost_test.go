package chunk_test

import (
	"context"
	"slices"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/step"
	et "github.com/millrace/millrace/internal/enginetest"
)

// lossy is an executor that loses the second chunk so many times.
type lossy struct {
	chunk.Inline
	losses         int
	died, atCommit bool
	suspect        []bool // of each hand-out of that chunk
}

func (l *lossy) Prepare(ctx context.Context, local *chunk.Processor, c chunk.Chunk) (chunk.Prepared, error) {
	if c.First == 3 {
		l.suspect = append(l.suspect, c.Suspect)
	}
	if c.First != 3 || len(l.suspect) > l.losses {
		return local.Prepare(ctx, c)
	}
	lost := &chunk.LostError{Reason: "slave a fell silent", Died: l.died}
	if !l.atCommit {
		return nil, lost
	}
	prepared, err := local.Prepare(ctx, c)
	return uncommittable{prepared, lost}, err
}

type uncommittable struct {
	chunk.Prepared
	err error
}

func (u uncommittable) Commit(context.Context, artifact.Commit) error { return u.err }

func lose(r *et.Rig, executor *lossy) {
	r.Input, r.Step.Scaling, r.Step.Template.Skip.Limit = "....w....", step.Single{Executor: step.Local(executor)}, 1
}

func TestALostChunkIsEvictedAndSentAgain(t *testing.T) {
	for name, c := range map[string]struct {
		executor lossy
		suspect  []bool
	}{
		"deaths below max-runs": {lossy{losses: 2, died: true}, []bool{false, false, true}},
		"lost messages":         {lossy{losses: 5}, slices.Repeat([]bool{false}, 6)},
		"at its commit":         {lossy{losses: 1, died: true, atCommit: true}, []bool{false, false}},
	} {
		et.Test(t, name, func(t *testing.T, r *et.Rig) {
			lose(r, &c.executor)
			r.Exact(r.Run())
			et.Equal(t, "evictions", r.Calls(et.Evict), c.executor.losses)
			et.Equal(t, "suspect", c.executor.suspect, c.suspect)
		})
	}
}

func TestMaxRunsFailsTheStep(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		lose(r, &lossy{losses: 3, died: true})
		et.Ended(t, r.Run(), job.Failed, "max-runs", "3 slaves died", "record 4", "slave a fell silent")
		r.Exact(r.Run())
	})
}

func TestMaxRunsParksTheChunkForARerun(t *testing.T) {
	eachTarget(t, func(t *testing.T, r *et.Rig) {
		lose(r, &lossy{losses: 3, died: true})
		r.Step.Template.Park, r.Raw = true, true
		et.Equal(t, "counts", r.Run().Counts(), chunk.Counts{Read: 9, Written: 6, Parked: 3, Commits: 4})
		et.Equal(t, "parked", r.Rejects(), []int{3, 4, 5})
		et.Equal(t, "counts", r.Rerun().Counts(), chunk.Counts{Read: 9, Written: 8, WriteSkips: 1, Commits: 6})
	})
}
