package multithread_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/multithread"
)

func TestTheThrottleLimitIsHowManyChunksAreAtWork(t *testing.T) {
	for _, target := range et.Targets {
		for _, limit := range []int{1, 4} {
			et.Test(t, fmt.Sprint(target, limit), func(t *testing.T, r *et.Rig) {
				r.Target, r.Input, r.Step.Scaling = target, strings.Repeat(".", 12*3), multithread.Scaling(limit)
				r.Always(et.Process, et.AnyRecord, et.Delay(time.Second))
				start := time.Now()
				r.Exact(r.Run())
				et.Equal(t, "took", time.Since(start), time.Duration(12/limit)*time.Second)
			})
		}
	}
}

func TestASlowChunkBoundsWhatIsReadAndStagedBehindIt(t *testing.T) {
	for name, c := range map[string]struct {
		target       et.Target
		independent  bool
		read, staged int
	}{
		"table":           {et.Table, true, 4, 3},
		"dependent table": {et.Table, false, 4, 0},
		"dependent plain": {et.Plain, false, 4, 0},
		"file":            {et.File, false, 8, 7},
	} {
		et.Test(t, name, func(t *testing.T, r *et.Rig) {
			r.Target, r.Traits.Independent = c.target, c.independent
			r.Input, r.Step.Scaling = strings.Repeat(".", 12*3), multithread.Scaling(4)
			var got []int
			r.On(et.Process, 0, et.Delay(5*time.Second).Then(func(context.Context) error {
				got = []int{r.Calls(et.Read), r.Calls(et.Write)}
				return nil
			}))
			r.Exact(r.Run())
			et.Equal(t, "chunks read and staged", got, []int{c.read, c.staged})
		})
	}
}
