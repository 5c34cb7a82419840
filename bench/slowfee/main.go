// Command slowfee is a plugin whose processor waits for each item, as one that
// calls a service does. Its jobs are bound by the number of slaves, not of cores.
package main

import (
	"context"
	"time"

	"github.com/millrace/millrace/examples/ledger"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/sdk"
)

func charge(ctx context.Context, entry ledger.Entry) (ledger.Charged, error) {
	time.Sleep(time.Millisecond)
	return ledger.Charge(ctx, entry)
}

func main() { sdk.Serve(plugins.Func("slow-fee", charge)) }
