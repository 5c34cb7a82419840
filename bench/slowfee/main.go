// Command slowfee is a plugin whose processors wait a millisecond for each item,
// as one that calls a service does. Its jobs are bound by the number of slaves.
package main

import (
	"context"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/examples/ledger"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/sdk"
)

// waitEach sets a timer for each item. With many slaves on few cores, those
// timers alone can use up the machine.
func waitEach(ctx context.Context, entry ledger.Entry) (ledger.Charged, error) {
	time.Sleep(time.Millisecond)
	return ledger.Charge(ctx, entry)
}

// waitOnce waits as long with one timer for a chunk.
type waitOnce struct{}

func (waitOnce) ProcessChunk(ctx context.Context, entries []ledger.Entry) ([]item.Result[ledger.Charged], error) {
	time.Sleep(time.Duration(len(entries)) * time.Millisecond)
	results := make([]item.Result[ledger.Charged], len(entries))
	for i, entry := range entries {
		results[i].Item, results[i].Err = ledger.Charge(ctx, entry)
	}
	return results, nil
}

func main() {
	sdk.Serve(plugins.Func("wait-each", waitEach),
		plugins.Processor("wait-once", func(context.Context, plugins.NoProperties) (artifact.Processor, error) {
			return item.NewChunkProcessor(waitOnce{})
		}))
}
