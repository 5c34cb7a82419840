// Command quickstart is a typed job in Go:
//
//	go run ./examples/quickstart run fees input=in.csv output=out.csv
package main

import (
	"context"

	"github.com/millrace/millrace/cli"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/property"
)

type payment struct {
	ID     int64
	Amount decimal.Decimal
	Fee    decimal.Decimal `millrace:"fee,optional"`
}

var rate = decimal.MustParse("0.015")

func charge(_ context.Context, p payment) (payment, error) {
	p.Fee = p.Amount.Mul(rate).Round(2)
	return p, nil
}

func main() {
	cli.Main(cli.App{
		Artifacts: []plugins.Artifact{plugins.Func("charge", charge)},
		Jobs: []jobspec.Job{{Name: "fees", Steps: jobspec.Items{jobspec.Step{
			Name:          "charge",
			Reader:        csv.Read(csv.ReaderConfig{Path: []property.Path{"${input}"}}),
			Processor:     plugins.Ref{Name: "charge"},
			Writer:        csv.Write(csv.WriterConfig{Path: "${output}"}),
			ThrottleLimit: 4, // or Remote: true, or Partition: &jobspec.Partition{GridSize: 8}
		}}}},
	})
}
