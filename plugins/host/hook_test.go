//go:build unix

package host_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/host"
)

func hookFixtures() []plugins.Artifact {
	of := func(definition hook.Definition) func(context.Context, plugins.NoProperties) (artifact.Hook, error) {
		return func(context.Context, plugins.NoProperties) (artifact.Hook, error) { return hook.New(definition) }
	}
	return []plugins.Artifact{
		plugins.Listener("echo", func(context.Context, plugins.NoProperties) (artifact.Hook, error) { return echo{}, nil }),
		plugins.Decider("echo", func(context.Context, plugins.NoProperties) (artifact.Hook, error) { return echo{}, nil }),
		plugins.Decider("obey", of(hook.Decider{Decide: func(ctx context.Context, steps []artifact.State) (string, error) {
			step := artifact.StepOf(ctx)
			step.SetData(executioncontext.Set(steps[0].Name, fmt.Sprint(step.Transient())))
			step.SetTransient([]string{steps[0].Name})
			if steps[0].ExitStatus != "" {
				artifact.JobOf(ctx).SetExitStatus(steps[0].ExitStatus)
			}
			return obey(ctx, steps[0].Name)
		}})),
		plugins.Batchlet("wait", of(hook.Batchlet{Run: func(ctx context.Context) (string, error) {
			artifact.Logger(ctx).Warn("running")
			<-ctx.Done()
			return "TIDIED", ctx.Err()
		}})),
		plugins.Partitioner("mapper", func(context.Context, plugins.NoProperties) (artifact.Partitioner, error) { return mapper{}, nil }),
	}
}

// echo replies with all that it was given.
type echo struct{}

func (echo) Moments() []artifact.Moment { return []artifact.Moment{artifact.AfterProcess} }

func (echo) Handle(ctx context.Context, e artifact.Event) (artifact.Reply, error) {
	step := artifact.StepOf(ctx)
	text := fmt.Sprintln(e.Moment, e.Phase, e.Err, fault.ClassOf(e.Err), e.Schema, texts(e.Batch), e.End, e.Origin, e.Committed, len(e.Failures),
		artifact.JobOf(ctx).State().Name, step.Property("p"), step.Data(), step.State().Metrics, step.Err())
	if out := e.Output; out != nil {
		text += fmt.Sprintln(e.OutputSchema, texts(out.Batch), out.Kept, len(out.Failures))
	}
	return artifact.Reply{Text: text, Ready: true, Timeout: time.Minute, Data: e.Data}, nil
}

// mapper's threads are the ID of its step.
type mapper struct{ grid }

func (mapper) Mapping(ctx context.Context) (artifact.Mapping, error) {
	return artifact.Mapping{Threads: int(artifact.StepOf(ctx).State().ID), Override: true}, nil
}

func inStep(t *testing.T) context.Context {
	step := artifact.State{
		ID: 7, Properties: map[string]string{"p": "v"}, Data: executioncontext.New(executioncontext.Set("old", true)),
		Metrics: artifact.Metrics{Read: 3}, Failure: fault.Export(errors.New("it failed")),
	}
	return artifact.WithStep(artifact.WithJob(t.Context(), artifact.NewContext(artifact.State{Name: "job"}, nil)), artifact.NewContext(step, nil))
}

func (s site) hook(t *testing.T, role plugins.Role, name string) artifact.Hook {
	return must(create[artifact.Hook](t, s, role, plugins.Ref{Name: name}))
}

func decide(ctx context.Context, h artifact.Hook, order, exitStatus string) error {
	_, err := h.Handle(ctx, artifact.Event{Moment: artifact.Decide, Steps: []artifact.State{{Name: order, ExitStatus: exitStatus}}})
	return err
}

func TestEventsCrossWhole(t *testing.T) {
	t.Parallel()
	s, ctx := served(t, host.Config{}), inStep(t)
	h := s.hook(t, plugins.RoleListener, "echo")
	if got := fmt.Sprint(h.Moments()); got != "[afterProcess]" {
		t.Errorf("got the moments %s", got)
	}
	failures := []artifact.Failure{artifact.Fail(0, overdrawn.Errorf("no funds"))}
	for _, event := range []artifact.Event{
		{Moment: artifact.AfterCompletion, Committed: true, Data: executioncontext.New(executioncontext.Set("n", int64(1)))},
		{Moment: artifact.Read, Schema: schema(), Batch: batchOf("a"), Failures: failures, End: true},
		{Moment: artifact.Skip, Phase: artifact.PhaseRead, Origin: &artifact.Origin{Place: "in:1"}, Err: overdrawn.Errorf("no funds")},
		{Moment: artifact.AfterProcess, Batch: batchOf("a", "b"), Output: &artifact.Output{}},
		{Moment: artifact.AfterProcess, Batch: batchOf("a", "b"), OutputSchema: schema(), Output: &artifact.Output{Batch: batchOf("B"), Kept: []int32{1}, Failures: failures}},
	} {
		if got, want := fmt.Sprint(must(h.Handle(ctx, event))), fmt.Sprint(must(echo{}.Handle(ctx, event))); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	_, err := create[artifact.Hook](t, s, plugins.RoleDecider, plugins.Ref{Name: "echo"})
	wantError(t, err, "faulty", `must list the moment "decide"`)
}

func TestOnlyACallsOwnChangesComeBack(t *testing.T) {
	t.Parallel()
	s, ctx := served(t, host.Config{}), inStep(t)
	h, waited := s.hook(t, plugins.RoleDecider, "obey"), make(chan error)
	if err := decide(ctx, h, "refuse", "FIRST"); !overdrawn.Has(err) {
		t.Errorf("got %v", err)
	}
	if err := decide(ctx, h, "panic", ""); !fault.Panic.Has(err) || artifact.JobOf(ctx).State().ExitStatus != "FIRST" {
		t.Errorf("got %v and %+v", err, artifact.JobOf(ctx).State())
	}
	go func() { waited <- decide(ctx, h, "wait", "") }()
	s.awaitLog(t, "waiting")
	artifact.StepOf(ctx).SetData(executioncontext.Set("old", false))
	check(t, decide(ctx, h, "other", "SECOND"))
	check(t, decide(ctx, h, "release", ""))
	check(t, <-waited)
	want := executioncontext.New(executioncontext.Set("old", false), executioncontext.Set("refuse", "<nil>"), executioncontext.Set("panic", "[refuse]"),
		executioncontext.Set("wait", "[panic]"), executioncontext.Set("other", "[panic]"), executioncontext.Set("release", "[other]"))
	if got, status := artifact.StepOf(ctx).Data(), artifact.JobOf(ctx).State().ExitStatus; !got.Equal(want) || status != "SECOND" {
		t.Errorf("got %v and %q", got, status)
	}
}

func TestHookOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	h := served(t, host.Config{}).hook(t, plugins.RoleDecider, "obey")
	if err := decide(t.Context(), h, "crash", ""); !fault.Interrupted.Has(err) {
		t.Errorf("got %v", err)
	}
	check(t, decide(t.Context(), h, "again", ""))
	check(t, artifact.Close(h))
	wantError(t, decide(t.Context(), h, "late", ""), "closed")
}

func TestBatchletRunsPastTheTimeoutUntilStopped(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	s := served(t, host.Config{CallTimeout: timeout})
	h, ran := s.hook(t, plugins.RoleBatchlet, "wait"), make(chan string)
	go func() {
		reply, err := h.Handle(t.Context(), artifact.Event{Moment: artifact.Run})
		ran <- fmt.Sprint(reply.Text, fault.ClassOf(err))
	}()
	s.awaitLog(t, "running")
	select {
	case got := <-ran:
		t.Fatalf("it ended unasked: %s", got)
	case <-time.After(timeout * 3 / 2):
	}
	must(h.Handle(t.Context(), artifact.Event{Moment: artifact.Stop}))
	if got := <-ran; got != "TIDIED[interrupted]" {
		t.Errorf("got %s", got)
	}
}

func TestMapperSeesItsStep(t *testing.T) {
	t.Parallel()
	s := served(t, host.Config{})
	mapping := func(name string) (artifact.Mapping, error) {
		found := must(s.Find(t.Context(), plugins.RolePartitioner, name))
		return must(plugins.Make[artifact.Mapper](inStep(t), found, plugins.Ref{}.Properties)).Mapping(t.Context())
	}
	if got, err := mapping("mapper"); got != (artifact.Mapping{Threads: 7, Override: true}) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := mapping("grid"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
