package chunk_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/multithread"
)

// raising has a rig's artifacts count each record that they are given, before
// they know what will become of it.
type raising struct{ chunk.Artifacts }

func (a raising) Reader(ctx context.Context, partition executioncontext.Context) (artifact.Reader, error) {
	reader, err := a.Artifacts.Reader(ctx, partition)
	return raisingReader{reader}, err
}

func (a raising) Processor(ctx context.Context, partition executioncontext.Context) (artifact.Processor, error) {
	processor, err := a.Artifacts.Processor(ctx, partition)
	return raisingProcessor{processor}, err
}

func (a raising) Hooks(context.Context, executioncontext.Context) (hooks artifact.Hooks, _ error) {
	hooks.Add(raisingListener{})
	return hooks, nil
}

type raisingReader struct{ artifact.Reader }

func (r raisingReader) Next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	cut, err := r.Reader.Next(ctx, limit)
	recap.Count(ctx, "read", int64(cut.Count))
	return cut, err
}

// Decode and Locate serve a rerun.
func (r raisingReader) Decode(ctx context.Context, schema record.Schema, format, raw []byte) (record.Batch, []artifact.Failure, error) {
	return r.Reader.(artifact.Decoder).Decode(ctx, schema, format, raw)
}

func (r raisingReader) Locate(ctx context.Context, format, raw []byte, indexes []int) ([]artifact.Origin, error) {
	return r.Reader.(artifact.Decoder).Locate(ctx, format, raw, indexes)
}

type raisingProcessor struct{ artifact.Processor }

func (p raisingProcessor) Process(ctx context.Context, input record.Batch) (artifact.Output, error) {
	for row := range input.Len() {
		value, _ := input[0].At(row)
		recap.Count(recap.For(ctx, row), "processed", 1)
		recap.Info(recap.For(ctx, row), value[1:])
	}
	return p.Processor.Process(ctx, input)
}

type raisingListener struct{}

func (raisingListener) Moments() []artifact.Moment {
	return []artifact.Moment{artifact.BeforeWrite, artifact.Skip, artifact.AfterStep}
}

func (raisingListener) Handle(ctx context.Context, event artifact.Event) (artifact.Reply, error) {
	if event.Moment == artifact.BeforeWrite {
		recap.Count(ctx, "written", int64(event.Batch.Len()))
	} else {
		recap.Count(ctx, string(event.Moment), 1)
	}
	return artifact.Reply{}, nil
}

func spell(r recap.Recap) string {
	var out strings.Builder
	for _, total := range r.Totals {
		fmt.Fprintf(&out, "%s=%s ", total.Name, total.Value)
	}
	for _, message := range r.Messages {
		out.WriteString(message.Text + ",")
	}
	return out.String()
}

func TestARecapCountsEachRecordOnceWhateverStrikes(t *testing.T) {
	test := func(target et.Target, partitioned bool, action func(*et.Rig) et.Action) func(*testing.T, *et.Rig, func(et.Action)) {
		return func(t *testing.T, r *et.Rig, strike func(et.Action)) {
			if r.Input, r.Target, r.Step.Scaling = ".fpb.w.", target, multithread.Scaling(3); partitioned {
				r.Partition(2, handler.Local{})
				r.Step.Master = nil
			}
			r.Step.Template.Artifacts = raising{r.Step.Template.Artifacts}
			strike(action(r))
			e := et.Finish(r.Run)
			r.Exact(e)
			et.Equal(t, "recap", spell(e.Recap()), "afterStep=1 processed=4 read=7 skip=3 written=3 0,1,4,6,")
		}
	}
	kill := func(r *et.Rig) et.Action { return r.Kill }
	et.Sweep(t, "kill threads", test(et.Table, false, kill))
	et.Sweep(t, "kill partitions", test(et.File, true, kill))
	for _, point := range []et.Point{et.Read, et.Process, et.Write, et.Commit} {
		et.SweepAt(t, "retry "+string(point), point, test(et.Table, false, func(*et.Rig) et.Action { return et.Fail(fault.Transient) }))
	}
}

func TestARerunAddsWhatItGetsThrough(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input, r.Step.Template.Artifacts = "...", raising{r.Step.Template.Artifacts}
		r.Always(et.Write, 1, et.Fail(et.Bad))
		et.Equal(t, "first", spell(r.Run().Recap()), "afterStep=1 processed=2 read=3 skip=1 written=2 0,2,")
		e := r.Rerun()
		et.Ended(t, e, job.Completed)
		et.Equal(t, "rerun", spell(e.Recap()), "afterStep=1 processed=3 read=3 skip=1 written=3 0,2,1,")
	})
}
