package schedule

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/ncruces/go-strftime"
)

var (
	// attempt matches all that is meant as a placeholder, so that a slip is not taken for text.
	attempt     = regexp.MustCompile(`(?i)\{\s*(?:date|time)\b[^{}]*\}`)
	placeholder = regexp.MustCompile(`^\{(date|time)((?:[+-]\d{1,4}(?:h|d|w|mo|y))*)(?::([^{}]*%[^{}]*))?\}$`)
	shift       = regexp.MustCompile(`([+-]\d+)([a-z]+)`)
)

// Varies reports whether a value holds the planned time.
func Varies(value string) bool { return attempt.MatchString(value) }

// Expand puts one of the schedule's times into a value, in place of {date} and
// {time}. Either may have offsets and a strftime format: {date-1d:%Y%m%d}.
func (s Schedule) Expand(value string, at time.Time) (expanded string, err error) {
	expanded = attempt.ReplaceAllStringFunc(value, func(text string) string {
		parts := placeholder.FindStringSubmatch(text)
		if parts == nil {
			err = fmt.Errorf("%s is not as {date}, {time}, {date-1d} or {date-1mo:%%Y%%m}; the units are h, d, w, mo and y", text)
			return text
		}
		t := s.shifted(at, parts[2])
		switch {
		case parts[3] != "":
			return strftime.Format(parts[3], t)
		case parts[1] == "date":
			return t.Format(time.DateOnly)
		}
		return t.Format(time.RFC3339)
	})
	return expanded, err
}

// shifted adds hours as they pass, and the other units by the calendar.
func (s Schedule) shifted(at time.Time, offsets string) time.Time {
	clock := s.named(at)
	for _, part := range shift.FindAllStringSubmatch(offsets, -1) {
		n, _ := strconv.Atoi(part[1]) // it has matched
		switch part[2] {
		case "h":
			at = at.Add(time.Duration(n) * time.Hour)
			clock = s.clock(at)
			continue
		case "d":
			clock = clock.AddDate(0, 0, n)
		case "w":
			clock = clock.AddDate(0, 0, 7*n)
		case "mo":
			clock = addMonths(clock, n)
		case "y":
			clock = addMonths(clock, 12*n)
		}
		at = relabel(clock, s.zone)
	}
	if !s.clock(at).Equal(clock) { // in a gap, which has the offset of before
		return relabel(clock, time.FixedZone("", int(offset(at.Add(-24*time.Hour), s.zone).Seconds())))
	}
	return at.In(s.zone)
}

func relabel(clock time.Time, zone *time.Location) time.Time {
	return time.Date(clock.Year(), clock.Month(), clock.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, zone)
}

// addMonths stops at the end of a shorter month.
func addMonths(clock time.Time, n int) time.Time {
	moved := clock.AddDate(0, n, 0)
	if moved.Day() != clock.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}
