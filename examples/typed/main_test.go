package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/cli"
	"github.com/millrace/millrace/plugins/sdk"
)

// TestMain lets this binary be the example, a master without it, and a plugin.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv("MILLRACE_PLUGIN") != "":
		sdk.Serve(billing)
	case os.Getenv("RUN_AS") == "example":
		main()
	case os.Getenv("RUN_AS") == "master":
		cli.Main(cli.App{})
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// In this file 1.250 is more than a thousand, which only its other amounts show.
const want = `order,due,total,lines
1,2026-03-02,5.20,"[{""article"":""Schraube"",""qty"":3,""unit_price"":0.10}]"
2,2026-05-03,41249.98,"[{""article"":""Träger"",""qty"":2,""unit_price"":19999.99}]"
3,2026-07-15,1040.50,[]
`

const asXML = `<job id="invoices" xmlns="https://jakarta.ee/xml/ns/jakartaee" version="2.0"><step id="bill"><chunk>
<reader ref="csv"><properties><property name="path" value="#{jobParameters['input']}"/></properties></reader><processor ref="bill"/>
<writer ref="csv"><properties><property name="path" value="#{jobParameters['output']}"/></properties></writer></chunk></step></job>`

func TestStructsGiveTheReaderItsTypes(t *testing.T) {
	self, job, folder := must(os.Executable()), string(must(os.ReadFile("invoices.yaml"))), t.TempDir()
	if err := os.Symlink(self, filepath.Join(folder, "billing")); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ as, job string }{
		"compiled in":                   {"example", job},
		"in XML":                        {"example", asXML},
		"in partitions":                 {"example", job + "    partition: {ref: auto, grid-size: 3}\n"},
		"in a plugin, chunks on slaves": {"master", job + "    remote: true\n    chunk: 1\n"},
		"beside stated types":           {"example", strings.Replace(job, "ref: csv,", "ref: csv, types: {datum: date},", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			file, output := filepath.Join(dir, "job"), filepath.Join(dir, "out.csv")
			if err := os.WriteFile(file, []byte(c.job), 0o600); err != nil {
				t.Fatal(err)
			}
			run := exec.CommandContext(t.Context(), self, "run", file, "input=orders.csv", "output="+output,
				"--repo", filepath.Join(dir, "repo.db"), "--plugins", folder, "--plugin-env", "GORACE", "--slaves", "1")
			run.Env = append(os.Environ(), "RUN_AS="+c.as, "GORACE=atexit_sleep_ms=0")
			if log, err := run.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, log)
			}
			if got := string(must(os.ReadFile(output))); got != want {
				t.Errorf("got:\n%s", got)
			}
		})
	}
}
