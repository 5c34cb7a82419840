package chunk

import (
	"cmp"
	"context"
	"maps"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/executioncontext"
)

// Attach gives ctx copies of the job's and the step's contexts, in a process
// that is not their master.
func (s *Step) Attach(ctx context.Context) context.Context {
	return artifact.WithStep(artifact.WithJob(ctx, artifact.NewContext(s.JobState, nil)), artifact.NewContext(s.State, nil))
}

// isPartition reports whether the lane's step context is its own, and not the step's.
func (l *Lane) isPartition() bool { return l.Partition.Name != "" && !l.Step.Undivided }

// Binder is [Artifacts] whose step has properties with partition values in them.
type Binder interface {
	// Properties returns those properties, as they are in one partition.
	Properties(ctx context.Context, partition executioncontext.Context) map[string]string
}

// ownContexts gives a partition contexts whose changes do not reach its step's.
func (l *Lane) ownContexts(ctx context.Context) context.Context {
	var bound map[string]string
	if binder, ok := l.Step.Artifacts.(Binder); ok {
		bound = binder.Properties(ctx, l.Partition.Values)
	}
	step := artifact.StepOf(ctx).Fork()
	step.SetTransient(nil)
	step.Update(func(s *artifact.State) {
		if s.ExitStatus, s.Data = "", (executioncontext.Context{}); len(bound) > 0 {
			all := maps.Collect(maps.All(s.Properties))
			maps.Copy(all, bound)
			s.Properties = all
		}
	})
	return artifact.WithStep(artifact.WithJob(ctx, artifact.JobOf(ctx).Fork()), step)
}

// recall starts the lane's step context from the later of what the journal has
// saved and where the target stands, and notes the result in the latter.
func (l *Lane) recall(ctx context.Context, saved Checkpoint, at *Checkpoint) {
	var data executioncontext.Context
	switch {
	case at.Counts.Read != saved.Counts.Read || at.Done != saved.Done:
		data = at.Data
	case l.isPartition(): // a step's own context has it already
		data = saved.Data
	}
	artifact.StepOf(ctx).Update(func(s *artifact.State) {
		if s.Data = s.Data.Merge(data); at.Done {
			s.ExitStatus = cmp.Or(s.ExitStatus, at.ExitStatus)
		}
	})
	at.remember(ctx)
}

// remember takes what is stored of the lane's step context.
func (c *Checkpoint) remember(ctx context.Context) {
	state := artifact.StepOf(ctx).State()
	c.Data, c.ExitStatus = state.Data, state.ExitStatus
}
