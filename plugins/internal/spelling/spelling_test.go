package spelling

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/record"
)

func TestAppend(t *testing.T) {
	var none Convention
	point, comma, likely := Convention{Mark: Point}, Convention{Mark: Comma}, Convention{Mark: LikelyPoint}
	for _, c := range []struct {
		convention Convention
		kind       record.Kind
		text, want string // want is "!" and some words for an error
	}{
		{none, "decimal", "1,234.50", "1234.50"},
		{none, "decimal", "1.234,50", "1234.50"},
		{none, "decimal", "1\u202f234,5", "1234.5"},
		{none, "decimal", "1'234.5", "1234.5"},
		{none, "decimal", "12,34,567.8", "1234567.8"},
		{none, "decimal", "($7.25)", "-7.25"},
		{none, "decimal", "7,25-", "-7.25"},
		{none, "decimal", "−.5", "-0.5"},
		{none, "decimal", "１２．５", "12.5"},
		{none, "decimal", "1.5E+3", "1500"},
		{none, "decimal", "0,125", "0.125"},
		{none, "decimal", "1.234", "!`decimal-mark`"},
		{none, "decimal", "1,23,4", "!not a decimal"},
		{none, "decimal", "--1", "!not a decimal"},
		{none, "decimal", "5%", "!not a decimal"},
		{likely, "decimal", "1.234", "1.234"},
		{likely, "decimal", "1,234", "!`decimal-mark`"},
		{likely, "int", "1.000", "!`decimal-mark`"},
		{point, "decimal", "1,234", "1234"},
		{point, "decimal", "1,5", "!has a decimal comma"},
		{comma, "decimal", "1.234", "1234"},
		{comma, "decimal", "1.5", "!has a decimal point"},
		{none, "int", "+007", "7"},
		{none, "int", "12.0", "12"},
		{none, "int", "12.5", "!not a whole number"},
		{none, "int", "9223372036854775808", "!within 64 bits"},
		{none, "int", "1.23E+15", "!lost digits"},
		{none, "float", "NaN", "NaN"},
		{none, "bool", "YES", "true"},
		{none, "bool", "n/a", "!`null-values`"},

		{none, "date", "20260304", "2026-03-04"},
		{none, "date", "2026/3/4", "2026-03-04"},
		{none, "date", "2026年3月4日", "2026-03-04"},
		{none, "date", "March 4th, 2026", "2026-03-04"},
		{none, "date", "4-Mar-2026", "2026-03-04"},
		{none, "date", "25.03.2026", "2026-03-25"},
		{none, "date", "03/03/2026", "2026-03-03"},
		{none, "date", "2024-02-29 00:00:00", "2024-02-29"},
		{none, "date", "2026-02-29", "!no such day"},
		{none, "date", "2026-03-04 10:00", "!has a time of day"},
		{none, "date", "03/04/2026", "!`date-order`"},
		{none, "date", "46085", "!count of days"},
		{Convention{Order: MonthFirst}, "date", "03/04/2026", "2026-03-04"},
		{Convention{Order: MonthFirst}, "date", "25/04/2026", "!the column's order"},
		{Convention{Order: DayFirst}, "date", "25/04/26", "!two digits"},
		{Convention{Order: DayFirst, Stated: true}, "date", "25/04/69", "1969-04-25"},
		{Convention{Order: YearFirst, Stated: true}, "date", "68/04/25", "2068-04-25"},
		{none, "datetime", "3/25/2026 3:04 PM", "2026-03-25T15:04:00"},
		{none, "datetime", "2026-03-25 12:04:05.5 am", "2026-03-25T00:04:05.5"},
		{none, "timestamp", "25 Mar 2026 15:04 UTC", "2026-03-25T15:04:00Z"},
		{none, "timestamp", "2026-03-25 15:04", "!with an offset"},
	} {
		out, err := c.convention.Append([]byte("kept "), c.kind, c.text)
		if words, bad := strings.CutPrefix(c.want, "!"); bad && (err == nil || !strings.Contains(err.Error(), words)) ||
			!bad && (err != nil || string(out) != "kept "+c.want) {
			t.Errorf("%s %q under %+v: got %q, %v; want %s", c.kind, c.text, c.convention, out, err, c.want)
		}
	}
}

func TestEvidence(t *testing.T) {
	otherwise := Convention{Mark: LikelyPoint}
	for _, c := range []struct {
		kind   record.Kind
		values []string
		want   Convention
	}{
		{"decimal", []string{"1.234", "12", "x"}, otherwise},
		{"decimal", []string{"1.234", "1,5"}, Convention{Mark: Comma}},
		{"decimal", []string{"1.5", "1,5"}, Convention{}},
		{"decimal", append(slices.Repeat([]string{"1.5"}, landslide+1), "1,5"), Convention{Mark: Point}},
		{"date", []string{"03/04/2026", "2026-03-25"}, otherwise},
		{"date", []string{"03/04/2026", "03/25/2026"}, Convention{Mark: LikelyPoint, Order: MonthFirst}},
		{"text", []string{"1,5"}, otherwise},
	} {
		var evidence Evidence
		for _, value := range c.values {
			evidence.Observe(c.kind, value)
		}
		if got := evidence.Convention(otherwise); got != c.want {
			t.Errorf("%q: got %+v, want %+v", c.values, got, c.want)
		}
	}
}

// A quick check may only say yes to what the long way leaves as it is.
func TestQuickChecksAgreeWithTheLongWay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.OneOf(rapid.StringMatching(`-?[0-9]{0,20}[.,x]?[0-9]{0,4}`), rapid.StringMatching(`-?[01.]{1,5}`),
			rapid.StringMatching(`(0000|2024|20x6)-[01][0-9]-[0-3][0-9]`))
		for _, text := range rapid.SliceOfN(texts, 50, 50).Draw(t, "texts") {
			convention := Convention{Mark: Mark(rapid.IntRange(0, int(LikelyPoint)).Draw(t, "mark"))}
			view := []byte(text + rapid.StringMatching(`[0-9.]{0,16}`).Draw(t, "beyond"))[:len(text)]
			for kind, quick := range map[record.Kind]bool{
				record.KindInt: IsInt(view), record.KindDecimal: convention.Mark.IsDecimal(view), record.KindDate: IsDate(view),
			} {
				long, err := convention.Append(nil, kind, text)
				if normal, _ := kind.Normalize(text); quick && (err != nil || string(long) != text || normal != text) {
					t.Fatalf("the %s %q passes as it is, but reads as %q, %v", kind, text, long, err)
				}
			}
		}
	})
}
