// Command listening is a master with a listener that is told of every item.
package main

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/millrace/millrace/cli"
	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/examples/ledger"
	"github.com/millrace/millrace/plugins"
)

type config struct {
	Items int64 `prop:"items,required" doc:"The step fails unless the listener has been told of so many items."`
}

func counter(_ context.Context, c config) (artifact.Hook, error) {
	var processed, written, filtered atomic.Int64
	return hook.New(hook.Items[ledger.Entry, ledger.Charged]{
		AfterProcess: func(_ context.Context, _ ledger.Entry, result *ledger.Charged) error {
			if processed.Add(1); result == nil {
				filtered.Add(1)
			}
			return nil
		},
		AfterWrite: func(_ context.Context, items []ledger.Charged) error {
			written.Add(int64(len(items)))
			return nil
		},
		Lifecycle: hook.Lifecycle{AfterStep: func(context.Context) error {
			if processed.Load() != c.Items || written.Load()+filtered.Load() != c.Items {
				return fmt.Errorf("of %d items, heard of %d processed, %d filtered and %d written", c.Items, processed.Load(), filtered.Load(), written.Load())
			}
			return nil
		}},
	})
}

func main() { cli.Main(cli.App{Artifacts: []plugins.Artifact{plugins.Listener("counter", counter)}}) }
