// Command plain is the yardstick for file jobs: the ledger rule as the obvious
// Go program.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/millrace/millrace/internal/ledgerdata"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: plain INPUT OUTPUT")
		os.Exit(2)
	}
	if err := convert(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "plain:", err)
		os.Exit(1)
	}
}

func convert(input, output string) error {
	in, err := os.Open(input)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(output)
	if err != nil {
		return err
	}
	return errors.Join(ledgerdata.Convert(out, in), out.Close())
}
