package ledgerdata_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/ledgerdata"
)

const header = "id,account,booked,amount,currency,memo\n"

func generate(t *testing.T, rows int, seed uint64) string {
	t.Helper()
	var text strings.Builder
	if err := ledgerdata.Generate(&text, rows, seed); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestGenerateDependsOnSeedAlone(t *testing.T) {
	short := generate(t, 50, 1)
	if !strings.HasPrefix(generate(t, 100, 1), short) {
		t.Error("a longer ledger does not start with the shorter one")
	}
	if generate(t, 50, 2) == short {
		t.Error("another seed gave the same ledger")
	}
}

func TestGenerateHoldsTheAwkwardCases(t *testing.T) {
	text := generate(t, 2000, 1)
	for _, pattern := range []string{
		`^` + header + `1,000\d{7},2026-`, `\n2000,.*\n$`, `,0\.00,`, `,-\d+\.\d\d,`, `,"\pL+, `, `""\pL+""`, `,"\pL+\n`, `\p{Han}`,
	} {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("nothing matches %q", pattern)
		}
	}
	if err := ledgerdata.Convert(io.Discard, strings.NewReader(text)); err != nil {
		t.Error(err)
	}
}

func TestConvert(t *testing.T) {
	const input = header + `1,007,2026-01-02,1.00,usd,"a, ""b""
c"
2,007,2026-01-02,0.00,usd,dropped
3,007,2026-01-02,-1.00,eur,转账
4,007,2026-01-02,-0.33,chf,
`
	const want = `id,account,booked,amount,currency,fee,memo
1,007,2026-01-02,1.00,USD,0.02,"a, ""b""
c"
3,007,2026-01-02,-1.00,EUR,-0.02,转账
4,007,2026-01-02,-0.33,CHF,0.00,
`
	var got strings.Builder
	if err := ledgerdata.Convert(&got, strings.NewReader(input)); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, &got)
	}
}

func TestConvertRefusesAnAmountThatIsNotInCents(t *testing.T) {
	err := ledgerdata.Convert(io.Discard, strings.NewReader(header+"7,007,2026-01-02,1.5,usd,\n"))
	if err == nil || !strings.Contains(err.Error(), `entry 7: amount "1.5"`) {
		t.Errorf("got %v", err)
	}
}
