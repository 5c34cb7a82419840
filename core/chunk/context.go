package chunk

import (
	"cmp"
	"context"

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

// ownContexts gives a partition contexts whose changes do not reach its step's.
func ownContexts(ctx context.Context) context.Context {
	step := artifact.StepOf(ctx).Fork()
	step.SetTransient(nil)
	step.Update(func(s *artifact.State) { s.ExitStatus, s.Data = "", executioncontext.Context{} })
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
