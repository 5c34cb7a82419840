package record_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
)

type part struct {
	UnitPrice decimal.Decimal
	Quantity  int             `millrace:"qty,optional"`
	Note      string          `json:"remark"`
	Due       *time.Time      `millrace:",date"`
	Extra     json.RawMessage `millrace:"extra"`
	Parts     map[string]*part
	Hidden    int `millrace:"-"`
}

// throughParts reads JSON into a slice of structs, and writes that again.
func throughParts(text string) (string, error) {
	layout := must(record.LayoutOf[[]part]())
	in, out := record.NewBatch(layout.Schema(), 1), record.NewBatch(layout.Schema(), 1)
	in[0].Append(text)
	var parts []part
	if err := must(layout.Scanner(layout.Schema())).Scan(in, 0, &parts); err != nil {
		return "", err
	}
	if err := layout.Append(out, &parts); err != nil {
		return "", err
	}
	text, _ = out[0].At(0)
	return text, nil
}

var nestedCases = map[string]string{
	`[]`: `[]`,
	`[{"Unit Price": 123456789012345678901234567890.10, "QTY": "2", "remark": "<é>\n", "due": "2026-03-04", "extra": [1.50], "other": {"a": []}}]`: `[{"unit_price":123456789012345678901234567890.10,"qty":2,"remark":"<é>\n","due":"2026-03-04","extra":[1.50],"parts":null}]`,
	`[{"unitPrice": "0.10", "parts": {"b": null, "a": {"unit_price": 1e2}}}]`:                                                                      `"parts":{"a":{"unit_price":100,"qty":0,"remark":"","due":null,"extra":null,"parts":null},"b":null}}]`,
	`[{"unit_price": 1}, {"unit_price": null}]`:                                                                                                    "at /1/unit_price: a value is required",
	`[{"price": 1}]`:                  `at /0: "unit_price" is missing`,
	`[{"unit_price": 1, "qty": 1.5}]`: "at /0/qty: not a whole number",
	`[{"unit_price": [1]}]`:           "expected a value of type decimal",
	`{}`:                              "starts with [",
	`[{"unit_price": 1}`:              "unexpected EOF",
	`[] []`:                           "more than one",
}

func TestNestedValuesAreNamedAndSpeltAsColumns(t *testing.T) {
	for text, want := range nestedCases {
		got, err := throughParts(text)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestAValueThatHoldsItselfIsRefused(t *testing.T) {
	layout, loop := must(record.LayoutOf[part]()), part{Parts: map[string]*part{}}
	loop.Parts["self"] = &loop
	if err := layout.Append(record.NewBatch(layout.Schema(), 1), &loop); err == nil || !strings.Contains(err.Error(), "holds itself") {
		t.Errorf("got %v", err)
	}
}

func FuzzNestedValues(f *testing.F) {
	for text := range nestedCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		once, err := throughParts(text)
		if err != nil && strings.Contains(err.Error(), "panic:") && !strings.Contains(text, "panic:") {
			t.Fatal(err)
		}
		if err != nil || once == "" {
			return
		}
		if twice, err := throughParts(once); !json.Valid([]byte(text)) || twice != once {
			t.Errorf("%s became %s, and then %s (%v)", text, once, twice, err)
		}
	})
}
