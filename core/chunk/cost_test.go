package chunk

import (
	"context"
	"io"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// idle is a lane's artifacts and journal, which do no work: what is left is the engine's.
type idle struct {
	Journal
	batch  record.Batch
	chunks int
}

func newIdle(chunks int) (*idle, *Step) {
	step := &Step{Schema: record.Schema{{Name: "value", Kind: record.KindText}}, Size: 1, Hooks: &artifact.Hooks{}}
	i := &idle{batch: record.NewBatch(step.Schema, 1), chunks: chunks}
	i.batch[0].Append("a")
	step.Artifacts = idleArtifacts{idle: i}
	return i, step
}

func (i *idle) Next(context.Context, artifact.Limit) (artifact.Cut, error) {
	if i.chunks--; i.chunks < 0 {
		return artifact.Cut{}, io.EOF
	}
	return artifact.Cut{Count: 1, Batch: i.batch}, nil
}

func (*idle) Schema(context.Context) (record.Schema, error)                   { return nil, nil }
func (*idle) Open(context.Context, artifact.Start) error                      { return nil }
func (*idle) Bind(_ context.Context, in record.Schema) (record.Schema, error) { return in, nil }
func (*idle) Begin(context.Context) (int64, Checkpoint, error)                { return 1, Checkpoint{}, nil }
func (*idle) Resume(context.Context, Checkpoint) error                        { return nil }
func (*idle) Save(context.Context, Checkpoint) error                          { return nil }
func (*idle) Report(Progress)                                                 {}

func (*idle) Process(_ context.Context, in record.Batch) (artifact.Output, error) {
	return artifact.Output{Batch: in}, nil
}

type idleWriter struct{ artifact.PlainWriter }

func (idleWriter) Bind(context.Context, artifact.Setup) (_ artifact.Traits, _ error) { return }
func (idleWriter) Open(context.Context, executioncontext.Context) error              { return nil }
func (idleWriter) Write(context.Context, record.Batch, []string) error               { return nil }

type idleArtifacts struct {
	Artifacts
	idle *idle
}

func (a idleArtifacts) Reader(context.Context, executioncontext.Context) (artifact.Reader, error) {
	return a.idle, nil
}

func (a idleArtifacts) Processor(context.Context, executioncontext.Context) (artifact.Processor, error) {
	return a.idle, nil
}

func (idleArtifacts) Writer(context.Context, executioncontext.Context) (artifact.Writer, error) {
	return idleWriter{}, nil
}

// unheard returns all that one chunk does for the sake of hooks, in a step that has none.
func unheard(ctx context.Context) func() {
	i, step := newIdle(0)
	ctx, hooks := step.Attach(ctx), &attendants{step: step}
	w := &work{Processor: &Processor{step: step, processor: i, hooks: hooks}}
	e := &epoch{Lane: &Lane{Step: step, hooks: hooks}, processor: w.Processor}
	return func() {
		for _, moment := range []artifact.Moment{artifact.BeginCheckpoint, artifact.BeforeChunk, artifact.Read, artifact.AfterChunk} {
			_ = hooks.At(ctx, moment)
		}
		_, _ = w.callProcessor(ctx, rows{batch: i.batch})
		_ = w.callWriter(ctx, i.batch, func(context.Context, record.Batch) error { return nil })
		_ = e.tellSkips(ctx, w.contribution)
		new(Checkpoint).remember(ctx)
		_ = e.committed(ctx)
	}
}

func TestEventsThatNobodyHearsAllocateNothing(t *testing.T) {
	const sheets = 7 // a call of the processor and one of the writer each have a recap.Sheet, with hooks or without
	if allocations := testing.AllocsPerRun(100, unheard(t.Context())); allocations > sheets {
		t.Errorf("%v allocations for each chunk", allocations)
	}
}

// BenchmarkUnheardEvents is the part of [BenchmarkChunk] that is due to hooks where there are none.
func BenchmarkUnheardEvents(b *testing.B) {
	b.ReportAllocs()
	for chunk := unheard(b.Context()); b.Loop(); {
		chunk()
	}
}

// BenchmarkChunk takes chunks of one record through a lane.
func BenchmarkChunk(b *testing.B) {
	for _, c := range []struct {
		name     string
		listener hook.Items[string, string]
	}{
		{name: "no listener"},
		{"item listener", hook.Items[string, string]{AfterProcess: func(context.Context, string, *string) error { return nil }}},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			i, step := newIdle(b.N)
			listener, _ := hook.New(c.listener)
			step.Hooks.Add(listener)
			result := (&Lane{Step: step, Executor: Inline{}, Journal: i}).Run(step.Attach(b.Context()))
			if result.Checkpoint.Counts.Written != int64(b.N) {
				b.Fatalf("%+v: %v", result.Checkpoint.Counts, result.Err())
			}
		})
	}
}
