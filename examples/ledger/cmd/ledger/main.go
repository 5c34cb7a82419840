// Command ledger is master and slave with the ledger artifacts compiled in.
package main

import (
	"github.com/millrace/millrace/cli"
	"github.com/millrace/millrace/examples/ledger"
	"github.com/millrace/millrace/plugins"
)

func main() {
	cli.Main(cli.App{Artifacts: []plugins.Artifact{ledger.Reader, ledger.Ranges, ledger.Fee, ledger.Writer}})
}
