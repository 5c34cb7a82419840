package fixed

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
)

// datePattern is the layout of a date, in which each part has its own digits.
type datePattern struct {
	text  string
	parts []datePart
	timed bool
	// places is set if the parts are YYYY, MM and DD alone. It holds where each byte of
	// a canonical date stands in the text, or -1, which spares most dates all arithmetic.
	places []int
}

type datePart struct {
	unit     dateUnit
	from, to int
}

type dateUnit int

const (
	year dateUnit = iota
	month
	day
	hour
	minute
	second
	shortYear
	dayOfYear
	literal
)

// firstYear starts the century in which two-digit years lie.
const firstYear = 1969

func parseDatePattern(text string) (datePattern, error) {
	units := map[string]dateUnit{"YYYY": year, "YY": shortYear, "MM": month, "DD": day, "DDD": dayOfYear, "HH": hour, "SS": second}
	p, upper := datePattern{text: text}, strings.ToUpper(text)
	if !isASCII(bytesOf(text)) {
		return p, errors.New("expected ASCII characters only")
	}
	var count [literal + 1]int
	for at, previous := 0, literal; at < len(upper); {
		end := len(upper) - len(strings.TrimLeft(upper[at:], upper[at:at+1]))
		unit, known := units[upper[at:end]]
		switch {
		case !known && upper[at] >= 'A' && upper[at] <= 'Z' && upper[at] != 'T':
			return p, fmt.Errorf("%q is none of YYYY, YY, MM, DD, DDD, HH and SS", text[at:end])
		case !known:
			unit = literal
		case unit == month && previous == hour:
			unit = minute
		}
		if unit != literal {
			previous = unit
		}
		count[unit]++
		p.parts, at = append(p.parts, datePart{unit, at, end}), end
	}
	if count[year]+count[shortYear] != 1 || count[day]+count[dayOfYear] != 1 || count[month] != count[day] ||
		count[hour] > 1 || count[minute] > count[hour] || count[second] > count[minute] {
		return p, errors.New("expected a year, a month and a day, and perhaps a time, as in YYYYMMDD, DD.MM.YY, YYYYDDD or YYYYMMDDHHMMSS")
	}
	if p.timed = count[hour] > 0; !p.timed && count[year]+count[day] == 2 {
		p.places = slices.Repeat([]int{-1}, len(time.DateOnly))
		for _, part := range p.parts {
			for at := part.from; part.unit != literal && at < part.to; at++ {
				p.places[[...]int{year: 0, month: 5, day: 8}[part.unit]+at-part.from] = at
			}
		}
	}
	return p, nil
}

func (p *datePattern) hasLiterals(text []byte) bool {
	for _, part := range p.parts {
		if part.unit == literal && string(text[part.from:part.to]) != p.text[part.from:part.to] {
			return false
		}
	}
	return true
}

// read returns the moment that text spells, and false if there is none.
func (p *datePattern) read(text []byte) (time.Time, bool) {
	if len(text) != len(p.text) || !p.hasLiterals(text) {
		return time.Time{}, false
	}
	n := [literal]int{month: 1, day: 1, dayOfYear: 1}
	for _, part := range p.parts {
		if part.unit == literal {
			continue
		}
		value := 0
		for _, c := range text[part.from:part.to] {
			if !isDigit(c) {
				return time.Time{}, false
			}
			value = value*10 + int(c-'0')
		}
		if n[part.unit] = value; part.unit == shortYear {
			n[year] = firstYear + (value+100-firstYear%100)%100
		}
	}
	moment := time.Date(n[year], time.Month(n[month]), n[day]+n[dayOfYear]-1, n[hour], n[minute], n[second], 0, time.UTC)
	valid := record.Date{Year: n[year], Month: time.Month(n[month]), Day: n[day]}.Valid()
	return moment, valid && n[hour] < 24 && n[minute] < 60 && n[second] < 60 && (n[dayOfYear] == 1 || moment.Year() == n[year])
}

// appendCanonical appends the value of a kind that text spells.
func (p *datePattern) appendCanonical(dst []byte, kind record.Kind, text []byte) ([]byte, error) {
	if p.places != nil && kind == record.KindDate && len(text) == len(p.text) && p.hasLiterals(text) {
		start := len(dst)
		dst = append(dst, time.DateOnly...)
		for i, at := range p.places {
			if at >= 0 {
				dst[start+i] = text[at]
			}
		}
		if spelling.IsDate(dst[start:]) {
			return dst, nil
		}
		dst = dst[:start]
	}
	moment, ok := p.read(text)
	switch {
	case !ok:
		return dst, fmt.Errorf("not a date in the format %s", p.text)
	case kind == record.KindDateTime:
		return moment.AppendFormat(dst, record.DateTimeLayout), nil
	case p.timed && !moment.Equal(record.DateOf(moment).Time()):
		return dst, errors.New("has a time of day; give the field the type datetime")
	}
	return record.DateOf(moment).Append(dst), nil
}

// appendSpelled undoes appendCanonical, and refuses to lose any of the value.
func (p *datePattern) appendSpelled(dst []byte, kind record.Kind, value string) ([]byte, error) {
	dst = append(dst, p.text...)
	text := dst[len(dst)-len(p.text):]
	if p.places != nil && kind == record.KindDate && len(value) == len(p.places) {
		for i, at := range p.places {
			if at >= 0 {
				text[at] = value[i]
			}
		}
		return dst, nil
	}
	var moment time.Time
	date, err := record.ParseDate(value[:min(len(value), len(time.DateOnly))])
	if moment = date.Time(); kind == record.KindDateTime {
		moment, err = record.ParseDateTime(value)
	}
	if err != nil {
		return dst, err
	}
	n := [literal]int{year: date.Year, shortYear: date.Year, month: int(date.Month), day: date.Day, dayOfYear: moment.YearDay()}
	n[hour], n[minute], n[second] = moment.Clock()
	for _, part := range p.parts {
		for at := part.to - 1; part.unit != literal && at >= part.from; at-- {
			text[at], n[part.unit] = byte('0'+n[part.unit]%10), n[part.unit]/10
		}
	}
	if back, _ := p.read(text); !back.Equal(moment) {
		return dst, fmt.Errorf("the format %s cannot hold all of it", p.text)
	}
	return dst, nil
}
