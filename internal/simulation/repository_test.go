package simulation

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/millrace/millrace/core/job"
)

// repository is as much of [job.Steps] as the first round of one step needs.
type repository struct {
	job.Steps

	mu      sync.Mutex
	owner   int64 // the only execution that may write
	state   job.StepState
	lanes   []job.Lane
	rejects map[job.RejectID]string // their reasons
}

// depose takes the step from its owner, and returns the next execution.
func (r *repository) depose() job.Execution {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.owner++
	return job.Execution{ID: r.owner}
}

func (r *repository) Step(context.Context, int64, string) (job.StepState, []job.Lane, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state, slices.Clone(r.lanes), nil
}

func (r *repository) Apply(_ context.Context, execution int64, changes job.Changes) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if execution != r.owner {
		return job.ErrNotOwner
	}
	if changes.State.Key != r.state.Key {
		r.lanes, r.rejects = make([]job.Lane, len(changes.Lanes)), map[job.RejectID]string{}
	}
	r.state = changes.State
	for _, lane := range changes.Lanes {
		r.lanes[lane.Partition.Index] = lane
	}
	for _, change := range changes.Rejects {
		from := change.From
		maps.DeleteFunc(r.rejects, func(id job.RejectID, _ string) bool { return id.Lane == from.Lane && id.Record >= from.Record })
		for _, reject := range change.Rejects {
			r.rejects[job.RejectID{Lane: from.Lane, Record: reject.Record}] = reject.Reason
		}
	}
	return nil
}
