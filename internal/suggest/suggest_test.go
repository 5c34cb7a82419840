package suggest_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/suggest"
)

func TestHint(t *testing.T) {
	for _, c := range []struct{ name, valid, want string }{
		{"x", "", "there are none"},
		{"amuont", "id amount account", `did you mean "amount"?`},
		{"CURRENCY", "memo currency", `did you mean "currency"?`},
		{"mileage", "id memo", `the nearest is "memo", of: id, memo`},
		{strings.Repeat("m", 1000), "a b c d e f g h i j k l m", `the nearest is "m", of: a, b, c, d, e, f, g, h, i, j, k, l, ...`},
	} {
		if got := suggest.Hint(c.name, strings.Fields(c.valid)); got != c.want {
			t.Errorf("%.20s: got %s, want %s", c.name, got, c.want)
		}
	}
}
