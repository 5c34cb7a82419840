package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
)

// The classes of the errors with which a flow fails a job.
var (
	failTransition = fault.Fatal.Sub("transition")
	startLimit     = fault.Fatal.Sub("start-limit")
)

// walk is one execution's way through its job's flow.
type walk struct {
	*Operator
	job       Job
	execution Execution

	mu       sync.Mutex
	last     map[string]StepExecution // of each step, in this execution or before
	arrived  map[string]bool
	sequence int
}

// passage is how an item has ended.
type passage struct {
	exit string
	// err is a failure that nothing has handled yet, or chunk.ErrStopped.
	err error
	// final means that the job ends here, and no transition is tried.
	final bool
	// jobExit and restart are those of the transition that has ended the job.
	jobExit, restart string
	// steps is what a decider would be given.
	steps []artifact.State
	// failed is the record of the step whose failure err is.
	failed *Ledger
}

// flow runs items from first on. before holds the steps that precede it.
func (w *walk) flow(ctx context.Context, flow Flow, first string, before []artifact.State) passage {
	for name := first; ; {
		item, found := flow.find(name)
		if !found {
			return passage{err: failTransition.Errorf("there is no item %q to go to", name), final: true}
		}
		p := w.item(ctx, item, before)
		if p.final || errors.Is(p.err, chunk.ErrStopped) || p.err != nil && ctx.Err() != nil {
			p.final = true
			return p
		}
		if name, p = w.follow(ctx, item, p); name == "" {
			return p
		}
		before = p.steps
	}
}

// follow returns the item that comes next, or none and how the flow has ended.
func (w *walk) follow(ctx context.Context, item Item, p passage) (string, passage) {
	rules := w.job.Rules
	t, matched := rules.choose(item.Transitions, p.exit, p.err != nil)
	switch {
	case !matched && p.err != nil:
		p.final = rules == JSR352
		return "", p
	case !matched && rules == Spring && len(item.Transitions) > 0:
		p.err, p.final = failTransition.Errorf("%s has ended with exit status %s, which none of its transitions matches", item.Name, p.exit), true
		return "", p
	case !matched:
		return item.Next, p
	}

	cause := p.err
	if p.err = nil; cause != nil && t.End != Failed {
		artifact.Logger(ctx).Warn("a transition has handled a failure", "on", t.On, "cause", cause)
	}
	if t.Next != "" {
		if cause != nil && p.failed != nil && rules == Spring {
			if p.err = w.abandon(ctx, p.failed); p.err != nil {
				p.final = true
				return "", p
			}
		}
		return t.Next, p
	}
	switch t.End {
	case Failed:
		p.err = cmp.Or(cause, failTransition.Errorf("%s has ended with exit status %s, on which the job fails", item.Name, p.exit))
	case Stopped:
		p.err, p.restart = chunk.ErrStopped, t.Restart
	}
	// Spring Batch ends only the flow that holds the transition.
	p.final, p.jobExit = rules != Spring || t.End == Stopped, t.ExitStatus
	p.exit = cmp.Or(t.ExitStatus, string(t.End))
	return "", p
}

func (w *walk) item(ctx context.Context, item Item, before []artifact.State) passage {
	w.mu.Lock()
	again := w.arrived[item.Name]
	w.arrived[item.Name] = true
	w.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return passage{err: context.Cause(ctx), final: true}
	case again && w.job.Rules != Spring:
		return passage{err: failTransition.Errorf("the job has come to %s a second time, and transitions must not loop", item.Name), final: true}
	case item.Step != nil:
		return w.step(ctx, item, again)
	case item.Decider != nil:
		return w.decide(ctx, item, before)
	case item.Split != nil:
		return w.split(ctx, item, before)
	case len(item.Flow) == 0:
		return passage{exit: string(Completed), steps: before}
	}
	return w.flow(ctx, item.Flow, item.Flow[0].Name, before)
}

func (w *walk) decide(ctx context.Context, item Item, before []artifact.State) passage {
	var reply artifact.Reply
	err := WithHooks(ctx, item.Decider, func(decider artifact.Hooks) (err error) {
		reply, err = decider.Ask(ctx, artifact.Event{Moment: artifact.Decide, Steps: before})
		return err
	})
	if err != nil {
		return passage{err: cmp.Or(context.Cause(ctx), fmt.Errorf("decision %s: %w", item.Name, err)), final: true}
	}
	if w.job.Rules != Spring {
		artifact.JobOf(ctx).SetExitStatus(reply.Text)
	}
	return passage{exit: reply.Text, steps: before}
}

// split runs each flow to its end, whatever becomes of the others.
func (w *walk) split(ctx context.Context, item Item, before []artifact.State) passage {
	parent := artifact.JobOf(ctx)
	inherited := parent.Data()
	passages, contexts := make([]passage, len(item.Split)), make([]*artifact.Context, len(item.Split))
	var branches sync.WaitGroup
	for i, branch := range item.Split {
		contexts[i] = parent.Fork()
		branches.Go(func() { passages[i] = w.item(artifact.WithJob(ctx, contexts[i]), branch, before) })
	}
	branches.Wait()

	joined := passage{exit: string(Completed)}
	var steps []artifact.State
	for i, p := range passages {
		if steps = append(steps, p.steps...); p.gravity() > joined.gravity() {
			joined = p
		}
		parent.Update(func(s *artifact.State) { s.Data = s.Data.Merge(contexts[i].Data().Since(inherited)) })
	}
	joined.steps, joined.failed = steps, nil
	joined.final = slices.ContainsFunc(passages, func(p passage) bool { return p.final })
	switch {
	case joined.err != nil && !joined.final:
		joined.exit = string(Failed)
	case w.job.Rules == Spring:
		for _, p := range passages {
			joined.exit = severer(joined.exit, cmp.Or(p.jobExit, string(Completed)))
		}
	}
	return joined
}

// gravity orders the ends of a split's branches.
func (p passage) gravity() int {
	switch {
	case errors.Is(p.err, chunk.ErrStopped):
		return 2
	case p.err != nil:
		return 3
	case p.final:
		return 1
	}
	return 0
}

// WithHooks calls use with the hooks of source, which may be nil, and closes them.
func WithHooks(ctx context.Context, source HookSource, use func(artifact.Hooks) error) (err error) {
	var hooks artifact.Hooks
	if source != nil {
		if hooks, err = source(ctx); err != nil {
			return err
		}
	}
	err = use(hooks)
	return cmp.Or(err, hooks.Close())
}

// Surround calls work between the listeners' two moments. The second comes
// however the work has ended, and sees that in the context of.
func Surround(ctx context.Context, listeners artifact.Hooks, before, after artifact.Moment, of *artifact.Context, work func() error) error {
	err := listeners.At(ctx, before)
	if err == nil {
		err = work()
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	if status := OutcomeOf(err).Status; status == Failed {
		of.End(string(status), err)
	} else {
		of.End(string(status), nil)
	}
	if afterErr := listeners.At(context.WithoutCancel(ctx), after); afterErr != nil && of.Err() == nil {
		return afterErr
	}
	return err
}
