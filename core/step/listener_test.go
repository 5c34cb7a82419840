package step_test

import (
	"fmt"
	"testing"

	et "github.com/millrace/millrace/internal/enginetest"
)

func TestAMishapAtAnyPointOfABisectionLosesNothing(t *testing.T) {
	t.Parallel()
	for _, target := range et.Targets {
		for name, mishap := range map[string]func(*et.Rig) et.Action{
			"error": func(*et.Rig) et.Action { return et.Fail(et.Bad) },
			"stop":  func(r *et.Rig) et.Action { return r.Stop },
			"kill":  func(r *et.Rig) et.Action { return r.Kill },
		} {
			if target != et.Table && name != "kill" { // the writers differ only in what a crash leaves
				continue
			}
			et.SweepAt(t, fmt.Sprint(target, "/", name), et.Listen, func(t *testing.T, r *et.Rig, strike func(et.Action)) {
				r.Input, r.Target = ".w", target
				heard := r.Listen()
				strike(mishap(r))
				r.Exact(et.Finish(r.Run))
				et.Equal(t, "the skip was told", len(heard.Skips()) > 0, true)
			})
		}
	}
}
