// Package schedule works out the times of planned jobs, and the parameter
// values that are taken from them.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a container may have none

	"github.com/robfig/cron/v3"
)

// horizon is how far ahead a time is looked for. February 29 may be eight years away.
const horizon = 9 * 366 * 24 * time.Hour

// everyHour is the hours of a cron expression that names them all.
const everyHour = 1<<24 - 1

// Schedule is one time, or the times of a cron expression.
//
// An expression that names all hours goes by the time that passes, whatever the
// clocks do. Any other fires once for each time that it names: at the end of a
// gap in which that falls, and at the first of two moments that have it.
type Schedule struct {
	zone *time.Location
	once time.Time
	// spec is in UTC, which stands for a clock that never jumps.
	spec *cron.SpecSchedule
}

// Zone returns the time zone of an IANA name.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" { // controllers may differ in theirs
		return nil, fmt.Errorf("expected a time zone such as Europe/Paris or UTC, and not %q", name)
	}
	return zone, nil
}

// Once returns the schedule of one time.
func Once(at time.Time, zone *time.Location) Schedule { return Schedule{zone: zone, once: at} }

// Cron returns the schedule of five fields, or of @daily and its like.
func Cron(expression string, zone *time.Location) (Schedule, error) {
	const expected = "expected minute, hour, day, month and weekday, such as \"30 2 * * mon-fri\", or @daily"
	if strings.Contains(expression, "=") {
		return Schedule{}, errors.New(expected + "; the zone is given apart")
	}
	parsed, err := cron.ParseStandard(strings.TrimSpace(expression))
	if err != nil {
		return Schedule{}, fmt.Errorf("%s: %w", expected, err)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return Schedule{}, errors.New(expected + "; for @every, write */15 or its like")
	}
	spec.Location = time.UTC
	return Schedule{zone: zone, spec: spec}, nil
}

// ParseClock reads a time as the clocks of a zone show it. It refuses one that
// they skip, or show twice.
func ParseClock(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{"2006-01-02 15:04", time.DateTime} {
		clock, err := time.Parse(layout, strings.Replace(text, "T", " ", 1))
		if err != nil {
			continue
		}
		before, after := offset(clock.Add(-24*time.Hour), zone), offset(clock.Add(24*time.Hour), zone)
		early, late := clock.Add(-before), clock.Add(-after)
		switch isEarly, isLate := offset(early, zone) == before, offset(late, zone) == after; {
		case isEarly && isLate && before != after:
			return time.Time{}, fmt.Errorf("%s comes twice in %s; write %s or %s", text, zone, early.In(zone).Format(time.RFC3339), late.In(zone).Format(time.RFC3339))
		case isEarly:
			return early, nil
		case isLate:
			return late, nil
		}
		return time.Time{}, fmt.Errorf("the clocks of %s skip %s", zone, text)
	}
	return time.Time{}, fmt.Errorf("expected a time such as 2027-01-31T22:00, and not %q", text)
}

func offset(at time.Time, zone *time.Location) time.Duration {
	_, seconds := at.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// clock returns what the zone's clocks show at a moment, as a time in UTC.
func (s Schedule) clock(at time.Time) time.Time { return at.UTC().Add(offset(at, s.zone)) }

func (s Schedule) followsClocks() bool { return s.spec != nil && s.spec.Hour&everyHour != everyHour }

// Next returns the first time after another, or the zero time.
func (s Schedule) Next(after time.Time) time.Time {
	if s.spec == nil {
		if s.once.After(after) {
			return s.once
		}
		return time.Time{}
	}
	// Each turn looks within one span in which the zone's offset stays the same.
	for from := after.Truncate(time.Second).Add(time.Second); from.Sub(after) < horizon; {
		start, end := from.In(s.zone).ZoneBounds()
		if !end.IsZero() && !end.After(from) { // ZoneBounds may end a leap year a day early
			end = from.Add(24 * time.Hour)
		}
		earliest := s.clock(from)
		if s.followsClocks() && !start.IsZero() {
			// Going on from where the clocks stood takes in a gap, and leaves out a repeat.
			if stood := s.clock(start.Add(-time.Second)).Add(time.Second); from.Equal(start) || stood.After(earliest) {
				earliest = stood
			}
		}
		clock := s.spec.Next(earliest.Add(-time.Second))
		switch at := clock.Add(-offset(from, s.zone)); {
		case clock.IsZero(): // none in five years
			from = from.AddDate(4, 0, 0)
		case at.Before(from):
			return from.UTC()
		case end.IsZero() || at.Before(end):
			return at
		default:
			from = end
		}
	}
	return time.Time{}
}

// named returns the clock time for which a moment fires. It differs from the
// moment's own only at the end of a gap, which may be on the next day.
func (s Schedule) named(at time.Time) time.Time {
	if s.followsClocks() {
		if skipped := s.spec.Next(s.clock(at.Add(-time.Second))); !skipped.IsZero() && skipped.Before(s.clock(at)) {
			return skipped
		}
	}
	return s.clock(at)
}
