package job_test

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/job"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/internal/transport"
)

func TestTheManualListsEachReasonUnderItsStatus(t *testing.T) {
	page, err := os.ReadFile("../../docs/reasons.md")
	et.Must(t, err)
	var documented, defined []string
	row := regexp.MustCompile("(?m)^\\| `([^`]+)` \\|")
	for section := range strings.SplitSeq(string(page), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		for _, match := range row.FindAllStringSubmatch(section, -1) {
			documented = append(documented, match[1]+" "+strings.TrimPrefix(heading, "Refusals"))
		}
	}
	for _, reason := range job.Reasons() {
		defined = append(defined, reason.Code+" "+string(reason.Status))
	}
	slices.Sort(documented)
	slices.Sort(defined)
	et.Equal(t, "reasons", documented, defined)
	et.Equal(t, "the transport's", slices.Contains(defined, transport.RedisDown.Name()+" FAILED"), true)
}

func TestEachEndingHasItsReason(t *testing.T) {
	transition := func(end job.Status) func(*et.Rig) {
		return func(r *et.Rig) {
			r.Shape = func(j *job.Job) { j.Flow[0].Transitions = []job.Transition{{On: "*", End: end}} }
		}
	}
	for code, arrange := range map[string]func(*et.Rig){
		"":                       func(*et.Rig) {},
		job.ReasonRejects:        func(r *et.Rig) { r.Input = ".p" },
		job.ReasonParked:         func(r *et.Rig) { r.Input, r.Step.Template.Park = "pP", true },
		et.Worse.Name():          func(r *et.Rig) { r.Input = "pP" },
		job.ReasonStopRequest:    func(r *et.Rig) { r.On(et.Claim, et.AnyRecord, r.Stop) },
		job.ReasonStopTransition: transition(job.Stopped),
		job.ReasonTransition:     transition(job.Failed),
	} {
		et.Test(t, code, func(t *testing.T, r *et.Rig) {
			r.Input = "......f"
			arrange(r)
			e := r.Run()
			et.Equal(t, "code", e.ReasonCode, code)
			et.Equal(t, "has a text", e.ReasonText != "", code != "")

			abandoned, err := r.Operator.Abandon(t.Context(), e.ID)
			et.Must(t, err)
			et.Ended(t, abandoned, job.Abandoned, job.ReasonAbandoned+":", string(e.Status), e.ReasonText)
		})
	}
}

func TestRefusalsAndPurgeFollowAnInstancesLife(t *testing.T) {
	et.With(t, func(t *testing.T, r *et.Rig) {
		ctx := t.Context()
		refused := func(want string, launch func(context.Context, job.Job) (job.Execution, error)) {
			t.Helper()
			_, err := r.Try(func(ctx context.Context) (job.Execution, error) { return launch(ctx, r.Job()) })
			et.Equal(t, "refusal", refusal(t, err), want)
		}
		rerun := func(ctx context.Context, j job.Job) (job.Execution, error) { return r.Operator.Rerun(ctx, 1, j) }
		purge := func(want job.Purged) {
			t.Helper()
			purged, err := r.Operator.Purge(ctx, job.PurgeQuery{})
			et.Must(t, err)
			et.Equal(t, "purged", purged, want)
		}
		r.Input = ".pP"
		et.Ended(t, r.Run(), job.Failed)
		purge(job.Purged{})
		refused(job.RefusedUnfinished, rerun)
		r.Shape = func(j *job.Job) { j.NotRestartable = true }
		refused(job.RefusedNotRestartable, r.Operator.Run)

		r.Shape = nil
		r.Mend(2)
		et.Ended(t, r.Run(), job.Completed, "rejects: rejected 1 of 3")
		purge(job.Purged{})
		refused(job.RefusedComplete, r.Operator.Run)

		pending := r.Backlog()[0]
		r.Mend(1)
		et.Must(t, r.Store.Mend(ctx, []job.Mend{{Key: pending.Key, RejectID: job.RejectID{Record: 1}, Raw: []byte(strings.Replace(string(pending.Origin.Raw), "p", ".", 1))}}))
		et.Equal(t, "reason after the rerun", r.Rerun().ReasonCode, "")
		refused(job.RefusedNothingToRerun, rerun)
		purge(job.Purged{Instances: 1, Executions: 3})
		refused(job.RefusedPurged, r.Operator.Run)

		e, err := r.Try(func(ctx context.Context) (job.Execution, error) { return r.Operator.Start(ctx, r.Job()) })
		et.Must(t, err)
		et.Equal(t, "ID, instance and serial", []int64{e.ID, e.Instance, e.Serial}, []int64{4, 2, 2})
	})
}
