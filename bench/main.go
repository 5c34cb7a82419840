// Command bench measures Millrace against its speed targets, and prints a
// Markdown table. Run it inside the module, with the binaries built:
//
//	go run ./bench
//	go run ./bench -group formats,wide -chart formats.svg
//	go run ./bench -only file-expr -rows 10 -runs 1   # memory at ten times the input
//
// Each case runs alternately with its yardstick, after a small round that is not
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
	bin, groups, chart string
	scale              float64
	runs               int
	only               *regexp.Regexp
	list, keep         bool
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	o := options{only: regexp.MustCompile("")}
	flag.StringVar(&o.bin, "bin", "bin", "`folder` that holds master, slave, ledger and plugins/ledger")
	flag.StringVar(&o.groups, "group", "core", "`groups` to run, with commas between them: core, formats, controller, wide, scale, peers or all")
	flag.TextVar(o.only, "only", regexp.MustCompile(""), "run the cases of those groups whose name matches this `regexp`")
	flag.Float64Var(&o.scale, "rows", 1, "multiply the rows of each case but start-up by this `scale`")
	flag.IntVar(&o.runs, "runs", 3, "timed runs of each case")
	flag.StringVar(&o.chart, "chart", "", "also draw the ratios in this SVG `file`")
	flag.BoolVar(&o.list, "list", false, "name the cases, and run none")
	flag.BoolVar(&o.keep, "keep", false, "keep the data and the job files, to profile a case by hand")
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
	chosen, err := choose(o.groups, o.only)
	if err != nil {
		return err
	}
	if o.list {
		for _, b := range chosen {
			fmt.Fprintf(out, "%-20s%s\n", b.name, b.title)
		}
		return nil
	}
	w, err := newWorkspace(ctx, o.bin)
	if err != nil {
		return err
	}
	if o.keep {
		defer log.Println("the data and the job files are in", w.dir)
	} else {
		defer os.RemoveAll(w.dir)
	}
	defer w.stopServers()

	results, err := measureAll(ctx, w, chosen, o)
	report(out, results)
	if o.chart != "" && len(results) > 0 {
		err = errors.Join(err, writeFile(o.chart, func(file io.Writer) error {
			chart(file, results)
			return nil
		}))
	}
	return err
}

// measureAll goes on after a case that fails.
func measureAll(ctx context.Context, w *workspace, cases []benchmark, o options) (results []result, failures error) {
	for i, b := range cases {
		if ctx.Err() != nil {
			return results, errors.Join(failures, ctx.Err())
		}
		if r, err := measure(ctx, w, b.scaled(o.scale), o.runs); err == nil {
			results = append(results, r)
		} else {
			log.Printf("%s failed", b.name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", b.name, err))
		}
		if !o.keep && !slices.ContainsFunc(cases[i+1:], func(later benchmark) bool { return later.rows == b.rows }) {
			failures = errors.Join(failures, os.RemoveAll(w.dataOf(b.scaled(o.scale).rows)))
		}
	}
	return results, failures
}
