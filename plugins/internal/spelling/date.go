package spelling

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/core/record"
)

// Order is the order of day, month and year in a date that does not show it.
type Order string

// The orders. The empty one is unknown.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
	YearFirst  Order = "ymd"
)

var (
	errNoDate    = errors.New("not a date like 2026-03-04, 25/03/2026 or 4 Mar 2026")
	errSerial    = errors.New("looks like a spreadsheet's count of days; format the column as a date and save it again")
	errTwoDates  = errors.New("the day or the month could come first; set `date-order` to dmy or mdy")
	errShortYear = errors.New("the year has two digits; set `date-order` to dmy, mdy or ymd to read it as one from 1969 to 2068")
	errTimeOfDay = errors.New("has a time of day; give the column the type datetime")
)

// date is the three parts of a date, as they were written.
type date [3]datePart

type datePart struct {
	value int
	// width counts the digits, and is 0 for the name of a month.
	width int
}

// splitDate returns the date that text starts with, and the rest.
func splitDate(text string) (d date, rest string, ok bool) {
	if digits(text) == len("20060102") {
		return date{{atoi(text[:4]), 4}, {atoi(text[4:6]), 2}, {atoi(text[6:8]), 2}}, text[8:], true
	}
	names := 0
	for i := range d {
		if i > 0 {
			text = trimSeparators(text)
		}
		if n := digits(text); n > 0 {
			if n > 4 || n == 3 {
				return d, "", false
			}
			d[i], text = datePart{atoi(text[:n]), n}, trimOrdinal(text[n:])
			continue
		}
		n := len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' }))
		d[i], text = datePart{value: monthNamed(text[:n])}, text[n:]
		if names++; d[i].value == 0 || names > 1 || i == 2 {
			return d, "", false
		}
	}
	return d, strings.TrimPrefix(strings.TrimPrefix(text, "日"), "."), true
}

func trimSeparators(text string) string {
	for text != "" {
		switch r, size := utf8.DecodeRuneInString(text); r {
		case '/', '.', '-', ' ', ',', '\u00a0', '年', '月':
			text = text[size:]
		default:
			return text
		}
	}
	return text
}

func trimOrdinal(text string) string {
	switch text[:min(len(text), 2)] {
	case "st", "nd", "rd", "th":
		return text[2:]
	}
	return text
}

func atoi(number string) int {
	n := 0
	for i := range len(number) {
		n = n*10 + int(number[i]-'0')
	}
	return n
}

// monthNamed returns the month whose English name starts with name, or 0.
func monthNamed(name string) int {
	for month := time.January; month <= time.December && len(name) >= 3; month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(name, full[:len(name)]) {
			return int(month)
		}
	}
	return 0
}

// needsOrder reports whether d is two numbers and then a full year.
func (d date) needsOrder() bool {
	return d[0].width != 4 && d[0].width != 0 && d[1].width != 0 && d[2].width == 4
}

// read returns d in the order that it shows, or else in the given one. The
// result may be invalid.
func (d date) read(order Order) record.Date {
	day, month, year := d[0], d[1], d[2]
	switch {
	case d[0].width == 4 || order == YearFirst && d[2].width != 4 && d[0].width != 0:
		year, day = day, year
	case d[0].width == 0 || order == MonthFirst && d[1].width != 0:
		month, day = day, month
	}
	switch {
	case year.width == 1 || month.width == 4 || day.width == 4:
		return record.Date{}
	case year.width == 2:
		year.value = 1969 + (year.value+31)%100
	}
	return record.Date{Year: year.value, Month: time.Month(month.value), Day: day.value}
}

func (c Convention) readDate(d date) (record.Date, error) {
	day, month := d.read(DayFirst), d.read(MonthFirst)
	switch {
	case d[0].width != 4 && d[2].width != 4 && !c.Stated && (day.Valid() || month.Valid() || d.read(YearFirst).Valid()):
		return day, errShortYear
	case c.Order == DayFirst || c.Order == MonthFirst || c.Order == YearFirst && !d.needsOrder():
		if read := d.read(c.Order); read.Valid() {
			return read, nil
		} else if day.Valid() || month.Valid() {
			return read, fmt.Errorf("not a date in the column's order, %s; mend the value, or set `date-order`", c.Order)
		}
	case day.Valid() && month.Valid() && day != month:
		return day, errTwoDates
	case day.Valid():
		return day, nil
	case month.Valid():
		return month, nil
	}
	return day, errors.New("there is no such day")
}

func (c Convention) appendMoment(dst []byte, kind record.Kind, text string) ([]byte, error) {
	parts, rest, ok := splitDate(text)
	if digits(text) == len("46000") {
		return dst, errSerial
	}
	if !ok || rest != "" && !strings.ContainsAny(rest[:1], " T,") {
		return dst, errNoDate
	}
	day, err := c.readDate(parts)
	if err != nil {
		return dst, err
	}
	if rest == "" && kind == record.KindDate {
		return day.Append(dst), nil
	}
	plain := day.String()
	if rest != "" {
		plain += "T" + plainClock(strings.TrimLeft(rest, " T,"))
	}
	if kind != record.KindDate {
		return appendNormal(dst, kind, plain)
	}
	// Spreadsheets and databases add midnight to a date.
	if moment, err := record.ParseDateTime(plain); err != nil {
		return dst, errNoDate
	} else if !moment.Equal(day.Time()) {
		return dst, errTimeOfDay
	}
	return day.Append(dst), nil
}

// plainClock rewrites a time such as 3:04 PM UTC as 15:04Z. It leaves the
// checking to package record.
func plainClock(text string) string {
	n := digits(text)
	if n == 0 || n > 2 {
		return text
	}
	end := len(text) - len(strings.TrimLeft(text, "0123456789:.,"))
	hour, minutes := atoi(text[:n]), text[n:end]
	zone := strings.ToUpper(strings.TrimSpace(text[end:]))
	if half := zone[:min(len(zone), 2)]; (half == "AM" || half == "PM") && hour >= 1 && hour <= 12 {
		if hour, zone = hour%12, strings.TrimSpace(zone[2:]); half == "PM" {
			hour += 12
		}
	}
	if zone == "UTC" || zone == "GMT" {
		zone = "Z"
	}
	return string([]byte{'0' + byte(hour/10), '0' + byte(hour%10)}) + minutes + zone
}
