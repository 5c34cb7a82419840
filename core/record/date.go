package record

import (
	"errors"
	"time"
)

// Date is a day in the calendar, in no time zone.
type Date struct {
	Year  int
	Month time.Month
	Day   int
}

var errDate = errors.New("not a date like 2026-03-04")

// DateOf returns the day on which t falls in its own zone.
func DateOf(t time.Time) Date {
	year, month, day := t.Date()
	return Date{year, month, day}
}

// ParseDate reads the canonical spelling, 2026-03-04.
func ParseDate(text string) (Date, error) {
	if len(text) != len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return Date{}, errDate
	}
	y0, y1, y2, y3 := text[0]-'0', text[1]-'0', text[2]-'0', text[3]-'0'
	m0, m1, d0, d1 := text[5]-'0', text[6]-'0', text[8]-'0', text[9]-'0'
	d := Date{int(y0)*1000 + int(y1)*100 + int(y2)*10 + int(y3), time.Month(m0)*10 + time.Month(m1), int(d0)*10 + int(d1)}
	if max(y0, y1, y2, y3, m0, m1, d0, d1) > 9 || !d.Valid() {
		return Date{}, errDate
	}
	return d, nil
}

// Valid reports whether d is a day of the years 1 to 9999.
func (d Date) Valid() bool {
	if d.Year < 1 || d.Year > 9999 || d.Month < time.January || d.Month > time.December || d.Day < 1 {
		return false
	}
	days := [...]int{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	return d.Day <= days[d.Month] ||
		d.Day == 29 && d.Year%4 == 0 && (d.Year%100 != 0 || d.Year%400 == 0)
}

// Time returns the start of d in UTC.
func (d Date) Time() time.Time { return time.Date(d.Year, d.Month, d.Day, 0, 0, 0, 0, time.UTC) }

// Append appends the canonical spelling of a valid date.
func (d Date) Append(b []byte) []byte {
	y, m, day := uint(d.Year), uint(d.Month), uint(d.Day)
	return append(b, '0'+byte(y/1000), '0'+byte(y/100%10), '0'+byte(y/10%10), '0'+byte(y%10), '-',
		'0'+byte(m/10), '0'+byte(m%10), '-', '0'+byte(day/10), '0'+byte(day%10))
}

func (d Date) String() string { return string(d.Append(nil)) }

// MarshalText implements encoding.TextMarshaler.
func (d Date) MarshalText() ([]byte, error) { return d.Append(nil), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Date) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDate(string(text))
	return err
}
