// Package flow_test holds the jobs' flow to the rules of JSR 352, of Spring
// Batch and of docs/flows.md. A test named R01 is that of the first rule.
package flow_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/operator"
	ec "github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/conformance"
	"github.com/millrace/millrace/plugins"
)

// stage is a rig whose artifacts trace their calls, and act as a script says.
//
//	artifact          traces                     its part in the script
//	batchlet work     STEP, or STEP=SAY          STEP
//	decider judge     judge(STEP:EXIT ...)       judge
//	listener hear     MOMENT, or MOMENT=SAY      MOMENT
//	processor note    #N                         #N
//
// Where the script has nothing, work returns no exit status, and judge returns
// its property say or else the exit status of its first step.
type stage struct {
	*conformance.Rig
	t      *testing.T
	trace  conformance.Trace
	mortal *mortal

	mu    sync.Mutex
	parts map[string][]act
}

// act is what an artifact does in one call.
type act func(ctx context.Context) (exitStatus string, err error)

// jsr stages the content of a JSR 352 job, in which <work/> is short for that batchlet.
func jsr(t *testing.T, inner string, more ...plugins.Artifact) *stage {
	return document(t, jsrText(inner), more...)
}

func jsrText(inner string) string {
	return conformance.JSR(strings.ReplaceAll(inner, "<work/>", `<batchlet ref="work"/>`))
}

func document(t *testing.T, text string, more ...plugins.Artifact) *stage {
	s := &stage{t: t, parts: map[string][]act{}}
	s.Rig = conformance.NewDocument(t, text, append(s.artifacts(), more...)...)
	s.mortal = &mortal{Repository: s.Repository}
	s.Operator = operator.New(s.mortal, &s.Library)
	return s
}

// script says what the next calls of a part do. With nil, a call does nothing special.
func (s *stage) script(part string, acts ...act) *stage {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parts[part] = append(s.parts[part], acts...)
	return s
}

func (s *stage) play(ctx context.Context, part, call string) (string, error) {
	s.trace.Add("%s", call)
	s.mu.Lock()
	var next act
	if acts := s.parts[part]; len(acts) > 0 {
		next, s.parts[part] = acts[0], acts[1:]
	}
	s.mu.Unlock()
	if next == nil {
		return "", nil
	}
	return next(ctx)
}

type line struct{ Say string }

func (l line) after(part string) string { return strings.TrimSuffix(part+"="+l.Say, "=") }

type number struct{ N int }

func (s *stage) artifacts() []plugins.Artifact {
	work := func(_ context.Context, l line) (artifact.Hook, error) {
		return hook.New(hook.Batchlet{Run: func(ctx context.Context) (string, error) {
			name := artifact.StepOf(ctx).State().Name
			return s.play(ctx, name, l.after(name))
		}})
	}
	judge := func(_ context.Context, l line) (artifact.Hook, error) {
		return hook.New(hook.Decider{Decide: func(ctx context.Context, steps []artifact.State) (string, error) {
			var given []string
			verdict := l.Say
			for _, step := range steps {
				given, verdict = append(given, step.Name+":"+step.ExitStatus), cmp.Or(verdict, step.ExitStatus)
			}
			scripted, err := s.play(ctx, "judge", "judge("+strings.Join(given, " ")+")")
			return cmp.Or(scripted, verdict), err
		}})
	}
	hear := func(_ context.Context, l line) (artifact.Hook, error) {
		at := func(moment string) func(context.Context) error {
			return func(ctx context.Context) error {
				_, err := s.play(ctx, moment, l.after(moment))
				return err
			}
		}
		return hook.New(hook.Lifecycle{BeforeJob: at("beforeJob"), AfterJob: at("afterJob"), BeforeStep: at("beforeStep"), AfterStep: at("afterStep")})
	}
	note := func(ctx context.Context, item number) (number, error) {
		part := fmt.Sprint("#", item.N)
		_, err := s.play(ctx, part, part)
		return item, err
	}
	return []plugins.Artifact{plugins.Batchlet("work", work), plugins.Decider("judge", judge), plugins.Listener("hear", hear), plugins.Func("note", note)}
}

var errScripted = errors.New("as the script says")

func fails(context.Context) (string, error) { return "", errScripted }

func exits(status string) act {
	return func(context.Context) (string, error) { return status, nil }
}

func does(do func(ctx context.Context)) act {
	return func(ctx context.Context) (string, error) {
		do(ctx)
		return "", nil
	}
}

// sets sets the exit status of artifact.JobOf or of artifact.StepOf.
func sets(of func(context.Context) *artifact.Context, status string) act {
	return does(func(ctx context.Context) { of(ctx).SetExitStatus(status) })
}

func stores(key, value string) act {
	return does(func(ctx context.Context) { artifact.StepOf(ctx).SetData(ec.Set(key, value)) })
}

func (a act) then(next act) act {
	return func(ctx context.Context) (string, error) {
		_, _ = a(ctx) // only the last act has a result
		return next(ctx)
	}
}

// hangs returns once the job is stopped.
func hangs(ctx context.Context) (string, error) {
	<-ctx.Done()
	return "", ctx.Err()
}

func (s *stage) awaits(call string) act {
	return does(func(context.Context) { s.trace.Await(s.t, call) })
}

// outcome is an execution that has ended, with the stage's trace.
type outcome struct {
	conformance.Result
	s *stage
}

func (s *stage) run(parameters ...string) outcome {
	s.t.Helper()
	return outcome{s.Run(parameters...), s}
}

func (o outcome) restart(parameters ...string) outcome {
	o.s.t.Helper()
	return outcome{o.s.Restart(o.Result, parameters...), o.s}
}

// is checks the status, and the calls since the last check.
func (o outcome) is(status job.Status, calls ...string) outcome {
	o.s.t.Helper()
	o.s.trace.Want(o.s.t, calls...)
	o.Want(status)
	return o
}

// isInAnyOrder is for calls that a split makes side by side.
func (o outcome) isInAnyOrder(status job.Status, calls ...string) outcome {
	o.s.t.Helper()
	o.s.trace.WantAnyOrder(o.s.t, calls...)
	o.Want(status)
	return o
}

func (o outcome) exit(status string) outcome {
	o.s.t.Helper()
	equal(o.s.t, "the job's exit status", o.ExitStatus, status)
	return o
}

func (o outcome) step(name string, status job.Status, exit string) outcome {
	o.s.t.Helper()
	step := o.Step(name)
	equal(o.s.t, "step "+name, string(step.Status)+" "+step.ExitStatus, string(status)+" "+exit)
	return o
}

func (o outcome) because(text string) outcome {
	o.s.t.Helper()
	if !strings.Contains(o.ReasonText, text) {
		o.s.t.Errorf("the reason is %q, want %q in it", o.ReasonText, text)
	}
	return o
}

// refuses checks that a document cannot be started, and that the error says why.
func (s *stage) refuses(text, why string, parameters ...string) {
	s.t.Helper()
	s.Write("refused", text)
	_, err := s.Operator.Start(s.Ctx, "refused", conformance.Parameters(parameters...))
	refused(s.t, err, operator.ErrStart, why)
}

func (o outcome) refusesRestart(kind error, why string, parameters ...string) {
	o.s.t.Helper()
	_, err := o.s.Operator.Restart(o.s.Ctx, o.ID, conformance.Parameters(parameters...))
	refused(o.s.t, err, kind, why)
}

func (s *stage) read(name string) string {
	s.t.Helper()
	return string(must(os.ReadFile(filepath.Join(s.Dir, name))))
}

func refused(t *testing.T, err, kind error, why string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), why) {
		t.Errorf("got the error %v, want %q with %q", err, kind, why)
	}
}

// equal compares values as they print.
func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
