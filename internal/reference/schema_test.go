package reference_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/millrace/millrace/examples/ledger"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/builtin"
)

const root = "../../"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func builtins(t *testing.T, more ...plugins.Artifact) []plugins.Info {
	return must(jobspec.Artifacts(t.Context(), plugins.Registry{Compiled: append(builtin.Artifacts(builtin.Options{}), more...)}))
}

// validator checks YAML as an editor does.
func validator(t *testing.T, artifacts []plugins.Info, open bool) func(text []byte) error {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("job.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(must(jobspec.Schema(artifacts, open)))))); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("job.json"))
	return func(text []byte) error {
		var document any
		if err := yaml.Unmarshal(text, &document); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		return schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(document))))))
	}
}

func TestSchemaTakesEveryJobHere(t *testing.T) {
	validate, jobs := validator(t, builtins(t), true), 0
	for _, folder := range []string{"examples", "bench"} {
		err := filepath.WalkDir(root+folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".yaml" {
				return err
			}
			text := must(os.ReadFile(path))
			if !bytes.Contains(text, []byte("\nsteps:")) {
				return nil
			}
			if jobs++; validate(text) != nil {
				t.Errorf("%s: %v", path, validate(text))
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if jobs < 8 {
		t.Errorf("only %d jobs were found", jobs)
	}
}

const soundJob = `job: sound
parameters:
  n: {default: 4, identifying: false}
steps:
  - step: load
    chunk: 100
    throttle-limit: ${n}
    remote: yes
    time-limit: 1m30s
    skip: {limit: unlimited, include: parse}
    partition: {ref: ledger-ranges, path: in.csv, grid-size: "${n}"}
    reader:
      ref: group
      by: [account]
      reader: {ref: csv, path: [a.csv, 2026], types: {amount: decimal}}
    processor:
      - {ref: expr, filter: amount != 0}
      - {ref: ledger-fee}
    writer:
      ref: route
      to:
        - writer: {ref: csv, path: out.csv, line-end: crlf, roll: {records: 10}}
    transitions: [{on: FAILED, action: stop}]
  - split: both
    flows:
      - flow: one
        steps:
          - step: tidy
            description:
            batchlet: {ref: command, args: ls}
`

func TestSchemaRefusesMistakes(t *testing.T) {
	validate := validator(t, builtins(t, ledger.Fee, ledger.Ranges), false)
	if _, err := jobspec.Parse("sound.yaml", []byte(soundJob)); err != nil {
		t.Fatal(err)
	}
	if err := validate([]byte(soundJob)); err != nil {
		t.Fatal(err)
	}
	for _, edit := range [][2]string{
		{"job: sound", "name: sound"}, {"identifying", "identifies"}, {"chunk: 100", "chunk: many"}, {"chunk: 100", "chunk: 1.5"},
		{"throttle-limit", "threads"}, {"remote: yes", "remote: sometimes"}, {"1m30s", "90"}, {"limit: unlimited, ", ""},
		{"grid-size", "gridsize"}, {"ref: ledger-ranges", "ref: auto"}, {"path: in.csv, ", ""},
		{"ref: csv, path: [", "ref: cvs, path: ["}, {"types:", "type:"}, {"decimal", "money"}, {"by: [account]", "by: {account: 1}"},
		{"filter:", "where:"}, {"{ref: ledger-fee}", "{ref: ledger-fee, rate: 1}"}, {"{ref: ledger-fee}", "ledger-fee"},
		{"crlf", "cr"}, {"records: 10", "rows: 10"}, {"path: out.csv, ", ""}, {"action: stop", "action: pause"},
		{"- flow: one", "- step: one"}, {"batchlet: {ref: command, args: ls}", "reader: {ref: csv, path: in.csv}"}, {"ref: command, ", ""},
	} {
		if !strings.Contains(soundJob, edit[0]) || validate([]byte(strings.Replace(soundJob, edit[0], edit[1], 1))) == nil {
			t.Errorf("%q in place of %q passes", edit[1], edit[0])
		}
	}
}
