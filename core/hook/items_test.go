package hook_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/record"
)

var (
	schema = record.Schema{{Name: "value", Kind: record.KindText}}
	errBad = errors.New("bad")
)

// event holds the words of values, of which x does not fit an int.
func event(moment artifact.Moment, values string, change func(*artifact.Event)) artifact.Event {
	e := artifact.Event{Moment: moment, Schema: schema, OutputSchema: schema, Batch: batchOf(values)}
	if change != nil {
		change(&e)
	}
	return e
}

func batchOf(values string) record.Batch {
	batch := record.NewBatch(schema, 0)
	for value := range strings.FieldsSeq(values) {
		batch[0].Append(value)
	}
	return batch
}

func failed(phase artifact.Phase) func(*artifact.Event) {
	return func(e *artifact.Event) { e.Phase, e.Err, e.Origin = phase, errBad, &artifact.Origin{Place: "in:3"} }
}

func gave(values string, kept []int32, failures ...artifact.Failure) func(*artifact.Event) {
	return func(e *artifact.Event) {
		e.Output = &artifact.Output{Batch: batchOf(values), Kept: kept, Failures: failures}
	}
}

func shown(item *int) any {
	if item == nil {
		return "nil"
	}
	return *item
}

func listenToAll(c *calls) hook.Items[int, int] {
	one := func(name string) func(ctx, *int, error) error {
		return func(_ ctx, item *int, err error) error { return c.note(name, shown(item), err) }
	}
	list := func(name string) func(ctx, []int, error) error {
		return func(_ ctx, items []int, err error) error { return c.note(name, items, err) }
	}
	return hook.Items[int, int]{
		BeforeRead:     c.named("read"),
		AfterRead:      func(_ ctx, item *int) error { return c.note(shown(item)) },
		OnReadError:    func(_ ctx, err error) error { return c.note(err) },
		BeforeProcess:  func(_ ctx, item int) error { return c.note("process", item) },
		AfterProcess:   func(_ ctx, item int, result *int) error { return c.note(item, "to", shown(result)) },
		BeforeWrite:    func(_ ctx, items []int) error { return c.note("write", items) },
		AfterWrite:     func(_ ctx, items []int) error { return c.note("wrote", items) },
		OnSkipRead:     func(_ ctx, origin artifact.Origin, err error) error { return c.note("skip", origin.Place, err) },
		OnRetryRead:    func(_ ctx, err error) error { return c.note("reread", err) },
		OnProcessError: one("failed"), OnSkipProcess: one("skip in"), OnSkipWrite: one("skip out"), OnRetryProcess: one("retry"),
		OnWriteError: list("failed"), OnRetryWrite: list("rewrite"),
	}
}

func TestEventsAreUnrolled(t *testing.T) {
	var c calls
	all, none := newHook(t, listenToAll(&c)), newHook(t, hook.Items[int, int]{
		BeforeRead: func(ctx) error { return nil }, OnRetryRead: func(ctx, error) error { return nil }, OnSkipWrite: func(ctx, *int, error) error { return nil },
		OnProcessError: func(ctx, *int, error) error { return nil }, OnWriteError: func(ctx, []int, error) error { return nil },
	})
	for want, e := range map[string]artifact.Event{
		"read; 1; read; bad; read; 2; read; nil": event(artifact.Read, "1 x 2", func(e *artifact.Event) {
			e.Failures, e.End = []artifact.Failure{artifact.Fail(1, errBad)}, true
		}),
		"read; bad":            {Moment: artifact.Read, Err: errBad},
		"process 1; process 2": event(artifact.BeforeProcess, "1 x 2", nil),
		"1 to 10; 2 to 20":     event(artifact.AfterProcess, "1 2", gave("10 20", nil)),
		"1 to nil; 2 to nil":   event(artifact.AfterProcess, "1 2", gave("", nil)),
		"1 to nil; failed nil bad; 3 to 30; 4 to nil": event(artifact.AfterProcess, "1 x 3 4", gave("30", []int32{2}, artifact.Fail(1, errBad))),
		"failed 1 bad; failed 2 bad":                  event(artifact.AfterProcess, "1 2", failed("")),
		"write [1 2]":                                 event(artifact.BeforeWrite, "1 x 2", nil),
		"wrote [1 2]":                                 event(artifact.AfterWrite, "1 2", nil),
		"wrote []":                                    event(artifact.AfterWrite, "", nil),
		"failed [1] bad":                              event(artifact.AfterWrite, "1 x", failed("")),
		"skip in:3 bad":                               event(artifact.Skip, "", failed(artifact.PhaseRead)),
		"skip in nil bad":                             event(artifact.Skip, "x", failed(artifact.PhaseProcess)),
		"skip out 1 bad":                              event(artifact.Skip, "1", failed(artifact.PhaseWrite)),
		"reread bad":                                  event(artifact.Retry, "", failed(artifact.PhaseRead)),
		"retry 1 bad; retry 2 bad":                    event(artifact.Retry, "1 2", failed(artifact.PhaseProcess)),
		"rewrite [1 2] bad":                           event(artifact.Retry, "1 2", failed(artifact.PhaseWrite)),
	} {
		handle(t, all, e)
		handle(t, none, e) // it must not call what is left out
		c.want(t, want)
	}
}

func TestAWrongTypeIsTheListenersFault(t *testing.T) {
	h := newHook(t, listenToAll(new(calls)))
	for _, e := range []artifact.Event{
		event(artifact.AfterProcess, "x", gave("1", nil)),
		event(artifact.AfterProcess, "1", gave("x", nil)),
		event(artifact.AfterWrite, "1 x", nil),
		event(artifact.Read, "1", func(e *artifact.Event) { e.Schema = record.Schema{{Name: "other", Kind: record.KindText}} }),
	} {
		if _, err := h.Handle(t.Context(), e); err == nil || !strings.Contains(err.Error(), "the listener's int does not fit") {
			t.Errorf("%s: got %v", e.Moment, err)
		}
	}
}

func TestAListenersErrorEndsTheEvent(t *testing.T) {
	var c calls
	h := newHook(t, hook.Items[int, int]{BeforeRead: c.named("read"), AfterRead: func(ctx, *int) error { return io.ErrClosedPipe }})
	if _, err := h.Handle(t.Context(), event(artifact.Read, "1 2", nil)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
	c.want(t, "read")
}
