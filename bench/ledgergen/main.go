// Command ledgergen writes input for the ledger job.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/millrace/millrace/internal/ledgerdata"
)

func main() {
	rows := flag.Int("rows", 1000, "number of entries")
	seed := flag.Uint64("seed", 1, "the same seed gives the same entries")
	output := flag.String("o", "", "output `file` (default: standard output)")
	flag.Parse()
	if flag.NArg() > 0 || *rows < 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := generate(*output, *rows, *seed); err != nil {
		fmt.Fprintln(os.Stderr, "ledgergen:", err)
		os.Exit(1)
	}
}

func generate(path string, rows int, seed uint64) error {
	if path == "" {
		return ledgerdata.Generate(os.Stdout, rows, seed)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(ledgerdata.Generate(file, rows, seed), file.Close())
}
