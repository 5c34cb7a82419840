// Package ledgerdata makes input for the ledger job, and works out what that
// job must make of it. It shares no code with the engine, so tests and
// benchmarks can use it as an oracle and a yardstick.
package ledgerdata

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"
)

// Table creates the table that the ledger job loads.
const Table = `create table ledger (id bigint primary key, account text, booked date, amount numeric(14,2),
	currency text, fee numeric(14,2), memo text)`

var (
	currencies = []string{"usd", "eur", "chf", "cny", "brl"}
	words      = []string{
		"card", "refund", "groceries", "salary", "transfer", "rent",
		"insurance", "invoice", "monthly", "pagamento", "Zürich", "转账",
	}
)

// Generate writes a header and rows ledger entries, with ids ascending from 1.
// The same seed gives the same bytes, and fewer rows give a prefix of them.
func Generate(w io.Writer, rows int, seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 0))
	days := daysOf(2026)
	out := bufio.NewWriterSize(w, 64<<10)
	line := []byte("id,account,booked,amount,currency,memo\n")
	_, err := out.Write(line)
	for id := 1; id <= rows && err == nil; id++ {
		line = strconv.AppendInt(line[:0], int64(id), 10)
		line = appendAccount(append(line, ','), random)
		line = append(append(line, ','), pick(random, days)...)
		line = AppendCents(append(line, ','), amount(random))
		line = append(append(line, ','), pick(random, currencies)...)
		line = appendMemo(append(line, ','), random)
		line = append(line, '\n')
		_, err = out.Write(line)
	}
	// Flush repeats the error of a failed Write.
	if err := out.Flush(); err != nil {
		return fmt.Errorf("write ledger: %w", err)
	}
	return nil
}

func daysOf(year int) []string {
	var days []string
	for day := time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC); day.Year() == year; day = day.AddDate(0, 0, 1) {
		days = append(days, day.Format(time.DateOnly))
	}
	return days
}

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

// appendAccount appends ten digits, of which three or more are leading zeros.
func appendAccount(dst []byte, random *rand.Rand) []byte {
	start := len(dst)
	dst = strconv.AppendInt(dst, 1e9+random.Int64N(5e6), 10)
	dst[start] = '0'
	return dst
}

// amount is 0 for one entry in fifty, and negative for a quarter of the rest.
func amount(random *rand.Rand) int64 {
	if random.IntN(50) == 0 {
		return 0
	}
	return random.Int64N(20_000_00) - 5_000_00
}

// appendMemo appends a memo, which needs quoting one time in ten.
func appendMemo(dst []byte, random *rand.Rand) []byte {
	a, b, c := pick(random, words), pick(random, words), pick(random, words)
	switch permille := random.IntN(1000); {
	case permille < 80:
		return appendAll(dst, `"`, a, ", ", b, " ", c, `"`)
	case permille < 95:
		return appendAll(dst, `"`, a, ` ""`, b, `"" `, c, `"`)
	case permille < 100:
		return appendAll(dst, `"`, a, "\n", b, `"`)
	default:
		return strconv.AppendInt(appendAll(dst, a, " ", b, " "), random.Int64N(100_000), 10)
	}
}

func appendAll(dst []byte, parts ...string) []byte {
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}
