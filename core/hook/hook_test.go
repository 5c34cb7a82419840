package hook_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/executioncontext"
)

type ctx = context.Context

// calls notes what a hook's functions were given.
type calls []string

func (c *calls) note(what ...any) error {
	*c = append(*c, strings.TrimSpace(fmt.Sprintln(what...)))
	return nil
}

func (c *calls) named(name string) func(ctx) error { return func(ctx) error { return c.note(name) } }

// want checks the notes since it was last called.
func (c *calls) want(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(*c, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	*c = nil
}

func newHook(t *testing.T, definition hook.Definition) artifact.Hook {
	t.Helper()
	h, err := hook.New(definition)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func handle(t *testing.T, h artifact.Hook, event artifact.Event) artifact.Reply {
	t.Helper()
	reply, err := h.Handle(t.Context(), event)
	if err != nil {
		t.Error(err)
	}
	return reply
}

func TestEachFunctionHasItsMoment(t *testing.T) {
	var c calls
	event := artifact.Event{Err: io.EOF, Committed: true, Steps: []artifact.State{{Name: "s"}}, Data: executioncontext.New(executioncontext.Set("k", "v"))}
	for want, definition := range map[string]hook.Definition{
		"": hook.Items[string, string]{},
		"afterChunk; ac; afterJob; aj; afterStep; as; beforeChunk; bc; beforeJob; bj; beforeStep; bs; chunkError; EOF; close": hook.Items[string, string]{Lifecycle: hook.Lifecycle{
			BeforeJob: c.named("bj"), AfterJob: c.named("aj"), BeforeStep: c.named("bs"), AfterStep: c.named("as"), BeforeChunk: c.named("bc"), AfterChunk: c.named("ac"),
			OnChunkError: func(_ ctx, err error) error { return c.note(err) }, Close: func() error { return c.note("close") },
		}},
		"decide; s": hook.Decider{Decide: func(_ ctx, steps []artifact.State) (string, error) { return steps[0].Name, nil }},
		"askCheckpoint; ready; beginCheckpoint; timeout; begin; 1s; endCheckpoint; end": hook.CheckpointAlgorithm{
			Timeout: func(ctx) (time.Duration, error) { return time.Second, c.note("timeout") },
			Begin:   c.named("begin"), End: c.named("end"), Ready: func(ctx) (bool, error) { return true, nil },
		},
		"collect; [k]": hook.Collector{Collect: func(ctx) (executioncontext.Context, error) { return event.Data, nil }},
		"analyzeData; [k]; analyzeStatus; s": hook.Analyzer{
			AnalyzeData:   func(_ ctx, data executioncontext.Context) error { return c.note(data.Keys()) },
			AnalyzeStatus: func(_ ctx, partition artifact.State) error { return c.note(partition.Name) },
		},
		"afterCompletion; true; beforeCompletion; bc; beginPartitions; b; rollback; r": hook.Reducer{
			Begin: c.named("b"), BeforeCompletion: c.named("bc"), Rollback: c.named("r"),
			AfterCompletion: func(_ ctx, committed bool) error { return c.note(committed) },
		},
	} {
		h := newHook(t, definition)
		for _, event.Moment = range h.Moments() {
			c = append(c, string(event.Moment))
			switch reply := handle(t, h, event); {
			case reply.Text != "":
				c = append(c, reply.Text)
			case reply.Ready:
				c = append(c, "ready")
			case reply.Timeout > 0:
				c = append(c, reply.Timeout.String())
			case !reply.Data.Empty():
				c = append(c, fmt.Sprint(reply.Data.Keys()))
			}
		}
		if err := artifact.Close(h); err != nil {
			t.Error(err)
		}
		c.want(t, want)
	}
}

func TestIncompleteDefinitionsAreRefused(t *testing.T) {
	type opaque struct{ _, hidden int } //nolint:unused // it is what is refused
	for _, definition := range []hook.Definition{hook.Batchlet{}, hook.Decider{}, hook.CheckpointAlgorithm{}, hook.Collector{}, hook.Items[int, opaque]{}} {
		if _, err := hook.New(definition); err == nil {
			t.Errorf("a %T was accepted", definition)
		}
	}
}

func TestStopCancelsRun(t *testing.T) {
	var c calls
	running, ended := make(chan error, 1), make(chan string)
	h := newHook(t, hook.Batchlet{Stop: c.named("stop"), Run: func(ctx ctx) (string, error) {
		running <- ctx.Err()
		<-ctx.Done()
		return "HALF", nil
	}})
	go func() { ended <- handle(t, h, artifact.Event{Moment: artifact.Run}).Text }()
	if err := <-running; err != nil {
		t.Errorf("it began with %v", err)
	}
	handle(t, h, artifact.Event{Moment: artifact.Stop})
	c = append(c, <-ended)
	c.want(t, "stop; HALF")

	handle(t, h, artifact.Event{Moment: artifact.Run})
	if err := <-running; !errors.Is(err, context.Canceled) {
		t.Errorf("a run after the stop began with %v", err)
	}
}
