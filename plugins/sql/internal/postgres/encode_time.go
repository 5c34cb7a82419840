package postgres

import (
	"math"
	"strings"
	"time"

	"github.com/millrace/millrace/plugins/sql/internal/fit"
)

const (
	// origin is 2000-01-01 in Unix time, from which PostgreSQL counts.
	origin        = 946_684_800
	secondsPerDay = 24 * 60 * 60
	// maxFraction is the digits of a second that a time can hold.
	maxFraction = 6
)

// infinite returns the integer of so many bits that stands for value, if that
// is one of the infinities.
func infinite(value string, bits int) (int64, bool) {
	switch value {
	case "infinity":
		return math.MaxInt64 >> (64 - bits), true
	case "-infinity":
		return math.MinInt64 >> (64 - bits), true
	}
	return 0, false
}

func encodeDate(dst []byte, value string) ([]byte, error) {
	if n, ok := infinite(value, 32); ok {
		return appendInt(dst, n, 32), nil
	}
	date, err := fit.Date(value)
	if err != nil {
		return nil, err
	}
	return appendInt(dst, (date.Time().Unix()-origin)/secondsPerDay, 32), nil
}

func timeEncoder(precision int, parse func(string) (time.Time, error)) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		if n, ok := infinite(value, 64); ok {
			return appendInt(dst, n, 64), nil
		}
		t, err := parse(strings.TrimSpace(value))
		if err != nil {
			return nil, err
		}
		return appendInt(dst, t.UnixMicro()-origin*1e6, 64), checkFraction(value, precision)
	}
}

// localTimeCheck admits a time with or without an offset, in spellings that mean
// the same under every DateStyle.
func localTimeCheck(precision int) func(string) error {
	encode := timeEncoder(precision, fit.Instant)
	return func(value string) error {
		_, err := encode(nil, value)
		return err
	}
}

// checkFraction refuses seconds that are finer than a type's precision, which is
// negative if none is stated.
func checkFraction(value string, precision int) error {
	if precision < 0 {
		precision = maxFraction
	}
	return fit.Places(value, precision)
}
