package flow_test

import (
	"context"
	"sync/atomic"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
)

// mortal is a repository in which an execution can be left as by a crash: it
// stores nothing more, not even its end, and its lease has run out.
type mortal struct {
	job.Repository
	dead atomic.Int64
}

// crashes is the act of a master that dies.
func (s *stage) crashes(ctx context.Context) (string, error) {
	s.mortal.dead.Store(artifact.JobOf(ctx).State().ID)
	return fails(ctx)
}

func (m *mortal) Apply(ctx context.Context, id int64, changes job.Changes) error {
	if id == m.dead.Load() {
		return job.ErrNotOwner
	}
	return m.Repository.Apply(ctx, id, changes)
}

func (m *mortal) End(ctx context.Context, id int64, outcome job.Outcome) error {
	if id == m.dead.Load() {
		return job.ErrNotOwner
	}
	return m.Repository.End(ctx, id, outcome)
}

func (m *mortal) Execution(ctx context.Context, id int64) (job.Execution, error) {
	e, err := m.Repository.Execution(ctx, id)
	if id == m.dead.Load() {
		e.Silence += 2 * job.Lease
	}
	return e, err
}
