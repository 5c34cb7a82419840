//go:build unix

package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestEveryCaseHasItsJobFile(t *testing.T) {
	for _, b := range benchmarks {
		if _, err := fs.Stat(jobs, "jobs/"+b.job+".yaml"); err != nil {
			t.Errorf("%s: %v", b.name, err)
		}
	}
}

func TestReportTakesTheMedianRatioAndNamesMissedTargets(t *testing.T) {
	const s = time.Second
	var out strings.Builder
	report(&out, []result{{
		benchmark: benchmark{name: "a", title: "b", route: fileToTable, rows: 2000, slaves: 2, target: 1.2},
		rounds:    []round{{s, 9 * s}, {4 * s, 6 * s}, {2 * s, 2 * s}}, masterPeak: 30 << 20, slavePeak: 65 << 20,
	}})
	const want = "| a | b, 2 slaves | 2,000 | 6.00 s | 2.00 s (copy) | **1.50** | 1.20 | 30 | 65 | time, memory |\n"
	if !strings.Contains(out.String(), want) {
		t.Errorf("got\n%s", &out)
	}
}

// The master is a script that is given: run JOBFILE input=PATH output=PATH.
func TestOnlyARunWithTheRightOutputIsReported(t *testing.T) {
	const (
		convert   = `"$(dirname "$2")/../plain/plain" "${3#input=}" "${4#output=}";`
		completed = `echo '{"status": "COMPLETED"}'`
	)
	for name, c := range map[string]struct{ script, want string }{
		"right":        {script: convert + completed},
		"wrong output": {convert + `echo >> "${4#output=}";` + completed, "start-up: master: wrong output"},
		"no summary":   {convert, "does not say COMPLETED"},
		"failed":       {"echo disk full >&2; exit 1", "disk full"},
	} {
		t.Run(name, func(t *testing.T) {
			bin := t.TempDir()
			if err := os.WriteFile(filepath.Join(bin, "master"), []byte("#!/bin/sh\n"+c.script), 0o700); err != nil {
				t.Fatal(err)
			}
			var out strings.Builder
			err := run(t.Context(), options{bin: bin, scale: 1, runs: 1, only: regexp.MustCompile("start-up")}, &out)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got the error %v, want %q", err, c.want)
			}
			if reported := strings.Contains(out.String(), "| start-up |"); reported != (err == nil) {
				t.Errorf("got the error %v and the table\n%s", err, &out)
			}
		})
	}
}
