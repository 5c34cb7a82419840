//go:build unix

package main

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestCasesHaveTheirOwnNamesAndNameOnlyKnownFiles(t *testing.T) {
	all, err := choose("all", regexp.MustCompile(""))
	if err != nil {
		t.Fatal(err)
	}
	var files []string
	for _, r := range recipes {
		files = append(files, r.from...)
	}
	seen, variable := map[string]bool{}, regexp.MustCompile(`\$\{([\w-]+\.\w+)\}`)
	for _, b := range all {
		if seen[b.name] {
			t.Errorf("two cases are named %s", b.name)
		}
		seen[b.name] = true
		if b.output == none && b.table.want == "" && b.job.controller == nil {
			t.Errorf("%s checks nothing", b.name)
		}
		files = append(files, strings.TrimSuffix(b.input, "/*.csv"), b.want, b.table.holds, b.table.want, b.job.failsOn)
		for _, match := range variable.FindAllStringSubmatch(fmt.Sprint(b.job.job, b.yardstick.command), -1) {
			files = append(files, match[1])
		}
	}
	for _, name := range files {
		if _, ok := recipes[name]; !ok && name != "" {
			t.Errorf("there is no recipe for %s", name)
		}
	}
	if _, err := choose("core,wild", regexp.MustCompile("")); err == nil {
		t.Error("a misspelt group was accepted")
	}
}

func TestReportTakesTheMedianRatioAndNamesMissedTargets(t *testing.T) {
	seconds := func(yardstick, job time.Duration) round {
		return round{usage{wall: yardstick * time.Second}, usage{wall: job * time.Second, cpu: 2 * job * time.Second}}
	}
	results := []result{{
		benchmark: benchmark{name: "a<", title: "b", rows: 2000, job: side{slaves: 2}, yardstick: copyIn, target: 1.2},
		rounds:    []round{seconds(1, 9), seconds(4, 6), seconds(2, 2)}, masterPeak: 30 << 20, slavePeak: 65 << 20,
	}}
	var table, picture strings.Builder
	report(&table, results)
	const want = "| a< | b, 2 slaves | 2,000 | 6.00 s | 2.00 s (copy) | **1.50** | 1.00–9.00 | 1.20 | 12.00 s |  | 30 | 65 | time, memory |\n"
	if !strings.Contains(table.String(), want) {
		t.Errorf("got\n%s", &table)
	}

	chart(&picture, results)
	var svg struct {
		Texts []string `xml:"text"`
	}
	const words = "1/2 1 2 4 8 16 a< (copy) 1.50"
	if err := xml.Unmarshal([]byte(picture.String()), &svg); err != nil || !strings.HasSuffix(strings.Join(svg.Texts, " "), words) {
		t.Errorf("got %v and\n%s", err, &picture)
	}
}

func TestOrderIsAllThatAnUnorderedOutputMayChange(t *testing.T) {
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "out.csv")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	want := file("a\nb\n")
	if err := sameText(file("b\na\n"), want, true); err != nil {
		t.Error(err)
	}
	if sameText(file("b\na\n"), want, false) == nil || sameText(file("a\na\n"), want, true) == nil {
		t.Error("a wrong output passed")
	}
}

// The master is a script, which finds its paths in the job file.
func TestOnlyARunWithTheRightOutputIsReported(t *testing.T) {
	const (
		convert   = `set -- $(sed -n 's/.*path: "\([^"]*\)".*/\1/p' "$2"); cp "$(dirname "$1")/finished.csv" "$2";`
		completed = `echo '{"status": "COMPLETED"}'`
	)
	for name, c := range map[string]struct{ script, want string }{
		"right":        {script: convert + completed},
		"wrong output": {convert + `echo >> "$2";` + completed, "start-up: master: wrong output"},
		"no summary":   {convert, "does not say COMPLETED"},
		"failed":       {"echo disk full >&2; exit 1", "disk full"},
	} {
		t.Run(name, func(t *testing.T) {
			bin := t.TempDir()
			if err := os.WriteFile(filepath.Join(bin, "master"), []byte("#!/bin/sh\n"+c.script), 0o700); err != nil {
				t.Fatal(err)
			}
			var out strings.Builder
			err := run(t.Context(), options{bin: bin, groups: "core", scale: 1, runs: 1, only: regexp.MustCompile("start-up")}, &out)
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got the error %v, want %q", err, c.want)
			}
			if reported := strings.Contains(out.String(), "| start-up |"); reported != (err == nil) {
				t.Errorf("got the error %v and the table\n%s", err, &out)
			}
		})
	}
}
