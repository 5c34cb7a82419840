// Package spelling reads numbers and dates as people write them. It never
// guesses: a value with two readings is an error that names the option to set.
package spelling

import (
	"fmt"
	"strings"

	"golang.org/x/text/width"

	"github.com/millrace/millrace/core/record"
)

// Convention is what is known of how a column is spelled. The zero value knows
// nothing, and reads every value that has one reading.
type Convention struct {
	Mark  Mark  `msgpack:"mark,omitempty"`
	Order Order `msgpack:"order,omitempty"`
	// Stated means that the job gave Order, which two-digit years need.
	Stated bool `msgpack:"stated,omitempty"`
}

// Contradicts reports whether c and other read some value differently.
func (c Convention) Contradicts(other Convention) bool {
	return c.Mark != UnknownMark && other.Mark != UnknownMark && (c.Mark == Comma) != (other.Mark == Comma) ||
		c.Order != "" && other.Order != "" && c.Order != other.Order
}

// Append appends text in the canonical spelling of kind. text has no space
// around it.
func (c Convention) Append(dst []byte, kind record.Kind, text string) ([]byte, error) {
	out, err := c.append(dst, kind, text)
	if err == nil || kind == record.KindJSON {
		return out, err
	}
	if narrow := width.Fold.String(text); narrow != text {
		return c.append(dst, kind, narrow)
	}
	switch strings.ToLower(text) {
	case "null", `\n`, "n/a", "#n/a", "na", "nan", "none", "-":
		err = fmt.Errorf("%w; if it means no value, list it in `null-values`", err)
	}
	return dst, err
}

func (c Convention) append(dst []byte, kind record.Kind, text string) ([]byte, error) {
	switch kind {
	case record.KindInt, record.KindDecimal, record.KindFloat:
		return c.appendNumber(dst, kind, text)
	case record.KindDate, record.KindDateTime, record.KindTimestamp:
		return c.appendMoment(dst, kind, text)
	}
	return appendNormal(dst, kind, text)
}

func appendNormal(dst []byte, kind record.Kind, text string) ([]byte, error) {
	normal, err := kind.Normalize(text)
	if err != nil {
		return dst, err
	}
	return append(dst, normal...), nil
}

// Evidence counts the values of a column that have one reading only.
type Evidence struct {
	marks  tally // for a point, and for a comma
	orders tally // for the day first, and for the month
}

// Observe takes note of a value, which has no space around it.
func (e *Evidence) Observe(kind record.Kind, text string) {
	switch kind {
	case record.KindInt, record.KindDecimal, record.KindFloat:
		n := splitNumber(text)
		e.marks.note(n.reads('.'), n.reads(','))
	case record.KindDate, record.KindDateTime, record.KindTimestamp:
		if d, _, ok := splitDate(text); ok && d.needsOrder() {
			e.orders.note(d.read(DayFirst).Valid(), d.read(MonthFirst).Valid())
		}
	}
}

// Add takes note of all that other has observed.
func (e *Evidence) Add(other Evidence) {
	e.marks.add(other.marks)
	e.orders.add(other.orders)
}

// Convention returns what the evidence shows, and takes from otherwise what it
// is silent on. What it shows both ways stays unknown.
func (e *Evidence) Convention(otherwise Convention) Convention {
	return Convention{
		Mark:  decide(e.marks, Point, Comma, otherwise.Mark),
		Order: decide(e.orders, DayFirst, MonthFirst, otherwise.Order),
	}
}

// tally counts the values that read only one way, and only the other.
type tally struct{ one, other int }

func (t *tally) note(one, other bool) {
	switch {
	case one && !other:
		t.one++
	case other && !one:
		t.other++
	}
}

func (t *tally) add(more tally) { t.one, t.other = t.one+more.one, t.other+more.other }

// landslide is the majority that makes the other values mistakes. They are then
// refused, as they would be further down the file.
const landslide = 10

func decide[T any](t tally, one, other, otherwise T) (unknown T) {
	switch {
	case t == tally{}:
		return otherwise
	case t.one > landslide*t.other:
		return one
	case t.other > landslide*t.one:
		return other
	}
	return unknown
}

// IsValue reports whether text is a number or a date in some convention.
func IsValue(text string) bool {
	if n := splitNumber(text); n.reads('.') || n.reads(',') {
		return true
	}
	d, _, ok := splitDate(text)
	return ok && (d.read(DayFirst).Valid() || d.read(MonthFirst).Valid())
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// digits returns the length of the digits that text starts with.
func digits(text string) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}
