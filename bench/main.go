// Command bench measures Millrace against its speed targets, and prints a
// Markdown table. Run it inside the module, with the binaries built:
//
//	go run ./bench -bin bin
//	go run ./bench -only 'file-expr' -rows 10 -runs 1   # memory at ten times the input
//
// Each case runs alternately with its yardstick, after one round that is not
// timed, and every output is checked. The exit code is 1 if a case could not
// run or gave a wrong output; a missed target shows only in the table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

type options struct {
	bin   string
	scale float64
	runs  int
	only  *regexp.Regexp
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	o := options{only: regexp.MustCompile("")}
	flag.StringVar(&o.bin, "bin", "bin", "`folder` that holds master, slave, ledger and plugins/ledger")
	flag.Float64Var(&o.scale, "rows", 1, "multiply the rows of each case but start-up by this `scale`")
	flag.IntVar(&o.runs, "runs", 3, "timed runs of each case")
	flag.TextVar(o.only, "only", regexp.MustCompile(""), "run the cases whose name matches this `regexp`")
	flag.Parse()
	if flag.NArg() > 0 || o.scale <= 0 || o.runs < 1 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options, out io.Writer) error {
	chosen := slices.DeleteFunc(slices.Clone(benchmarks), func(b benchmark) bool { return !o.only.MatchString(b.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("no case has a name that matches %q", o.only)
	}
	w, err := newWorkspace(ctx, o.bin)
	if err != nil {
		return err
	}
	defer w.close()
	var results []result
	var failures []error
	for _, b := range chosen {
		if ctx.Err() != nil {
			break
		}
		r, err := measure(ctx, w, b.scaled(o.scale), o.runs)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", b.name, err))
			continue
		}
		results = append(results, r)
	}
	report(out, results)
	return errors.Join(append(failures, ctx.Err())...)
}
