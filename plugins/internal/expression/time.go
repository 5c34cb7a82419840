package expression

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
)

const (
	calendarYears = 10_000
	secondsPerDay = 24 * 60 * 60
)

var errCalendar = errors.New("a date outside the years 1 to 9999")

func (c *compiler) timeFunctions() []function {
	part := func(name string, of func(time.Time) int) function {
		return total(name+"(date)", func(args []term) term {
			return termOf(record.KindInt, pure(args[0].time(), func(t time.Time) decimal.Decimal { return number(of(t)) }))
		})
	}
	shift := func(usage, unit string, most int, add func(time.Time, int) time.Time) function {
		return total(usage, func(args []term) term {
			return termOf(args[0].kind, apply2(args[0].time(), c.whole(args[1], unit, -most, most),
				func(f *frame, t time.Time, n int) (time.Time, bool) {
					t = add(t, n)
					return t, record.DateOf(t).Valid() || f.fail(errCalendar)
				}))
		})
	}
	inMonth := func(name string, pick func(time.Time) time.Time) function {
		return total(name+"(date)", func(args []term) term { return termOf(record.KindDate, pure(args[0].time(), pick)) })
	}
	return []function{
		part("year", time.Time.Year), part("day", time.Time.Day),
		part("month", func(t time.Time) int { return int(t.Month()) }),
		part("weekday", func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }),
		part("hour", time.Time.Hour), part("minute", time.Time.Minute), part("second", time.Time.Second),
		shift("addDays(date, days)", "the days", calendarYears*366, func(t time.Time, n int) time.Time { return t.AddDate(0, 0, n) }),
		shift("addMonths(date, months)", "the months", calendarYears*12, addMonths),
		inMonth("startOfMonth", func(t time.Time) time.Time { return record.Date{Year: t.Year(), Month: t.Month(), Day: 1}.Time() }),
		inMonth("endOfMonth", func(t time.Time) time.Time { return endOfMonth(t, 0) }),
		total("daysBetween(date, date)", func(args []term) term {
			return termOf(record.KindInt, apply2(args[0].time(), args[1].time(), func(_ *frame, from, to time.Time) (decimal.Decimal, bool) {
				return decimal.New((day(to).Unix()-day(from).Unix())/secondsPerDay, 0), true
			}))
		}),
		define("formatDate(date, format)", c.formatDate),
	}
}

// day returns the date on which t falls, at its own offset.
func day(t time.Time) time.Time { return record.DateOf(t).Time() }

// wallClock returns what a clock shows at t's own offset.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// endOfMonth returns the last day of the month that lies so many after t's.
func endOfMonth(t time.Time, months int) time.Time {
	return time.Date(t.Year(), t.Month()+time.Month(months)+1, 0, 0, 0, 0, 0, time.UTC)
}

// addMonths stops at the end of a shorter month, where AddDate would run over.
func addMonths(t time.Time, months int) time.Time {
	return t.AddDate(0, months, min(endOfMonth(t, months).Day()-t.Day(), 0))
}

func formatted(value eval[time.Time], layout string) eval[string] {
	return apply(value, func(f *frame, t time.Time) (string, bool) {
		return f.text(t.AppendFormat(f.buffer(len(layout)+16), layout))
	})
}

var directive = regexp.MustCompile(`%[-:]?.?`)

// formatDate needs no layout of package time, which could not hold every literal text.
func (c *compiler) formatDate(args []term) (term, error) {
	format, _ := args[1].constantText()
	directives := directive.FindAllString(format, -1)
	unknown := func(d string) bool { return strftime.Format(d, time.Time{}) == d }
	if directives == nil || slices.ContainsFunc(directives, unknown) {
		return term{}, c.notAFormat(args[1])
	}
	return textTerm(apply(args[0].time(), func(f *frame, t time.Time) (string, bool) {
		return f.text(strftime.AppendFormat(f.buffer(len(format)+32), format, t))
	})), nil
}

func (c *compiler) notAFormat(format term) error {
	return fmt.Errorf(`%s is not a date format such as "%%d.%%m.%%Y %%H:%%M:%%S"`, c.show(format.node))
}

// layout turns a format, which must be the same for all records, into a layout
// of package time.
func (c *compiler) layout(format term) (string, error) {
	text, _ := format.constantText()
	layout, err := strftime.Layout(text)
	if err != nil || !strings.Contains(text, "%") {
		return "", c.notAFormat(format)
	}
	return layout, nil
}

func (c *compiler) parseTime(text, format term, kind record.Kind) (term, error) {
	text, err := c.as(text, record.KindText, "reading with a format")
	if err != nil {
		return text, err
	}
	layout, err := c.layout(format)
	if err == nil && kind == record.KindTimestamp && !strings.Contains(layout, "-07") {
		err = fmt.Errorf("the format %s has no offset from UTC; add %%z, or call datetime()", c.show(format.node))
	}
	mismatch := fmt.Errorf("not a %s in the format %s", kind, c.show(format.node))
	return termOf(kind, checked(nonBlank(text.text()), func(s string) (time.Time, error) {
		t, err := time.ParseInLocation(layout, s, time.UTC)
		switch {
		case err != nil || !record.DateOf(t).Valid():
			return t, mismatch
		case kind == record.KindDate:
			return day(t), nil
		case kind == record.KindDateTime:
			return wallClock(t), nil
		default:
			return t, nil
		}
	})), err
}
