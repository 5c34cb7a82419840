//go:build unix

package probe

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/examples/ledger"
	ec "github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
)

// Hooks counts written entries: a listener in each partition, whose collector
// tells the analyzer, which leaves the sum to the reducer, the decider and the
// batchlet of a later step. Each is named tally.
var Hooks = []plugins.Artifact{
	plugins.Listener("tally", made(func() hook.Definition {
		var written atomic.Int64
		return hook.Items[ledger.Entry, ledger.Charged]{AfterWrite: func(ctx context.Context, entries []ledger.Charged) error {
			artifact.StepOf(ctx).SetData(ec.Set("written", written.Add(int64(len(entries)))))
			return nil
		}}
	})),
	plugins.Collector("tally", made(func() hook.Definition {
		var told int64
		return hook.Collector{Collect: func(ctx context.Context) (ec.Context, error) {
			news := ec.Get[int64](artifact.StepOf(ctx).Data(), "written") - told
			told += news
			return ec.New(ec.Set("news", news)), nil
		}}
	})),
	plugins.Analyzer("tally", made(func() hook.Definition {
		return hook.Analyzer{AnalyzeData: func(ctx context.Context, data ec.Context) error {
			step := artifact.StepOf(ctx)
			step.SetData(ec.Set("sum", ec.Get[int64](step.Data(), "sum")+ec.Get[int64](data, "news")))
			return nil
		}}
	})),
	plugins.Reducer("tally", made(func() hook.Definition {
		return hook.Reducer{AfterCompletion: func(ctx context.Context, committed bool) error {
			artifact.StepOf(ctx).SetExitStatus(fmt.Sprint("COMMITTED=", committed))
			return nil
		}}
	})),
	plugins.Decider("tally", made(func() hook.Definition {
		return hook.Decider{Decide: func(_ context.Context, steps []artifact.State) (string, error) {
			return fmt.Sprint(steps[0].ExitStatus, " WRITES=", steps[0].Metrics.Write), nil
		}}
	})),
	plugins.Batchlet("tally", func(_ context.Context, c struct{ Sum int64 }) (artifact.Hook, error) {
		return hook.New(hook.Batchlet{Run: func(context.Context) (string, error) { return fmt.Sprint("SUM=", c.Sum), nil }})
	}),
}

func made(define func() hook.Definition) func(context.Context, plugins.NoProperties) (artifact.Hook, error) {
	return func(context.Context, plugins.NoProperties) (artifact.Hook, error) { return hook.New(define()) }
}
