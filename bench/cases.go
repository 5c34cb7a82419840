package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// group is cases that are run together.
type group struct {
	name  string
	cases []benchmark
}

var groups = []group{
	{"core", coreCases}, {"formats", formatCases}, {"controller", controllerCases()},
	{"wide", wideCases}, {"scale", scaleCases()}, {"peers", peerCases},
}

// choose returns the cases of the named groups whose own names match.
func choose(names string, only *regexp.Regexp) (chosen []benchmark, err error) {
	for name := range strings.SplitSeq(names, ",") {
		if name != "all" && !slices.ContainsFunc(groups, func(g group) bool { return g.name == name }) {
			return nil, fmt.Errorf("there is no group %q; see -help", name)
		}
		for _, g := range groups {
			for _, b := range g.cases {
				if (name == g.name || name == "all") && only.MatchString(b.name) {
					chosen = append(chosen, b.withDefaults())
				}
			}
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no case of %s has a name that matches %q; -group all -list shows them", names, only)
	}
	return chosen, nil
}

// coreCases run the ledger job in each mode.
var coreCases = []benchmark{
	{name: "file-expr", title: "file to file, threads, `expr`", rows: 5e6, job: fileToFile, yardstick: plain, target: 0.55},
	{
		name: "file-go", title: "file to file, threads, compiled-in Go", rows: 5e6,
		job: side{job: jobOf(threads, csvIn, goRule, csvOut), program: "ledger"}, yardstick: plain, target: 0.40,
	},
	{name: "file-remote", title: "file to file, remote chunking, `expr`", rows: 5e6, job: remoteToFile, yardstick: plain, target: 1.0},
	{
		name: "file-plugin", title: "file to file, threads, go-plugin", rows: 5e6,
		job: side{job: jobOf(threads, csvIn, goRule, csvOut), plugins: "ledger"}, yardstick: plain, target: 1.5,
	},
	{
		name: "file-remote-plugin", title: "file to file, remote chunking, go-plugin", rows: 5e6,
		job: side{job: jobOf(remote, csvIn, goRule, csvOut), plugins: "ledger", slaves: 2}, yardstick: plain, target: 1.5,
	},
	{
		name: "load-threads", title: "file to PostgreSQL, threads", rows: 2e6, table: loaded(postgres), output: none,
		job: fileToTable, yardstick: copyIn, target: 0.85,
	},
	{
		name: "load-remote", title: "file to PostgreSQL, remote chunking", rows: 2e6, table: loaded(postgres), output: none,
		job: remoteToTable, yardstick: copyIn, target: 1.2,
	},
	{
		name: "load-partitions", title: "file to PostgreSQL, remote partitions", rows: 2e6, table: loaded(postgres), output: none,
		job: side{job: jobOf(partitions, remote, csvIn, rule, sqlOut), slaves: 2}, yardstick: copyIn, target: 1.2,
	},
	{name: "export", title: "PostgreSQL to file, partitions", rows: 2e6, table: exported(postgres), job: tableToFile, yardstick: copyOut, target: 1.0},
	{
		name: "load-chunk10", title: "file to PostgreSQL, threads, `chunk: 10`", rows: 2e5, table: loaded(postgres), output: none,
		job: threaded("chunk: 10", csvIn, rule, sqlOut), yardstick: copyIn, target: 11,
	},
	{name: "start-up", title: "file to file, new repository", rows: 1000, fixed: true, job: fileToFile, yardstick: plain, target: 8},
	scaleOut("scale-out", 32, "wait-each"),
	scaleOut("scale-out-once", 32, "wait-once"),
}

// scaleOut gives each of so many slaves the rows that one has alone. The
// ratio is the inverse of their efficiency, which should be 90%.
func scaleOut(name string, slaves int, processor string) benchmark {
	job := side{
		job:     jobOf(remote, "chunk: 50", "throttle-limit: 128", csvIn, "processor: {ref: "+processor+"}", csvOut),
		plugins: "slowfee", slaves: slaves, serial: true,
	}
	alone := job
	alone.title, alone.slaves, alone.share = "one slave, its share", 1, slaves
	return benchmark{name: name, title: "1 ms an item, remote chunking, " + processor, rows: slaves * 5000, job: job, yardstick: alone, target: 1 / 0.9}
}

// scaleCases come in pairs whose ratios and memory should be the same, and then add slaves.
func scaleCases() (cases []benchmark) {
	for _, b := range []benchmark{
		{name: "file", title: "file to file, threads", rows: 2e6, job: fileToFile, yardstick: plain, target: 0.55},
		{name: "remote", title: "file to file, remote chunking", rows: 2e6, job: remoteToFile, yardstick: plain, target: 1.0},
		{name: "load", title: "file to PostgreSQL, threads", rows: 5e5, table: loaded(postgres), output: none, job: fileToTable, yardstick: copyIn, target: 0.85},
		{name: "export", title: "PostgreSQL to file, partitions", rows: 5e5, table: exported(postgres), job: tableToFile, yardstick: copyOut, target: 1.0},
	} {
		tenfold := b
		b.name, tenfold.name, tenfold.rows = b.name+"-x1", b.name+"-x10", 10*b.rows
		cases = append(cases, b, tenfold)
	}
	for slaves := 1; slaves <= 32; slaves *= 2 {
		cases = append(cases, scaleOut(fmt.Sprint("slaves-", slaves), slaves, "wait-once"))
	}
	return cases
}

// peerCases need the module in the folder peers.
var peerCases = []benchmark{
	{
		name: "benthos", title: "file to file, threads, `expr`", rows: 5e5, job: fileToFile, target: 0.5,
		yardstick: side{title: "Benthos", command: []string{"peers/benthos", "${input}", "${output}"}, unordered: true},
	},
	{
		name: "asynq", title: "a message a row through Redis, `chunk: 1`", rows: 2e4, target: 0.5,
		job:       side{job: jobOf(remote, "chunk: 1", "throttle-limit: 128", csvIn, rule, csvOut), slaves: 1},
		yardstick: side{title: "asynq", command: []string{"peers/asynq", "${redis}", "${input}", "${output}"}, needsRedis: true, unordered: true},
	},
}
