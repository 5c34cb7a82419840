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

// Evidence gathers what the values with one reading say of a column.
type Evidence struct {
	point, comma, dayFirst, monthFirst bool
}

// Observe takes note of a value.
func (e *Evidence) Observe(kind record.Kind, text string) {
	text = strings.TrimSpace(text)
	switch kind {
	case record.KindInt, record.KindDecimal, record.KindFloat:
		n := splitNumber(text)
		point, comma := n.reads('.'), n.reads(',')
		e.point, e.comma = e.point || point && !comma, e.comma || comma && !point
	case record.KindDate, record.KindDateTime, record.KindTimestamp:
		if d, _, ok := splitDate(text); ok && d.needsOrder() {
			day, month := d.read(DayFirst).Valid(), d.read(MonthFirst).Valid()
			e.dayFirst, e.monthFirst = e.dayFirst || day && !month, e.monthFirst || month && !day
		}
	}
}

// Convention returns what the evidence shows, and takes from otherwise what it
// is silent on. What it shows both ways stays unknown.
func (e *Evidence) Convention(otherwise Convention) Convention {
	return Convention{
		Mark:  decide(e.point, e.comma, Point, Comma, otherwise.Mark),
		Order: decide(e.dayFirst, e.monthFirst, DayFirst, MonthFirst, otherwise.Order),
	}
}

func decide[T any](forA, forB bool, a, b, otherwise T) (unknown T) {
	switch {
	case forA && forB:
		return unknown
	case forA:
		return a
	case forB:
		return b
	}
	return otherwise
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
