package main

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/ledgerdata"
)

// entry is a row of a ledger. It has a fee once it is charged.
type entry struct {
	ID       json.Number `json:"id" xml:"id"`
	Account  string      `json:"account" xml:"account"`
	Booked   string      `json:"booked" xml:"booked"`
	Amount   json.Number `json:"amount" xml:"amount"`
	Currency string      `json:"currency" xml:"currency"`
	Fee      json.Number `json:"fee,omitempty" xml:"fee,omitempty"`
	Memo     string      `json:"memo" xml:"memo"`
	// more holds the further columns of a CSV file, and moreNames their names.
	more, moreNames []string
}

// source calls next with each entry, which is valid until next returns.
type source func(next func(*entry) error) error

// charged applies the ledger rule.
func charged(entries source) source {
	return func(next func(*entry) error) error {
		return entries(func(e *entry) error {
			cents, err := ledgerdata.ParseCents(string(e.Amount))
			if err != nil || cents == 0 {
				return err
			}
			e.Currency, e.Fee = strings.ToUpper(e.Currency), json.Number(spell(ledgerdata.FeeOf(cents)))
			return next(e)
		})
	}
}

func spell(cents int64) string { return string(ledgerdata.AppendCents(make([]byte, 0, 24), cents)) }

func isCredit(e *entry) bool { return strings.HasPrefix(string(e.Amount), "-") }

func isUnreadable(e *entry) bool {
	_, err := ledgerdata.ParseCents(string(e.Amount))
	return err != nil
}

// divert writes the entries that match to a CSV file, and gives the others to use.
func divert(entries source, path string, matches func(*entry) bool, use func(rest source) error) error {
	return create(path, func(w io.Writer) error {
		return writeCSV(w, func(aside func(*entry) error) error {
			return use(func(next func(*entry) error) error {
				return entries(func(e *entry) error {
					if matches(e) {
						return aside(e)
					}
					return next(e)
				})
			})
		})
	})
}

// group writes the count and the sum of each run of entries of one account.
func group(entries source, path string) error {
	return create(path, func(w io.Writer) error {
		out := csv.NewWriter(w)
		row := []string{"account", "lines", "total"}
		var account string
		var lines, total int64
		flush := func() error {
			if lines > 0 {
				row = append(row[:0], account, strconv.FormatInt(lines, 10), spell(total))
			}
			return out.Write(row)
		}
		err := entries(func(e *entry) error {
			if e.Account != account {
				if err := flush(); err != nil {
					return err
				}
				account, lines, total = e.Account, 0, 0
			}
			cents, err := ledgerdata.ParseCents(string(e.Amount))
			lines, total = lines+1, total+cents
			return err
		})
		err = errors.Join(err, flush())
		out.Flush()
		return errors.Join(err, out.Error())
	})
}

// batchSize is how many entries share a round trip to a database.
const batchSize = 10_000

// inBatches calls use with up to batchSize entries at a time.
func inBatches(entries source, use func([]entry) error) error {
	batch := make([]entry, 0, batchSize)
	err := entries(func(e *entry) error {
		if batch = append(batch, *e); len(batch) < batchSize {
			return nil
		}
		full := batch
		batch = batch[:0]
		return use(full)
	})
	if err != nil {
		return err
	}
	return use(batch)
}

// directory returns the holders of at least these entries' accounts.
type directory func([]entry) (map[string]string, error)

// lookUp adds each account's holder, from a CSV file or from the table accounts.
func lookUp(entries source, output, accounts string) error {
	load := fileDirectory
	if strings.HasPrefix(accounts, "postgres://") {
		load = tableDirectory
	}
	find, err := load(accounts)
	if err != nil {
		return err
	}
	names, values := []string{"holder"}, make([]string, 1)
	return write(output, func(next func(*entry) error) error {
		return inBatches(entries, func(batch []entry) error {
			holders, err := find(batch)
			for i := 0; i < len(batch) && err == nil; i++ {
				e := &batch[i]
				if values[0] = holders[e.Account]; values[0] == "" {
					return fmt.Errorf("there is no account %s", e.Account)
				}
				e.moreNames, e.more = names, values
				err = next(e)
			}
			return err
		})
	})
}

func fileDirectory(path string) (directory, error) {
	holders := map[string]string{}
	return func([]entry) (map[string]string, error) { return holders, nil }, open(path, func(r io.Reader) error {
		rows, err := csv.NewReader(r).ReadAll()
		for _, row := range rows {
			holders[row[0]] = row[1]
		}
		return err
	})
}
