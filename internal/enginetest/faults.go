package enginetest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
)

// Point is a moment at which a fault can strike.
type Point string

// The points. A past participle follows the effect, so an error there is a lost answer.
const (
	MakeReader Point = "make reader"
	Read       Point = "read"
	Process    Point = "process"
	Claim      Point = "claim"
	Begin      Point = "begin"
	Write      Point = "write"
	Commit     Point = "commit"
	Committed  Point = "committed"
	Close      Point = "close" // of the writer
	Evict      Point = "evict"
	Publish    Point = "publish"
	Forget     Point = "forget"
	Listen     Point = "listen"
	Run        Point = "run"   // of a batchlet
	Apply      Point = "apply" // in the repository
	Applied    Point = "applied"
	// Anywhere matches every point.
	Anywhere Point = ""
)

// AnyRecord matches every call at a point.
const AnyRecord = -1

// Killed is the reason code of an execution that [Rig.Kill] ended.
const Killed = "killed"

var errKilled = fault.Fatal.Errorf("the process is dead")

// Action is a fault. Its error, if any, fails the call that it strikes.
type Action func(context.Context) error

// Fail returns the action of an error of that class.
func Fail(class fault.Class) Action {
	return func(context.Context) error { return class.Errorf("injected %s", class.Name()) }
}

// Delay returns the action of a slow call.
func Delay(d time.Duration) Action {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Then returns the action of a, and unless that fails, of next.
func (a Action) Then(next Action) Action {
	return func(ctx context.Context) error {
		if err := a(ctx); err != nil {
			return err
		}
		return next(ctx)
	}
}

// After returns the actions that let so many calls pass, and strike the next.
func After(calls int, action Action) []Action { return append(make([]Action, calls), action) }

type faults struct {
	mu     sync.Mutex
	traps  []*trap
	calls  map[Point]int
	cancel context.CancelCauseFunc
	dead   bool
}

type trap struct {
	point   Point
	record  int
	actions []Action
	lasts   bool
}

// On has the next execution's calls at a point that involve a record meet the
// actions, one each. A nil action does nothing.
func (f *faults) On(point Point, record int, actions ...Action) {
	f.traps = append(f.traps, &trap{point, record, actions, false})
}

// Always is On for every such call.
func (f *faults) Always(point Point, record int, action Action) {
	f.traps = append(f.traps, &trap{point, record, []Action{action}, true})
}

// Calls returns how often the last execution reached a point.
func (f *faults) Calls(point Point) int {
	defer locked(&f.mu)()
	return f.calls[point]
}

// Stop is the action of an orderly stop.
func (f *faults) Stop(context.Context) error {
	f.cancel(chunk.ErrStopped)
	return nil
}

// Kill is the action of the master's death: nothing that it does afterwards
// reaches the repository or a writer.
func (f *faults) Kill(context.Context) error {
	defer locked(&f.mu)()
	f.dead = true
	f.cancel(errKilled)
	return errKilled
}

func (f *faults) arm(cancel context.CancelCauseFunc) { f.cancel, f.calls = cancel, map[Point]int{} }

func (f *faults) disarm() (killed bool) {
	defer locked(&f.mu)()
	killed, f.dead, f.traps = f.dead, false, nil
	return killed
}

// pass runs the actions that are due, up to the first that fails.
func (f *faults) pass(ctx context.Context, point Point, records ...int) error {
	for _, action := range f.due(point, records) {
		if err := action(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (f *faults) due(point Point, records []int) (due []Action) {
	defer locked(&f.mu)()
	if f.dead {
		return []Action{f.Kill}
	}
	f.calls[point]++
	for _, t := range f.traps {
		if len(t.actions) == 0 || t.point != point && t.point != Anywhere || t.record != AnyRecord && !slices.Contains(records, t.record) {
			continue
		}
		if t.actions[0] != nil {
			due = append(due, t.actions[0])
		}
		if !t.lasts {
			t.actions = t.actions[1:]
		}
	}
	return due
}

// mortal is the repository as a master sees it that can be killed.
type mortal struct {
	job.Repository
	*faults
}

func (m mortal) Apply(ctx context.Context, execution int64, changes job.Changes) error {
	if err := m.pass(ctx, Apply); err != nil {
		return err
	}
	if err := m.Repository.Apply(ctx, execution, changes); err != nil {
		return err
	}
	return m.pass(ctx, Applied)
}

func (m mortal) End(ctx context.Context, id int64, outcome job.Outcome) error {
	if err := m.pass(ctx, Apply); err != nil {
		return err
	}
	return m.Repository.End(ctx, id, outcome)
}
