package record_test

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
)

type Numbers struct {
	UserID int64
	Tiny   int8
	Huge   uint64
	Single float32
	Double float64
	Flag   bool
}

type everything struct {
	Numbers
	Text    string `millrace:"memo"`
	Maybe   *string
	Count   *int
	Amount  decimal.Decimal
	Day     record.Date
	Instant time.Time
	Wall    time.Time `millrace:",datetime"`
	Blob    []byte
	IPAddr  netip.Addr
	Tags    map[string]int
	Skipped int `millrace:"-"`
}

func drawEverything(t *rapid.T) everything {
	wall := time.Unix(rapid.Int64Range(0, 1<<33).Draw(t, "seconds"), rapid.Int64Range(0, 1e9).Draw(t, "nanos")).UTC()
	if rapid.Bool().Draw(t, "zero") {
		return everything{}
	}
	return everything{
		Numbers: rapid.Make[Numbers]().Draw(t, "numbers"), Text: rapid.String().Draw(t, "text"),
		Maybe: rapid.Ptr(rapid.String(), true).Draw(t, "maybe"), Count: rapid.Ptr(rapid.Int(), true).Draw(t, "count"),
		Amount: decimal.New(rapid.Int64().Draw(t, "amount"), rapid.IntRange(0, 25).Draw(t, "places")),
		Day:    record.DateOf(wall), Instant: wall.In(time.FixedZone("", 8*3600)), Wall: wall,
		Blob: rapid.SliceOf(rapid.Byte()).Draw(t, "blob"), IPAddr: netip.IPv6Loopback(), Tags: map[string]int{"a": 1},
	}
}

func batchOf[T any](t rapid.TB, layout *record.Layout[T], items []T) record.Batch {
	batch := record.NewBatch(layout.Schema(), 0)
	for i := range items {
		if err := layout.Append(batch, &items[i]); err != nil {
			t.Fatal(err)
		}
	}
	return batch
}

func TestSchemaOfAStruct(t *testing.T) {
	want := "[{user_id int} {tiny int} {huge decimal} {single float} {double float} {flag bool} {memo text} {maybe text} {count int} " +
		"{amount decimal} {day date} {instant timestamp} {wall datetime} {blob bytes} {ip_addr text} {tags json}]"
	if got := fmt.Sprint(must(record.LayoutOf[everything]()).Schema()); got != want {
		t.Errorf("got %s", got)
	}
}

func TestItemsSurviveABatch(t *testing.T) {
	layout := must(record.LayoutOf[everything]())
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Custom(drawEverything), 0, 5).Draw(t, "items")
		got, errs := make([]everything, len(want)), make([]error, len(want))
		must(layout.Scanner(layout.Schema())).ScanAll(batchOf(t, layout, want), 0, got, errs)
		if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{})); diff != "" || errors.Join(errs...) != nil {
			t.Fatal(diff, errs)
		}
	})
}

// Sharing columns must give what spelling every value anew would.
func TestDerivationEqualsAppending(t *testing.T) {
	layout := must(record.LayoutOf[everything]())
	scanner := must(layout.Scanner(layout.Schema()))
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.Custom(drawEverything), 0, 8).Draw(t, "items")
		input := batchOf(t, layout, items)
		input[6] = input[7] // memo may now be empty text, which must come back as NULL
		derived := record.Derive(input, scanner, layout)
		var want []everything
		var kept []int32
		for start := 0; start < len(items); start += 3 {
			n := min(3, len(items)-start)
			scanned, results, errs := make([]everything, n), make([]everything, n), make([]error, n)
			scanner.ScanAll(input, start, scanned, errs)
			for i := range scanned {
				switch results[i] = scanned[i]; rapid.IntRange(0, 9).Draw(t, "outcome") {
				case 0:
					results[i], errs[i] = everything{}, errors.New("dropped")
				case 1:
					results[i].Day.Day = 32
				case 2:
					results[i] = drawEverything(t)
				}
			}
			derived.Add(scanned, results, errs)
			for i, err := range errs {
				if err == nil {
					want, kept = append(want, results[i]), append(kept, int32(start+i))
				}
			}
		}
		if diff := cmp.Diff(tableOf(batchOf(t, layout, want)), tableOf(derived.Batch(kept))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestScanBlamesTheFirstBadValueOfEachRecord(t *testing.T) {
	type item struct {
		N    int8
		Day  record.Date
		Note string `millrace:",optional"`
	}
	schema := record.Schema{{Name: "DAY", Kind: record.KindText}, {Name: "n", Kind: record.KindText}}
	batch := record.NewBatch(schema, 0)
	for _, row := range []string{`{"n":" 5 ","DAY":null}`, `{"n":"128","DAY":"x"}`, `{"n":null,"DAY":null}`, `{"n":"1","DAY":"x"}`} {
		batch.AppendRow(must(record.ParseRowJSON(schema, []byte(row))), 0)
	}
	scanner := must(must(record.LayoutOf[item]()).Scanner(schema))
	items, errs := make([]item, 4), make([]error, 4)
	scanner.ScanAll(batch, 0, items, errs)
	for row, want := range []string{"<nil>", `"n": value "128": out of the range of int8`, "a value is required", `"DAY": value "x"`} {
		if alone := scanner.Scan(batch, row, new(item)); !strings.Contains(fmt.Sprint(errs[row]), want) || fmt.Sprint(alone) != fmt.Sprint(errs[row]) {
			t.Errorf("row %d: got %v and %v, want %q", row, errs[row], alone, want)
		}
	}
	if items[0] != (item{N: 5}) {
		t.Errorf("got %v", items[0])
	}
}

func TestFailedAppendLeavesTheBatchAsItWas(t *testing.T) {
	layout := must(record.LayoutOf[everything]())
	batch := batchOf(t, layout, []everything{{Text: "a"}})
	before := tableOf(batch)
	if err := layout.Append(batch, &everything{Day: record.Date{Day: 40}}); err == nil || !cmp.Equal(before, tableOf(batch)) {
		t.Errorf("got %v, %s", err, cmp.Diff(before, tableOf(batch)))
	}
}

func refusal[T any]() error {
	_, err := record.LayoutOf[T]()
	return err
}

func TestLayoutRefusals(t *testing.T) {
	type twice struct {
		ID int
		N  int `millrace:"id"`
	}
	type misplaced struct {
		N int `millrace:",date"`
	}
	for want, err := range map[string]error{
		"is a pointer": refusal[*Numbers](), "no fields": refusal[struct{}](),
		`two fields are the column "id"`: refusal[twice](), `cannot have the option "date"`: refusal[misplaced](),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
