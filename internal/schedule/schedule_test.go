package schedule

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func moment(text string) time.Time { return must(time.Parse(time.RFC3339, text)) }

func TestTimesAroundChangesOfTheClocks(t *testing.T) {
	for _, c := range []struct{ name, cron, zone, after, want string }{
		{"a skipped time fires as the gap ends", "30 2 * * *", "Europe/Paris", "2027-03-27T12:00:00Z", "03-28T03:00+02 03-29T02:30+02"},
		{"the times of one gap fire once", "0,30 2,3 * * *", "Europe/Paris", "2027-03-27T12:00:00Z", "03-28T03:00+02 03-28T03:30+02"},
		{"a repeated time fires the first time", "30 2 * * *", "Europe/Paris", "2027-10-30T12:00:00Z", "10-31T02:30+02 11-01T02:30+01"},
		{"also when asked within the repeat", "30 2 * * *", "Europe/Paris", "2027-10-31T02:10:00+01:00", "11-01T02:30+01"},
		{"an hourly plan fires in both", "30 * * * *", "Europe/Paris", "2027-10-31T02:00:00+02:00", "10-31T02:30+02 10-31T02:30+01 10-31T03:30+01"},
		{"and not in a gap", "30 * * * *", "Europe/Paris", "2027-03-28T01:00:00+01:00", "03-28T01:30+01 03-28T03:30+02"},
		{"midnight may be skipped", "@daily", "America/Santiago", "2027-09-04T12:00:00Z", "09-05T01:00-03 09-06T00:00-03"},
		{"a gap of half an hour", "15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00:00Z", "10-03T02:30+11 10-04T02:15+11"},
		{"the end of a leap year", "0 12 * * *", "Europe/Paris", "2040-12-30T13:00:00Z", "12-31T12:00+01 01-01T12:00+01"},
		{"eight years to a leap day", "0 0 29 2 *", "UTC", "2096-03-01T00:00:00Z", "02-29T00:00+00"},
		{"never", "0 0 30 2 *", "UTC", "2027-01-01T00:00:00Z", "01-01T00:00+00"},
	} {
		zone := must(Zone(c.zone))
		s, at := must(Cron(c.cron, zone)), moment(c.after)
		for want := range strings.FieldsSeq(c.want) {
			if at = s.Next(at); at.In(zone).Format("01-02T15:04-07") != want {
				t.Errorf("%s: got %v, want %s", c.name, at.In(zone), want)
			}
		}
	}
}

func TestADailyPlanHasEachDateOnce(t *testing.T) {
	zones := []string{"Europe/Paris", "America/New_York", "America/Santiago", "America/Nuuk", "America/Havana", "Australia/Lord_Howe", "Africa/Cairo", "Asia/Kathmandu"}
	rapid.Check(t, func(t *rapid.T) {
		expression := rapid.SampledFrom([]string{"0", "15", "59"}).Draw(t, "minute") + " " + rapid.SampledFrom([]string{"0", "1", "2", "3", "23"}).Draw(t, "hour") + " * * *"
		s := must(Cron(expression, must(Zone(rapid.SampledFrom(zones).Draw(t, "zone")))))
		at, yesterday := s.Next(moment("2027-01-01T00:00:00Z")), ""
		for range 366 {
			if got := must(s.Expand("{date-1d}", at)); yesterday != "" && got != yesterday {
				t.Fatalf("at %v the day before is %s, and the last date was %s", at, got, yesterday)
			}
			yesterday, at = must(s.Expand("{date}", at)), s.Next(at)
		}
	})
}

func TestValuesFromThePlannedTime(t *testing.T) {
	at := moment("2027-03-31T00:30:00+02:00")
	s := Once(at, must(Zone("Europe/Paris")))
	for value, want := range map[string]string{
		"{date}": "2027-03-31", "in/{date-1d:%Y%m%d}.csv": "in/20270330.csv", "{date-1mo}": "2027-02-28", "{date+1y-1w}": "2028-03-24",
		"{time}": "2027-03-31T00:30:00+02:00", "{time-72h}": "2027-03-27T23:30:00+01:00", "{time-3d}": "2027-03-28T00:30:00+01:00",
		`{"dates": {a,b}}`: `{"dates": {a,b}}`,
	} {
		if got, err := s.Expand(value, at); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", value, got, err, want)
		}
	}
	for _, slip := range []string{"{date-1}", "{date-1m}", "{Date}", "{date - 1d}", "{date:yyyyMMdd}"} {
		if got, err := s.Expand(slip, at); err == nil {
			t.Errorf("%s was taken as %s", slip, got)
		}
	}
}

func TestOneTimeMustBeUnambiguous(t *testing.T) {
	paris := must(Zone("Europe/Paris"))
	for text, want := range map[string]string{
		"2027-03-28 01:30": "2027-03-28T00:30:00Z", "2027-03-28T03:30:05": "2027-03-28T01:30:05Z",
		"2027-03-28 02:30": "skip", "2027-10-31 02:30": "2027-10-31T02:30:00+02:00 or 2027-10-31T02:30:00+01:00", "tomorrow": "expected",
	} {
		at, err := ParseClock(text, paris)
		got := at.Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
	for _, expression := range []string{"", "* * * *", "61 * * * *", "@every 5m", "TZ=UTC", "CRON_TZ=UTC 0 0 * * *"} {
		if _, err := Cron(expression, time.UTC); err == nil {
			t.Errorf("%q was taken", expression)
		}
	}
	for _, name := range []string{"", "Local", "Paris", "../zone"} {
		if _, err := Zone(name); err == nil {
			t.Errorf("the zone %q was taken", name)
		}
	}
}
