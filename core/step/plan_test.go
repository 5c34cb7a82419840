package step_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/step"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
)

func TestAHalfDoneStepRefusesAnotherFingerprint(t *testing.T) {
	for what, changed := range map[string]job.Fingerprint{"reader": {Reader: "b"}, "writer": {Writer: "b"}, "partitioning": {Partitioning: "b"}} {
		et.Test(t, what, func(t *testing.T, r *et.Rig) {
			r.Input = "....P."
			failed := r.Run()
			r.Mend(4)
			r.Step.Fingerprint = changed
			_, err := r.Operator.Run(t.Context(), r.Job())
			if _, refused := errors.AsType[*job.ChangedError](err); !refused || !strings.Contains(err.Error(), what+" has changed") {
				t.Fatalf("got %v, want a refusal", err)
			}
			et.Equal(t, "last execution", r.Last().ID, failed.ID)
			r.Step.Fingerprint = job.Fingerprint{}
			r.Exact(r.Run())
		})
	}
}

func TestAStepThatCommittedNothingIsPlannedAfresh(t *testing.T) {
	for _, target := range et.Targets {
		et.Test(t, string(target), func(t *testing.T, r *et.Rig) {
			r.Target, r.Input = target, "rP...."
			et.Ended(t, r.Run(), job.Failed, "input:1")
			r.Input, r.Step.Fingerprint = "..p.", job.Fingerprint{Reader: "b", Partitioning: "b"}
			r.Partition(2, handler.Local{})
			r.Exact(r.Run())
		})
	}
}

func TestAFailedPublicationIsRepeatedWithoutReading(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input = "...."
		r.On(et.Publish, et.AnyRecord, et.Fail(fault.Fatal))
		et.Ended(t, r.Run(), job.Failed)
		r.Exact(r.Run())
		et.Equal(t, "reads and publications", []int{r.Calls(et.Read), r.Calls(et.Publish)}, []int{0, 1})
	})
}

func TestFailingToTidyUpFailsNoStep(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input = "...."
		r.On(et.Forget, et.AnyRecord, et.Fail(fault.Fatal))
		et.Ended(t, r.Run(), job.Completed)
		et.Equal(t, "left behind", r.Litter(), []string{"checkpoints"})
	})
}

// relocating is a scaling whose partitioner is an artifact.Relocator.
type relocating struct {
	step.Scaling
	relocate func([]artifact.Planned) ([]executioncontext.Context, error)
}

func (s relocating) Relocate(_ context.Context, plan []artifact.Planned) ([]executioncontext.Context, error) {
	return s.relocate(plan)
}

func TestAnEmptyPlanStillGivesAFile(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Target = et.File
		r.Step.Scaling = relocating{r.Partition(0, handler.Local{}), func([]artifact.Planned) ([]executioncontext.Context, error) {
			return nil, errors.New("these are not my partitions")
		}}
		r.On(et.Close, et.AnyRecord, r.Kill)
		et.Ended(t, r.Run(), job.Failed, et.Killed)
		r.Exact(r.Run())
		et.Equal(t, "published", r.File("out.txt") != nil, true)
	})
}

func TestAnEmptyPlanMakesNoArtifactThatNeedsAPartition(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Target, r.Step.NeedsPartition = et.File, true
		r.Partition(0, handler.Local{})
		r.Exact(r.Run())
		et.Equal(t, "writers", r.Calls(et.Close), 0)
	})
}

func TestARestartRunsThePartitionsWhereTheyAreFoundAgain(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		r.Input = "...P"
		master := r.Partition(2, handler.Local{})
		et.Ended(t, r.Run(), job.Failed, "input:3")

		r.Step.Scaling = relocating{master, func([]artifact.Planned) ([]executioncontext.Context, error) {
			return make([]executioncontext.Context, 1), nil
		}}
		et.Ended(t, r.Run(), job.Failed, "found 1 of its 2 partitions")

		r.Input = "....."
		r.Step.Scaling = relocating{master, func(plan []artifact.Planned) ([]executioncontext.Context, error) {
			et.Equal(t, "done", []bool{plan[0].Done, plan[1].Done}, []bool{true, false})
			return []executioncontext.Context{plan[0].Values, plan[1].Values.With(executioncontext.Set("end", int64(5)))}, nil
		}}
		r.Exact(r.Run())
	})
}
