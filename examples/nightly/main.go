// Command nightly is the job of the three files beside it, written in Go:
//
//	go run ./examples/nightly run nightly input=in.csv [approval=HOLD]
package main

import (
	"github.com/millrace/millrace/cli"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/decider"
	"github.com/millrace/millrace/plugins/expr"
	"github.com/millrace/millrace/plugins/move"
	"github.com/millrace/millrace/plugins/property"
)

func main() {
	entries := csv.Read(csv.ReaderConfig{
		Path:  []property.Path{"${input}"},
		Types: property.Map[record.Kind]{{Key: "amount", Value: record.KindDecimal}},
	})
	charge := jobspec.Step{
		Name:      "charge",
		Partition: &jobspec.Partition{GridSize: 4},
		Reader:    entries,
		Processor: expr.Process(expr.Config{
			Filter: property.Code("amount > 0"),
			Set:    property.Map[property.Template]{{Key: "fee", Value: property.Code("round(amount * 0.015, 2)")}},
		}),
		Writer: csv.Write(csv.WriterConfig{Path: "work/charges.csv", Columns: []string{"id", "amount", "fee"}}),
	}
	refund := jobspec.Step{
		Name:      "refund",
		Reader:    entries,
		Processor: expr.Process(expr.Config{Filter: property.Code("amount < 0")}),
		Writer:    csv.Write(csv.WriterConfig{Path: "work/refunds.csv", Columns: []string{"id", "amount"}}),
	}
	cli.Main(cli.App{Jobs: []jobspec.Job{{Name: "nightly", Steps: jobspec.Items{
		jobspec.Split{Name: "convert", Flows: jobspec.Items{
			jobspec.Flow{Name: "charges", Steps: jobspec.Items{charge}},
			jobspec.Flow{Name: "refunds", Steps: jobspec.Items{refund}},
		}},
		jobspec.Decision{Name: "review", Decider: decider.Value("${approval:-PAY}"), Transitions: []jobspec.Transition{
			{On: "HOLD", Action: "stop", Restart: "release"},
			{On: "*", Next: "release"},
		}},
		jobspec.Step{Name: "release", Batchlet: move.Files(move.Config{From: []property.Path{"work/*.csv"}, To: "outbox"})},
	}}}})
}
