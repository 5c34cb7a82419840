// Package chunk_test holds the engine to the rules of JSR 352 on chunks,
// listeners, stopping, partitions, metrics and user data.
package chunk_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/conformance"
)

// The artifacts' error classes. The reader passes over a record that is bad.
var (
	bad   = fault.Any.Sub("bad")
	worse = bad.Sub("worse")
	worst = worse.Sub("worst")
	busy  = fault.Any.Sub("busy")
)

// fixture runs jobs whose artifacts trace their calls, and act on chosen ones.
// A call in a partition ends in @ and the partition's property "name".
type fixture struct {
	*conformance.Rig
	t     *testing.T
	trace conformance.Trace

	mu      sync.Mutex
	scripts map[string]script
	calls   []string          // of the last execution
	stored  map[string][]byte // the checkpoints of the writer "store"
}

// action is what happens in a call. Its error is the call's.
type action func(context.Context) error

// script is the actions of a call's next times.
type script struct {
	actions []action
	lasts   bool
}

// test runs body in parallel and in fake time.
func test(t *testing.T, body func(f *fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, scripts: map[string]script{}, stored: map[string][]byte{}}
		f.Rig = conformance.New(t, "", f.artifacts()...)
		body(f)
	})
}

// on gives one action each to a call's next times in the next execution.
func (f *fixture) on(call string, actions ...action) { f.scripts[call] = script{actions, false} }

// always gives an action to each of those times.
func (f *fixture) always(call string, a action) { f.scripts[call] = script{[]action{a}, true} }

func (f *fixture) act(ctx context.Context, call string) error {
	f.mu.Lock()
	s := f.scripts[call]
	if len(s.actions) > 0 && !s.lasts {
		f.scripts[call] = script{s.actions[1:], false}
	}
	f.mu.Unlock()
	if len(s.actions) == 0 || s.actions[0] == nil {
		return nil
	}
	return s.actions[0](ctx)
}

func fail(class fault.Class) action {
	return func(context.Context) error { return class.Errorf("%s", class.Name()) }
}

// take is the action of a call that takes so long, unless it is cancelled.
func take(d time.Duration) action {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func do(f func(context.Context)) action {
	return func(ctx context.Context) error { f(ctx); return nil }
}

func setExit(status string) action {
	return do(func(ctx context.Context) { artifact.StepOf(ctx).SetExitStatus(status) })
}

// note sets the persistent data that noted returns.
func note(text string) action {
	return do(func(ctx context.Context) { artifact.StepOf(ctx).SetData(executioncontext.Set("note", text)) })
}

func noted(data executioncontext.Context) string { return executioncontext.Get[string](data, "note") }

// see traces what look makes of the step's context, as the call "saw".
func (f *fixture) see(look func(*artifact.Context) any) action {
	return do(func(ctx context.Context) { f.trace.Add("saw %v", look(artifact.StepOf(ctx))) })
}

func (f *fixture) seeNote() action {
	return f.see(func(step *artifact.Context) any { return noted(step.Data()) })
}

// stop is the action of a stop, which has reached the step when it returns.
func (f *fixture) stop(ctx context.Context) error {
	err := f.Operator.Stop(f.Ctx, artifact.JobOf(ctx).State().ID)
	synctest.Wait()
	return err
}

// start starts a new instance of the job whose content is inner.
func (f *fixture) start(inner string) int64 {
	f.t.Helper()
	f.Write(conformance.Name, conformance.JSR(inner))
	return f.Start()
}

// refuses fails the test unless the job cannot be started, for a reason that holds the text.
func (f *fixture) refuses(inner, text string) {
	f.t.Helper()
	f.Write(conformance.Name, conformance.JSR(inner))
	if _, err := f.Operator.Start(f.Ctx, conformance.Name, nil); err == nil || !strings.Contains(err.Error(), text) {
		f.t.Errorf("got %v, want a refusal about %q", err, text)
	}
}

// run runs a new instance, and returns its step "step" once it has the status.
func (f *fixture) run(inner string, want job.Status) ran {
	f.t.Helper()
	return f.wait(f.start(inner), want)
}

func (f *fixture) restart(of ran, want job.Status) ran {
	f.t.Helper()
	id, err := f.Operator.Restart(f.Ctx, of.Execution, nil)
	if err != nil {
		f.t.Fatal(err)
	}
	return f.wait(id, want)
}

// ran is a step's execution, and its job's.
type ran struct {
	job.StepExecution
	job conformance.Result
}

func (f *fixture) wait(id int64, want job.Status) ran {
	f.t.Helper()
	result := f.Wait(id).Want(want)
	f.calls = f.trace.Take()
	clear(f.scripts)
	return ran{result.Step("step"), result}
}

// called returns the last execution's calls whose names are among the words.
func (f *fixture) called(names string) []string {
	return slices.DeleteFunc(slices.Clone(f.calls), func(call string) bool {
		name, _, _ := strings.Cut(strings.Replace(call, "@", " ", 1), " ")
		return !slices.Contains(strings.Fields(names), name)
	})
}

// want holds the calls of some names to lists that are separated by commas.
func (f *fixture) want(names string, lists ...string) {
	f.t.Helper()
	equal(f, "calls", strings.Join(f.called(names), ", "), strings.Join(lists, ", "))
}

// wantSorted is want for calls that run side by side.
func (f *fixture) wantSorted(names string, lists ...string) {
	f.t.Helper()
	equal(f, "sorted calls", strings.Join(slices.Sorted(slices.Values(f.called(names))), ", "), strings.Join(lists, ", "))
}

func equal[T comparable](f *fixture, what string, got, want T) {
	f.t.Helper()
	if got != want {
		f.t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// step returns the step "step", with the listener.
func step(inner ...string) string {
	return `<step id="step"><listeners><listener ref="listener"/></listeners>` + strings.Join(inner, "") + `</step>`
}

// chunk returns a chunk that takes the numbers from 1 to last to a plain writer.
func chunk(last int, attributes string, inner ...string) string {
	return fmt.Sprintf(`<chunk %s><reader ref="numbers">%s</reader><processor ref="processor"/><writer ref="writer"/>%s</chunk>`,
		attributes, properties("last", fmt.Sprint(last)), strings.Join(inner, ""))
}

// transactional gives a chunk a writer with transactions.
func transactional(chunk string) string {
	return strings.Replace(chunk, `ref="writer"`, `ref="store"`, 1)
}

const (
	batchlet  = `<batchlet ref="batchlet"/>`
	algorithm = `<checkpoint-algorithm ref="pairs"/>`
)

func properties(name, value string) string {
	return fmt.Sprintf(`<properties><property name=%q value=%q/></properties>`, name, value)
}

// classes returns a list of exception classes. A name after a minus is excluded.
func classes(list string, names ...string) string {
	var inner strings.Builder
	for _, name := range names {
		if excluded, ok := strings.CutPrefix(name, "-"); ok {
			fmt.Fprintf(&inner, `<exclude class=%q/>`, excluded)
		} else {
			fmt.Fprintf(&inner, `<include class=%q/>`, name)
		}
	}
	return fmt.Sprintf(`<%s-exception-classes>%s</%[1]s-exception-classes>`, list, &inner)
}

func skippable(names ...string) string  { return classes("skippable", names...) }
func retryable(names ...string) string  { return classes("retryable", names...) }
func noRollback(names ...string) string { return classes("no-rollback", names...) }
