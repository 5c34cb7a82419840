package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestDryRun(t *testing.T) {
	const (
		reader = "    reader: {ref: csv, path: in.csv, types: {amount: decimal}}\n"
		rules  = "    processor: [{ref: expr, filter: amount != 0}, {ref: expr, set: {twice: amount * 2}}]\n" +
			"    skip: {limit: 2, include: [parse, constraint]}\n"
		toFile = "    writer: {ref: csv, path: out.csv}\n"
	)
	for name, c := range map[string]struct {
		steps, flags string
		code         int
		want         []string
	}{
		"a file": {reader + rules + toFile, "", ExitCompleted, []string{
			"of all 5 records, 3 would be written", "out.csv\nname,amount,twice\nZoë,2.50,5.00\n東,4,8\n,5,10\n---",
			"in.csv:3 filtered by the processor expr, which keeps records where amount != 0", `in.csv:4 skipped parse: column "amount"`,
		}},
		"fewer records": {reader + rules + toFile + "    chunk: 1\n", "--dry-run-records 2", ExitCompleted, []string{"of the first 2 records, 1 would"}},
		"rolled, compressed and encoded": {
			reader + rules + "    remote: true\n    partition: {ref: auto}\n" +
				"    writer: {ref: csv, path: out.csv.gz, encoding: ibm037, roll: {records: 1}, manifest: list.json}\n", "", ExitCompleted,
			[]string{"out-00001.csv.gz\nname,amount,twice\nZoë,2.50,5.00\n---", "out-00002.csv.gz", `"records": 2`, "in.csv:5 skipped constraint"},
		},
		"a table": {reader + rules + "    writer: {ref: sql, url: 'postgres://u:hush@/db?host=${dir}', table: t, columns: [twice, name]}\n", "dir=DIR", ExitCompleted,
			[]string{"twice name\n5.00 Zoë\n8 東\n10 NULL", "target could not be checked"}},
		"a route": {
			reader + rules + "    writer: {ref: route, to: [{when: amount < 3, writer: {ref: csv, path: a.csv, encoding: utf-16le}}, {otherwise: true, writer: {ref: csv, path: b.csv}}]}\n",
			"", ExitCompleted, []string{"a.csv\nname,amount,twice\nZoë,2.50,5.00\n---", "b.csv\nname,amount,twice\n東,4,8\n"},
		},
		"a short input":        {"    reader: {ref: csv, path: in2.csv, trailer: [{value: T}, {count: records}]}\n" + toFile, "", ExitFailed, []string{"would fail", "trailer"}},
		"a record that fails":  {reader + toFile, "", ExitFailed, []string{"in.csv:4 fatal", "step try would fail: in.csv:4"}},
		"one that is parked":   {reader + toFile + "    on-failure: park\n", "", ExitCompleted, []string{"in.csv:4 parked"}},
		"the skip limit":       {reader + toFile + "    skip: {limit: 0, include: parse}\n", "", ExitFailed, []string{"skip limit of 0"}},
		"partitions":           {"    partition: {ref: files, path: 'in*.csv'}\n    reader: {ref: csv, path: '${partition.file}'}\n" + toFile, "", ExitCompleted, []string{"of all 6 records", ",5\nlast,6\n"}},
		"no input":             {"    reader: {ref: csv, path: gone.csv}\n" + toFile, "", ExitCompleted, []string{"Step try is not tried", "gone.csv"}},
		"a mistake":            {reader + "    writer: {ref: csv, path: out.csv, columns: nam}\n", "", ExitMistake, []string{`did you mean "name"`}},
		"a count out of range": {reader + toFile, "--dry-run-records 0", ExitMistake, []string{"from 1 to"}},
		"a flow": {
			"    batchlet: {ref: command, args: [touch, ran]}\n  - step: second\n" + reader + rules + toFile +
				"  - step: third\n    reader: {ref: csv, path: out.csv}\n    writer: {ref: csv, path: end.csv}\n", "", ExitCompleted,
			[]string{"Step try is not tried: a batchlet", "Step second: of all 5", "the steps before it have not run", "Step third is not tried: an earlier step"},
		},
		"JSON": {reader + rules + toFile, "--json", ExitCompleted, []string{`"records":[["Zoë","2.50","5.00"],["東","4","8"],[null,"5","10"]]`, `"outcome":"filtered"`, `"raw":"nil,0"`}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Chdir(dir)
			write(t, "in.csv", "name,amount\nZoë,2.50\nnil,0\nbad,twelve\n東,4\n,5\n")
			write(t, "in2.csv", "name,amount\nlast,6\n")
			write(t, "job.yaml", "job: trial\nsteps:\n  - step: try\n"+c.steps)
			code, out := master(t, "run job.yaml --dry-run "+strings.ReplaceAll(c.flags, "DIR", dir))
			for strings.Contains(out, "  ") {
				out = strings.ReplaceAll(out, "  ", " ")
			}
			for _, want := range c.want {
				if code != c.code || !strings.Contains(out, want) || strings.Contains(out, "hush") {
					t.Errorf("want exit code %d and %q, got %d and:\n%s", c.code, want, code, out)
				}
			}
			if files, _ := os.ReadDir("."); len(files) != 3 {
				t.Errorf("the folder holds %v", files)
			}
		})
	}
}

func TestArtifactsAndSchema(t *testing.T) {
	for line, want := range map[string]string{
		"artifacts":                        "Asks the reader to split itself",
		"artifacts csv":                    "roll.records (integer)",
		"artifacts sql --json":             `{"name":"mode","type":"text"`,
		"artifacts cvs":                    `did you mean "csv"`,
		"run job --dry-run --server none":  "works on this machine",
		"run job.yaml --dry-run-records 5": "needs --dry-run",
	} {
		if _, out := master(t, line); !strings.Contains(out, want) {
			t.Errorf("%s: want %q in:\n%s", line, want, out)
		}
	}
	if code, out := master(t, "schema"); code != ExitCompleted || !json.Valid([]byte(out)) {
		t.Errorf("schema: exit code %d: %.200s", code, out)
	}
}

func TestDryRunLeavesADatabaseAsItWas(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "in.csv", "name\nZoë\n")
	write(t, "make.yaml", "job: make\nsteps:\n  - step: make\n    batchlet: {ref: sql, url: 'sqlite:t.db', statement: create table t (name text)}")
	write(t, "load.yaml", "job: load\nsteps:\n  - step: load\n    reader: {ref: csv, path: in.csv}\n    writer: {ref: sql, url: 'sqlite:t.db', table: t, atomic: true}")
	contents := func() string {
		var all strings.Builder
		for _, name := range []string{"t.db", "t.db-wal"} {
			data, _ := os.ReadFile(name) // there may be none
			all.Write(data)
		}
		return all.String()
	}
	master(t, "run load.yaml --dry-run")
	if _, err := os.Stat("t.db"); err == nil {
		t.Error("a dry run has made the database")
	}
	write(t, "t.db", "")
	if code, out := master(t, "run make.yaml"); code != ExitCompleted {
		t.Fatal(out)
	}
	before := contents()
	if code, out := master(t, "run load.yaml --dry-run"); code != ExitCompleted || !strings.Contains(out, "Zoë") || strings.Contains(out, "could not be checked") {
		t.Errorf("exit code %d:\n%s", code, out)
	}
	if contents() != before {
		t.Error("a dry run has changed the database")
	}
}
