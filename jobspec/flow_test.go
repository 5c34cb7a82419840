package jobspec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/decider"
	"github.com/millrace/millrace/plugins/property"
)

const flows = `job: nightly
steps:
  - step: fetch
    batchlet: {ref: move, from: drop.csv, to: work/}
    transitions:
      - {on: FAILED, action: fail, exit-status: NO INPUT}
  - split: convert
    flows:
      - flow: left
        steps:
          - {step: orders, reader: {ref: csv, path: in.csv}, writer: {ref: csv, path: a.csv}}
      - flow: right
        steps:
          - {step: refunds, reader: {ref: csv, path: in.csv}, writer: {ref: csv, path: b.csv}}
  - decision: review
    decider: {ref: value, value: "${context.verdict:-PAY}"}
    transitions:
      - {on: HOLD, action: stop, restart: pay}
      - {on: "*", next: "${then:-pay}"}
  - step: pay
    batchlet: {ref: move, from: a.csv, to: bank/}
`

func TestAMistakeInAFlowNamesItsLine(t *testing.T) {
	const hold, pay = "{on: HOLD, action: stop, restart: pay}", "- step: pay"
	for _, c := range []struct {
		old, replacement string
		line             int
		want             string
	}{
		{pay, "- step: orders", 20, "this name is taken"},
		{pay, "- step: end", 20, "this name is taken"},
		{pay, "- step: ${name}", 20, "without variables"},
		{pay, "- stpe: pay", 20, `did you mean "step"`},
		{pay, pay + "\n    next: fecth", 21, `did you mean "fetch"`},
		{pay, pay + "\n    next: orders", 21, `no item "orders" in this list`},
		{pay, pay + "\n    next: convert", 20, "convert -> review -> pay -> convert"},
		{pay, pay + "\n    transitions: [{on: '*', action: end}, {on: FAILED, next: pay}]", 20, "pay -> pay"},
		{pay, pay + "\n    chunk: 5", 21, "a batchlet has no chunks"},
		{pay, pay + "\n    start-limit: -1", 21, "0 or more"},
		{pay, pay + "\n    properties: {a: '${context.a}'}", 21, "only among an artifact's properties"},
		{pay, pay + "\n    partition: {ref: list}\n    listeners: [{ref: l, a: '${partition.a}'}]", 22, "only in the reader"},
		{pay, pay + "\n    listeners:\n      - ref: nobody", 22, `"nobody"`},
		{"${then:-pay}", "${then:-pya}", 19, `did you mean "pay"`},
		{hold, "{action: end}", 18, `"on" is required`},
		{hold, "{on: HOLD}", 18, "expected `next: NAME`"},
		{hold, "{on: HOLD, action: sotp}", 18, `did you mean "stop"`},
		{hold, "{on: HOLD, action: end, next: pay}", 18, "goes to no item"},
		{hold, "{on: HOLD, next: pay, exit-status: X}", 18, "only the actions end, fail and stop"},
		{hold, "{on: HOLD, action: fail, restart: pay}", 18, "only the action stop"},
		{hold, "{on: HOLD, action: stop, restart: orders}", 18, `no item "orders"`},
		{"ref: value", "ref: valeu", 16, `did you mean "value"`},
		{"- flow: right", "- flow: right\n        next: left", 12, "give them to the split"},
		{"- flow: right", "- {step: s, batchlet: {ref: move}}\n      - flow: right", 12, "a split holds only flows"},
		{"- flow: right", "- {flow: empty, steps: []}\n      - flow: right", 12, "steps"},
		{"- step: fetch", "- {decision: first, decider: {ref: value, value: x}}\n  - step: fetch", 3, "cannot start with a decision"},
	} {
		_, _, err := check(t, strings.Replace(flows, c.old, c.replacement, 1), nil)
		if err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("job.yaml:%d: ", c.line)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want line %d and %q", c.replacement, err, c.line, c.want)
		}
	}
}

const outline = `step fetch: move
    on FAILED -> fail as NO INPUT
    -> convert
split convert
|   flow left
|   |   step orders: csv > csv
|   flow right
|   |   step refunds: csv > csv
    -> review
decision review: value
    on HOLD -> stop, restart at pay
    on * -> pay
step pay: move
`

const chart = `flowchart TD
    n0["fetch"]
    subgraph n1["split convert"]
        subgraph n2["flow left"]
            n3["orders"]
        end
        subgraph n4["flow right"]
            n5["#60;re#34;funds#62;"]
        end
    end
    n6{"review"}
    n7["pay"]
    n0 -->|"FAILED"| n0_0(["fail as NO INPUT"])
    n0 --> n1
    n1 --> n6
    n6 -->|"HOLD"| n6_0(["stop, restart at pay"])
    n6 -->|"#42;"| n7
`

func TestDrawings(t *testing.T) {
	draw := func(text string) jobspec.Drawing {
		built, _, err := check(t, text, nil)
		if err != nil {
			t.Fatal(err)
		}
		return built.Drawing()
	}
	got := draw(flows).Text() + draw(strings.Replace(flows, "refunds", `<re"funds>`, 1)).Mermaid()
	if diff := cmp.Diff(outline+chart, got); diff != "" {
		t.Error(diff)
	}
}

func TestAJobInGoHasEveryKindOfItem(t *testing.T) {
	type move struct{ From, To string }
	branch := func(flow, step string, output property.Path) jobspec.Flow {
		return jobspec.Flow{Name: flow, Steps: jobspec.Items{jobspec.Step{
			Name: step, Reader: csv.Read(csv.ReaderConfig{Path: []property.Path{"in.csv"}}), Writer: csv.Write(csv.WriterConfig{Path: output}),
		}}}
	}
	definition, err := jobspec.Job{Name: "nightly", Steps: jobspec.Items{
		jobspec.Step{
			Name: "fetch", Batchlet: plugins.Use("move", move{"drop.csv", "work/"}),
			Transitions: []jobspec.Transition{{On: "FAILED", Action: "fail", ExitStatus: "NO INPUT"}},
		},
		jobspec.Split{Name: "convert", Flows: jobspec.Items{branch("left", "orders", "a.csv"), branch("right", "refunds", "b.csv")}},
		jobspec.Decision{
			Name: "review", Decider: decider.Value("${context.verdict:-PAY}"),
			Transitions: []jobspec.Transition{{On: "HOLD", Action: "stop", Restart: "pay"}, {On: "*", Next: "${then:-pay}"}},
		},
		jobspec.Step{Name: "pay", Batchlet: plugins.Use("move", move{"a.csv", "bank/"}), Next: jobspec.End},
	}}.Definition()
	if err != nil {
		t.Fatal(err)
	}
	built, err := definition.Build(jobspec.Environment{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	// Until it is built, a target stands as it was written.
	got := definition.Drawing().Text() + built.Drawing().Text()
	if diff := cmp.Diff(strings.Replace(outline, "* -> pay", "* -> ${then:-pay}", 1)+outline, got); diff != "" {
		t.Error(diff)
	}
}
