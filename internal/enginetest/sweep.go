package enginetest

import (
	"context"
	"testing"

	"github.com/millrace/millrace/core/job"
)

// Sweep runs a parallel subtest again and again. Its strike sets an action for
// the first call at any point, then for the second, until there is no such call.
func Sweep(t *testing.T, name string, test func(t *testing.T, r *Rig, strike func(Action))) {
	t.Helper()
	SweepAt(t, name, Anywhere, test)
}

// SweepAt is [Sweep] over the calls at one point.
func SweepAt(t *testing.T, name string, point Point, test func(t *testing.T, r *Rig, strike func(Action))) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		for calls, struck := 0, true; struck; calls++ {
			struck = false
			With(t, func(t *testing.T, r *Rig) {
				t.Log("striking call", calls)
				test(t, r, func(action Action) {
					r.On(point, AnyRecord, After(calls, func(ctx context.Context) error {
						struck = true
						return action(ctx)
					})...)
				})
			})
		}
	})
}

// Finish launches once more if the first execution does not complete.
func Finish(launch func() job.Execution) job.Execution {
	if e := launch(); e.Status == job.Completed {
		return e
	}
	return launch()
}
