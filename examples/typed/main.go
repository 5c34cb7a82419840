// Command typed has a processor on Go structs between the built-in reader and
// writer. The job names no types: the struct's fields give them, and the reader
// finds how the file spells its numbers and dates. From this folder:
//
//	go run . run invoices.yaml input=orders.csv output=invoices.csv
package main

import (
	"context"

	"github.com/millrace/millrace/cli"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
)

type order struct {
	Number   int64           `millrace:"Auftrag Nr"`
	Placed   record.Date     `millrace:"Datum"`
	Shipping decimal.Decimal `millrace:"Versand"`
	Discount *int            `millrace:"Rabatt,optional"`
	Lines    []line          `millrace:"Posten"`
}

// line is an element of a JSON array in a column.
type line struct {
	Article   string
	Quantity  int64 `millrace:"qty"`
	UnitPrice decimal.Decimal
}

type invoice struct {
	Order int64
	Due   record.Date
	Total decimal.Decimal
	Lines []line
}

func bill(_ context.Context, o order) (invoice, error) {
	var goods decimal.Decimal
	for _, l := range o.Lines {
		goods = goods.Add(l.UnitPrice.Mul(decimal.New(l.Quantity, 0)))
	}
	if o.Discount != nil {
		goods = goods.Mul(decimal.New(int64(100-*o.Discount), 2))
	}
	due := record.DateOf(o.Placed.Time().AddDate(0, 0, 30))
	return invoice{Order: o.Number, Due: due, Total: goods.Add(o.Shipping).Round(2), Lines: o.Lines}, nil
}

var billing = plugins.Func("bill", bill).WithDoc("Makes an invoice of each order.")

func main() { cli.Main(cli.App{Artifacts: []plugins.Artifact{billing}}) }
