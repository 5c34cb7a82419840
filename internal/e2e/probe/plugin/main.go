//go:build unix

// Command plugin serves the probe and the ledger artifacts.
package main

import (
	"github.com/millrace/millrace/examples/ledger"
	"github.com/millrace/millrace/internal/e2e/probe"
	"github.com/millrace/millrace/plugins/sdk"
)

func main() {
	sdk.Serve(append(probe.Hooks, probe.Processor, ledger.Reader, ledger.Ranges, ledger.Fee, ledger.Writer)...)
}
