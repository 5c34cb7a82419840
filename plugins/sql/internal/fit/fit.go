// Package fit reads values for a column. It refuses, as fault.Constraint, whatever a
// database would silently round or cut; its other errors are values that cannot be read.
package fit

import (
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// ErrNotUTF8 is the error of text in another encoding.
var ErrNotUTF8 = errors.New("not UTF-8")

// Length refuses a text of more than so many characters. A negative length sets no bound.
func Length(value string, length int) error {
	if length >= 0 && len(value) > length && utf8.RuneCountInString(value) > length {
		return fault.Constraint.Errorf("longer than the %d characters that the column holds", length)
	}
	return nil
}

// Size refuses a value of more than so many bytes.
func Size(bytes, limit int) error {
	if bytes > limit {
		return fault.Constraint.Errorf("longer than the %d bytes that the column holds", limit)
	}
	return nil
}

// Date reads a day, also one that is spelled as its midnight.
func Date(value string) (record.Date, error) {
	date, err := record.ParseDate(value)
	if err == nil {
		return date, nil
	}
	t, timeErr := WallClock(strings.TrimSpace(value))
	if timeErr != nil && !fault.Constraint.Has(timeErr) {
		return date, err
	}
	if date = record.DateOf(t); timeErr != nil || !date.Time().Equal(t) {
		return date, fault.Constraint.Errorf("a date column would drop the time of day")
	}
	return date, nil
}

// WallClock reads a time for a column that keeps no offset.
func WallClock(value string) (time.Time, error) {
	t, err := Instant(value)
	if _, offset := t.Zone(); err == nil && offset != 0 {
		err = fault.Constraint.Errorf("a column without time zone would drop the offset")
	}
	return t, err
}

// Instant reads a time, which is in UTC unless it has an offset.
func Instant(value string) (time.Time, error) {
	t, err := record.ParseDateTime(value)
	if err == nil {
		return t, nil
	}
	if zoned, zonedErr := record.ParseTimestamp(value); zonedErr == nil {
		return zoned, nil
	}
	return t, err
}

// TimeLayout spells a time as MySQL and SQLite do.
const TimeLayout = "2006-01-02 15:04:05.999999999"
