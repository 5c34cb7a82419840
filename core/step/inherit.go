package step

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/executioncontext"
)

// inherited returns the values that [Step.Inherits] names, as they are now.
func (c *Step) inherited(ctx context.Context) executioncontext.Context {
	data := artifact.JobOf(ctx).Data()
	var entries []executioncontext.Entry
	for _, key := range c.Inherits {
		text, _ := data.Text(key)
		entries = append(entries, executioncontext.Set(key, text))
	}
	return executioncontext.New(entries...)
}

// checkInherited does for a half-done step's ${context.KEY} what [Step.Admit] does
// for its parameters. Those values are known only once the earlier steps have run.
func (c *Step) checkInherited(ctx context.Context, state job.StepState) error {
	now := c.inherited(ctx)
	for _, key := range c.Inherits {
		was, known := state.Inherited.Text(key)
		if is, _ := now.Text(key); known && is != was {
			return fault.Fatal.Errorf("${context.%s} was %.80q when the step began, and an earlier step has now made it %.80q; "+
				"have that step give the same value again, or start over with --new", key, was, is)
		}
	}
	return nil
}
