package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/ledgerdata"
)

// recipe makes a file, or a folder of them, from others of the same number of rows.
type recipe struct {
	from []string
	make func(ctx context.Context, m making) error
}

// making is a recipe's order. from has the paths of its ingredients.
type making struct {
	*workspace
	rows int
	from []string
	path string
}

// The columns of a ledger that recipes change.
const (
	idColumn, accountColumn, amountColumn, memoColumn = 0, 1, 3, 5

	accounts = 50_000
	hotKeys  = 100
)

// recipes make all inputs and all expected outputs, with no code of the engine.
var recipes = map[string]recipe{
	"ledger.csv": {make: func(_ context.Context, m making) error {
		return writeFile(m.path, func(w io.Writer) error { return ledgerdata.Generate(w, m.rows, 1) })
	}},
	"finished.csv": converted("ledger.csv"),

	"ledger.jsonl": byObvious("copy", "ledger.csv"), "ledger.json": byObvious("copy", "ledger.csv"), "ledger.xml": byObvious("copy", "ledger.csv"),
	"ledger.csv.gz": byObvious("copy", "ledger.csv"), "ledger.csv.zst": byObvious("copy", "ledger.csv"),

	"flat.csv": changed("ledger.csv", memoColumn, func(memo string, _, _ int) string { return strings.ReplaceAll(memo, "\n", " ") }),
	"flat.txt": byObvious("copy", "flat.csv"), "flat-finished.csv": converted("flat.csv"),

	"accounts.csv":      {make: makeAccounts},
	"known.csv":         changed("ledger.csv", accountColumn, func(number string, _, _ int) string { return account(atoi(number) % accounts) }),
	"known-holders.csv": byObvious("lookup", "known.csv", "accounts.csv"),

	"sorted.csv":        changed("ledger.csv", accountColumn, func(_ string, n, _ int) string { return account(n / 10) }),
	"sorted-totals.csv": byObvious("group", "sorted.csv"),

	"credits.csv": kept("finished.csv", func(row []string) bool { return row[amountColumn][0] == '-' }),
	"debits.csv":  kept("finished.csv", func(row []string) bool { return row[amountColumn][0] != '-' }),
	"half.csv":    kept("finished.csv", func(row []string) bool { return atoi(row[idColumn])%2 == 0 }),
	"stale.csv":   changed("half.csv", amountColumn, func(string, int, int) string { return "1.00" }),

	"wide.csv": rewritten("ledger.csv", widen), "wide-finished.csv": byObvious("ledger", "wide.csv"),

	"big.csv":          changed("ledger.csv", memoColumn, func(memo string, _, _ int) string { return strings.Repeat(memo, 1e6/len(memo)) }),
	"big-finished.csv": converted("big.csv"),

	"quoted.csv": {[]string{"ledger.csv"}, quoteAll},
	"small":      divided(func(n, _ int) int { return n / 100 }),
	"skewed":     divided(func(n, rows int) int { return min(n*50/rows, 7) }),

	"dirty.csv":          spoilt(func(n, _ int) bool { return n%100 == 7 }),
	"clean.csv":          kept("dirty.csv", func(row []string) bool { return row[amountColumn] != unreadable }),
	"dirty-finished.csv": converted("clean.csv"),
	"broken.csv":         spoilt(func(n, rows int) bool { return n == rows*99/100 }),

	"hot.csv": changed("ledger.csv", idColumn, func(_ string, n, _ int) string {
		if n%2 == 0 {
			return strconv.Itoa(n / 2 % hotKeys)
		}
		return strconv.Itoa(hotKeys + n)
	}),
	"hot-finished.csv": converted("hot.csv"), "hot-latest.csv": {[]string{"hot-finished.csv"}, keepLatest},
}

func account(number int) string { return fmt.Sprintf("%010d", number) }

// atoi reads a number that was generated.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func converted(from string) recipe {
	return recipe{[]string{from}, func(_ context.Context, m making) error {
		return writeFile(m.path, func(w io.Writer) error {
			return readFile(m.from[0], func(r io.Reader) error { return ledgerdata.Convert(w, r) })
		})
	}}
}

func byObvious(rule string, from ...string) recipe {
	return recipe{from, func(ctx context.Context, m making) error {
		if _, err := m.execute(ctx, append([]string{"obvious", rule, m.from[0], m.path}, m.from[1:]...)); err != nil {
			return err
		}
		file, err := os.OpenFile(m.path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	}}
}

// header is the number of a file's first row. Its records count from 0.
const header = -1

func eachRow(path string, use func(row []string, n int) error) error {
	return readFile(path, func(r io.Reader) error {
		in := csv.NewReader(r)
		for n := header; ; n++ {
			row, err := in.Read()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil {
				err = use(row, n)
			}
			if err != nil {
				return err
			}
		}
	})
}

func writeRows(path string, fill func(*csv.Writer) error) error {
	return writeFile(path, func(w io.Writer) error {
		out := csv.NewWriter(w)
		err := fill(out)
		out.Flush()
		return errors.Join(err, out.Error())
	})
}

// rewritten passes each row through edit, which drops it by returning nil.
func rewritten(from string, edit func(row []string, n, rows int) []string) recipe {
	return recipe{[]string{from}, func(_ context.Context, m making) error {
		return writeRows(m.path, func(out *csv.Writer) error {
			return eachRow(m.from[0], func(row []string, n int) error {
				if row = edit(row, n, m.rows); row == nil {
					return nil
				}
				return out.Write(row)
			})
		})
	}}
}

func changed(from string, column int, edit func(value string, n, rows int) string) recipe {
	return rewritten(from, func(row []string, n, rows int) []string {
		if n != header {
			row[column] = edit(row[column], n, rows)
		}
		return row
	})
}

func kept(from string, keep func(row []string) bool) recipe {
	return rewritten(from, func(row []string, n, _ int) []string {
		if n != header && !keep(row) {
			return nil
		}
		return row
	})
}

const unreadable = "unknown"

func spoilt(which func(n, rows int) bool) recipe {
	return changed("ledger.csv", amountColumn, func(amount string, n, rows int) string {
		if which(n, rows) {
			return unreadable
		}
		return amount
	})
}

// moreColumns names the columns that bring a ledger to 200.
func moreColumns() (names []string) {
	for i := memoColumn + 2; i <= 200; i++ {
		names = append(names, fmt.Sprint("c", i))
	}
	return names
}

func widen(row []string, n, _ int) []string {
	if n == header {
		return append(row, moreColumns()...)
	}
	for len(row) < 200 {
		row = append(row, row[len(row)%memoColumn])
	}
	return row
}

func quoteAll(_ context.Context, m making) error {
	return writeFile(m.path, func(w io.Writer) error {
		return eachRow(m.from[0], func(row []string, _ int) error {
			for i := range row {
				row[i] = strings.ReplaceAll(row[i], `"`, `""`)
			}
			_, err := io.WriteString(w, `"`+strings.Join(row, `","`)+"\"\n")
			return err
		})
	})
}

// divided spreads the ledger over a folder. fileOf must not fall as n rises.
func divided(fileOf func(n, rows int) int) recipe {
	return recipe{[]string{"ledger.csv"}, func(_ context.Context, m making) error {
		var names []string
		var file *os.File
		var out *csv.Writer
		finish := func() error {
			if file == nil {
				return nil
			}
			out.Flush()
			return errors.Join(out.Error(), file.Sync(), file.Close())
		}
		if err := os.Mkdir(m.path, 0o700); err != nil {
			return err
		}
		err := eachRow(m.from[0], func(row []string, n int) (err error) {
			if n == header {
				names = row
				return nil
			}
			if file != nil && fileOf(n, m.rows) == fileOf(n-1, m.rows) {
				return out.Write(row)
			}
			if err := finish(); err != nil {
				return err
			}
			if file, err = os.Create(filepath.Join(m.path, fmt.Sprintf("%08d.csv", fileOf(n, m.rows)))); err != nil {
				return err
			}
			out = csv.NewWriter(file)
			return errors.Join(out.Write(names), out.Write(row))
		})
		return errors.Join(err, finish())
	}}
}

func makeAccounts(_ context.Context, m making) error {
	return writeRows(m.path, func(out *csv.Writer) error {
		err := out.Write([]string{"account", "holder"})
		for n := 0; n < accounts && err == nil; n++ {
			err = out.Write([]string{account(n), fmt.Sprint("Holder ", n)})
		}
		return err
	})
}

// keepLatest leaves the last row of each key, in the order of the keys.
func keepLatest(_ context.Context, m making) error {
	isHot := func(row []string, n int) bool { return n == header || atoi(row[idColumn]) < hotKeys }
	first := make([][]string, 1+hotKeys) // the header, and then the hot keys
	err := eachRow(m.from[0], func(row []string, n int) error {
		if n == header {
			first[0] = row
		} else if isHot(row, n) {
			first[1+atoi(row[idColumn])] = row
		}
		return nil
	})
	return errors.Join(err, writeRows(m.path, func(out *csv.Writer) error {
		if err := out.WriteAll(slices.DeleteFunc(first, func(row []string) bool { return row == nil })); err != nil {
			return err
		}
		return eachRow(m.from[0], func(row []string, n int) error {
			if isHot(row, n) {
				return nil
			}
			return out.Write(row)
		})
	}))
}
