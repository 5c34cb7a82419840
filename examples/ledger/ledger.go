// Package ledger is the ledger job as typed Go artifacts. They can be compiled
// into a binary, or served by the plugin in the folder below:
//
//	partition: {ref: ledger-ranges, path: "${input}", grid-size: 8}
//	reader:    {ref: ledger-reader, path: "${input}", start: "${partition.start}", end: "${partition.end}"}
//	processor: {ref: ledger-fee}
//	writer:    {ref: ledger-writer, path: "${output}"}
package ledger

import (
	"context"
	"strings"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
)

// Entry is one line of a ledger.
type Entry struct {
	ID       int64
	Account  string
	Booked   record.Date
	Amount   decimal.Decimal
	Currency string
	Memo     string
}

// Charged is an entry with its fee.
type Charged struct {
	ID       int64
	Account  string
	Booked   record.Date
	Amount   decimal.Decimal
	Currency string
	Fee      decimal.Decimal
	Memo     string
}

// Fee is the processor ledger-fee.
var Fee = plugins.Func("ledger-fee", Charge).
	WithDoc("Drops entries of no amount, upper-cases the currency and adds a fee of 1.5%.")

var feeRate = decimal.MustParse("0.015")

// Charge adds the fee to an entry, or drops an entry of no amount.
func Charge(_ context.Context, e Entry) (Charged, error) {
	if e.Amount.IsZero() {
		return Charged{}, item.ErrFiltered
	}
	return Charged{
		ID:       e.ID,
		Account:  e.Account,
		Booked:   e.Booked,
		Amount:   e.Amount,
		Currency: strings.ToUpper(e.Currency),
		Fee:      e.Amount.Mul(feeRate).Round(2),
		Memo:     e.Memo,
	}, nil
}
