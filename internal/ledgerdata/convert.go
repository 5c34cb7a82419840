package ledgerdata

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Convert applies the ledger rule to what [Generate] writes: it drops entries
// of no amount, upper-cases the currency and adds a fee of 1.5%.
//
// It is the yardstick called "plain", and must stay the obvious program: one
// goroutine, buffered encoding/csv, integer cents, no checkpoints.
func Convert(w io.Writer, r io.Reader) error {
	in := csv.NewReader(bufio.NewReaderSize(r, 64<<10))
	in.ReuseRecord, in.FieldsPerRecord = true, 6
	out := csv.NewWriter(bufio.NewWriterSize(w, 64<<10))

	if _, err := in.Read(); err != nil {
		return fmt.Errorf("read header: %w", err)
	}
	if err := out.Write([]string{"id", "account", "booked", "amount", "currency", "fee", "memo"}); err != nil {
		return fmt.Errorf("write header: %w", err)
	}
	for {
		entry, err := in.Read()
		if errors.Is(err, io.EOF) {
			out.Flush()
			return out.Error()
		}
		if err != nil {
			return fmt.Errorf("read entry: %w", err)
		}
		cents, err := ParseCents(entry[3])
		if err != nil {
			return fmt.Errorf("entry %s: %w", entry[0], err)
		}
		if cents == 0 {
			continue
		}
		fee := string(AppendCents(make([]byte, 0, 24), FeeOf(cents)))
		if err := out.Write([]string{entry[0], entry[1], entry[2], entry[3], strings.ToUpper(entry[4]), fee, entry[5]}); err != nil {
			return fmt.Errorf("write entry %s: %w", entry[0], err)
		}
	}
}

// FeeOf returns 1.5% of an amount, and rounds a half away from zero.
func FeeOf(cents int64) int64 {
	if cents < 0 {
		return -FeeOf(-cents)
	}
	return (cents*15 + 500) / 1000
}

// ParseCents reads an amount that has two decimal places.
func ParseCents(amount string) (int64, error) {
	units, cents, _ := strings.Cut(amount, ".")
	if len(cents) != 2 {
		return 0, fmt.Errorf("amount %q does not have two decimal places", amount)
	}
	return strconv.ParseInt(units+cents, 10, 64)
}

// AppendCents appends an amount with two decimal places.
func AppendCents(dst []byte, cents int64) []byte {
	if cents < 0 {
		dst, cents = append(dst, '-'), -cents
	}
	dst = strconv.AppendInt(dst, cents/100, 10)
	return append(dst, '.', byte('0'+cents/10%10), byte('0'+cents%10))
}
