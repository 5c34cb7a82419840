// Command plugin serves the ledger artifacts to a master or a slave.
package main

import (
	"github.com/millrace/millrace/examples/ledger"
	"github.com/millrace/millrace/plugins/sdk"
)

func main() { sdk.Serve(ledger.Reader, ledger.Ranges, ledger.Fee, ledger.Writer) }
