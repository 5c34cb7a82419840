package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
)

// The classes of the errors with which a flow fails a job.
var (
	failTransition = fault.Fatal.Sub(ReasonTransition)
	startLimit     = fault.Fatal.Sub(ReasonStartLimit)
)

// walk is one execution's way through its job's flow.
type walk struct {
	*Operator
	job       Job
	execution Execution
	gate      *Gate
	raiser    raiser

	mu       sync.Mutex
	last     map[string]StepExecution // of each step, in this execution or before
	arrived  map[string]bool
	sequence int
}

// passage is how an item has ended.
type passage struct {
	trail
	exit string
	// err is a failure that nothing has handled yet, or chunk.ErrStopped.
	err error
	// failed is the record of the step whose failure err is, if it has just run.
	failed *Ledger
	// final means that the job ends here, and no transition is tried.
	final bool
	// jobExit and restart are what transitions have said of the job's end.
	jobExit, restart string
}

// trail is what an item learns of the way that has led to it.
type trail struct {
	// steps is what a decider is given.
	steps []artifact.State
	// inLoop means that the item is part of a loop, and lap is the latest
	// [StepExecution.Lap] on the way. What a step did before that, it did in an earlier lap.
	inLoop bool
	lap    int64
}

// flow runs items from first on.
func (w *walk) flow(ctx context.Context, flow Flow, first string, before trail) passage {
	p := passage{trail: before}
	for name := first; name != ""; {
		item, found := flow.find(name)
		if !found {
			return fatal(failTransition.Errorf("there is no item %q to go to", name))
		}
		jobExit := p.jobExit
		p.inLoop = before.inLoop || w.job.Rules == Spring && flow.loops(name)
		p = w.item(ctx, item, p.trail)
		if p.final || errors.Is(p.err, chunk.ErrStopped) || p.err != nil && ctx.Err() != nil {
			name, p.final = "", true
		} else {
			name = w.follow(ctx, item, &p)
		}
		// Only under Spring's rules does a job go on once it has been given one.
		p.jobExit = severer(jobExit, p.jobExit)
	}
	return p
}

func fatal(err error) passage { return passage{err: err, final: true} }

// follow returns the item that comes next, or none and leaves in p how the flow has ended.
func (w *walk) follow(ctx context.Context, item Item, p *passage) string {
	rules, cause := w.job.Rules, p.err
	failure := func(why string) error {
		return cmp.Or(cause, failTransition.Errorf("%s has ended with exit status %s, %s", item.Name, p.exit, why))
	}
	t, matched := rules.choose(item.Transitions, p.exit, cause != nil)
	switch {
	case matched:
	case rules == Spring && len(item.Transitions) > 0:
		p.err, p.final = failure("which none of its transitions matches"), true
		return ""
	case cause != nil || rules == Spring && p.exit == string(Failed):
		p.err, p.final = failure("on which the job fails"), rules == JSR352
		return ""
	default:
		return item.Next
	}

	if p.err = nil; cause != nil && t.End != Failed {
		artifact.Logger(ctx).Warn("a transition has handled a failure", "on", t.On, "cause", cause)
	}
	switch t.End {
	case "":
		if p.failed != nil && rules == Spring {
			if err := w.abandon(ctx, p.failed); err != nil {
				*p = fatal(err)
				return ""
			}
		}
		return t.Next
	case Completed:
		p.failed = nil
	case Failed:
		p.err = failure("on which the job fails")
	case Stopped:
		p.err = &stop{code: ReasonStopTransition, text: fmt.Sprintf("%s has ended with exit status %s, on which the job stops", item.Name, p.exit)}
		p.restart = t.Restart
	}
	// Spring Batch ends only the flow that holds the transition.
	p.final, p.jobExit = rules != Spring || t.End == Stopped, severer(p.jobExit, t.ExitStatus)
	return ""
}

func (w *walk) item(ctx context.Context, item Item, before trail) passage {
	w.mu.Lock()
	again := w.arrived[item.Name]
	w.arrived[item.Name] = true
	w.mu.Unlock()
	switch w.gate.rest(ctx); {
	case ctx.Err() != nil:
		return fatal(context.Cause(ctx))
	case again && w.job.Rules != Spring:
		return fatal(failTransition.Errorf("the job has come to %s a second time, and transitions must not loop", item.Name))
	case item.Step != nil:
		return w.step(ctx, item, before, again)
	case item.Decider != nil:
		return w.decide(ctx, item, before)
	case item.Split != nil:
		return w.split(ctx, item, before)
	}
	p := w.flow(ctx, item.Flow, item.Flow.first(), before)
	if w.job.Rules == Spring || len(item.Flow) == 0 {
		p.exit = string(OutcomeOf(p.err).Status)
	}
	return p
}

func (w *walk) decide(ctx context.Context, item Item, before trail) passage {
	var reply artifact.Reply
	ctx = w.raiser.attach(ctx, item.Name)
	err := WithHooks(ctx, item.Decider, func(decider artifact.Hooks) (err error) {
		reply, err = decider.Ask(ctx, artifact.Event{Moment: artifact.Decide, Steps: before.steps})
		return err
	})
	if err = cmp.Or(err, w.raiser.store(ctx, item.Name)); err != nil {
		return fatal(cmp.Or(context.Cause(ctx), fmt.Errorf("decision %s: %w", item.Name, err)))
	}
	if w.job.Rules != Spring {
		artifact.JobOf(ctx).SetExitStatus(reply.Text)
	}
	return passage{trail: before, exit: reply.Text}
}

// split runs each flow to its end, whatever becomes of the others.
func (w *walk) split(ctx context.Context, item Item, before trail) passage {
	parent := artifact.JobOf(ctx)
	inherited := parent.Data()
	passages, contexts := make([]passage, len(item.Split)), make([]*artifact.Context, len(item.Split))
	var branches sync.WaitGroup
	for i, branch := range item.Split {
		contexts[i] = parent.Fork()
		w.gate.add(1)
		branches.Go(func() {
			defer w.gate.add(-1)
			passages[i] = w.item(artifact.WithJob(ctx, contexts[i]), branch, before)
		})
	}
	w.gate.add(-1)
	branches.Wait()
	w.gate.enter(ctx)

	var joined, gravest passage
	for i, p := range passages {
		if p.gravity() > gravest.gravity() {
			gravest = p
		}
		joined.steps, joined.lap = append(joined.steps, p.steps...), max(joined.lap, p.lap)
		joined.final, joined.jobExit = joined.final || p.final, severer(joined.jobExit, p.jobExit)
		parent.Update(func(s *artifact.State) { s.Data = s.Data.Merge(contexts[i].Data().Since(inherited)) })
	}
	joined.err, joined.exit, joined.restart = gravest.err, string(OutcomeOf(gravest.err).Status), gravest.restart
	if w.job.Rules != Spring {
		joined.jobExit = gravest.jobExit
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
