package sortkey_test

import (
	"bytes"
	"cmp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/sortkey"
)

func TestKeysSortAsTheirValues(t *testing.T) {
	text, number := rapid.StringMatching("[\x00\x01a]{0,2}"), rapid.StringMatching(`-?[019]{1,3}(\.[019]{1,3})?`)
	key := func(a, n, b string) []byte {
		return sortkey.Append(sortkey.Append(sortkey.Append(nil, record.KindText, a), record.KindDecimal, n), record.KindText, b)
	}
	rapid.Check(t, func(t *rapid.T) {
		a, m, b := text.Draw(t, "a"), number.Draw(t, "m"), text.Draw(t, "b")
		for _, c := range []string{a, text.Draw(t, "c")} {
			n, d := number.Draw(t, "n"), text.Draw(t, "d")
			want := cmp.Or(strings.Compare(a, c), decimal.MustParse(m).Cmp(decimal.MustParse(n)), strings.Compare(b, d))
			if got := bytes.Compare(key(a, m, b), key(c, n, d)); got != want {
				t.Fatalf("got %d, want %d", got, want)
			}
		}
	})
}

func TestSpellingsOfOneValueAreEqual(t *testing.T) {
	for kind, ascending := range map[record.Kind][][]string{
		record.KindFloat:     {{"-Inf"}, {"-1.5e+21"}, {"-0", "0"}, {"1e-07", "0.00000010"}, {"2"}, {"1e+21"}, {"+Inf"}, {"NaN"}},
		record.KindTimestamp: {{"1960-01-01T00:00:00Z"}, {"2026-03-04T00:30:00+01:00", "2026-03-03T23:30:00Z"}, {"2026-03-03T23:30:00.5Z"}},
		record.KindDateTime:  {{"2026-03-04T10:00:00"}, {"2026-03-04T10:00:00.25"}, {"2026-03-04T10:00:00.5"}},
	} {
		var last []byte
		for _, spellings := range ascending {
			key := sortkey.Append(nil, kind, spellings[0])
			if bytes.Compare(key, last) <= 0 || !bytes.Equal(key, sortkey.Append(nil, kind, spellings[len(spellings)-1])) {
				t.Errorf("%s %v is out of order, or its keys differ", kind, spellings)
			}
			last = key
		}
	}
}
