package decimal_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"
	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/decimal"
)

// number is one value in our form and in the oracle's.
type number struct {
	ours   decimal.Decimal
	theirs *apd.Decimal
}

func (n number) GoString() string { return n.theirs.Text('f') }

// numbers favours the coefficients at which the representation changes.
func numbers() *rapid.Generator[number] {
	return rapid.Custom(func(t *rapid.T) number {
		coefficient := big.NewInt(rapid.OneOf(rapid.Int64(), rapid.Int64Range(-1000, 1000), rapid.SampledFrom([]int64{
			math.MaxInt64, math.MinInt64, math.MaxInt64 / 2, math.MaxInt64 / 10, 3037000500, math.MaxUint32, 1e8, 1e18, 5e17, -5e18,
		})).Draw(t, "base"))
		coefficient.Mul(coefficient, big.NewInt(rapid.SampledFrom([]int64{1, 1, 1, -1, 5, 10, 1e18}).Draw(t, "factor")))
		coefficient.Add(coefficient, big.NewInt(rapid.Int64Range(-2, 2).Draw(t, "offset")))
		theirs := apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(coefficient), -rapid.Int32Range(0, 22).Draw(t, "places"))
		return number{decimal.MustParse(theirs.Text('f')), theirs}
	})
}

// spelled is the oracle's spelling, less the sign that it gives to zero.
func spelled(d *apd.Decimal) string {
	if d.IsZero() {
		return apd.New(0, min(d.Exponent, 0)).Text('f')
	}
	return d.Text('f')
}

func oracle() *apd.Context { return apd.BaseContext.WithPrecision(400) }

func TestExactOperations(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 30 {
			a, b := numbers().Draw(t, "a"), numbers().Draw(t, "b")
			expect := func(name string, got decimal.Decimal, operation func(d, x, y *apd.Decimal) (apd.Condition, error)) {
				var want apd.Decimal
				if _, err := operation(&want, a.theirs, b.theirs); err != nil || got.String() != spelled(&want) || got.Sign() != want.Sign() || got.IsZero() != want.IsZero() {
					t.Fatalf("%s of %v and %v: got %v, want %s (%v)", name, a.ours, b.ours, got, spelled(&want), err)
				}
			}
			expect("Add", a.ours.Add(b.ours), oracle().Add)
			expect("Sub", a.ours.Sub(b.ours), oracle().Sub)
			expect("Mul", a.ours.Mul(b.ours), oracle().Mul)
			expect("Neg", a.ours.Neg(), func(d, x, _ *apd.Decimal) (apd.Condition, error) { return oracle().Neg(d, x) })
			expect("Abs", a.ours.Abs(), func(d, x, _ *apd.Decimal) (apd.Condition, error) { return oracle().Abs(d, x) })
			if got, want := a.ours.Cmp(b.ours), a.theirs.Cmp(b.theirs); got != want || !a.ours.Equal(a.ours.Round(25)) {
				t.Fatalf("Cmp of %v and %v: got %d, want %d", a.ours, b.ours, got, want)
			}
			got, ok := a.ours.Int64()
			if want, err := a.theirs.Int64(); ok != (err == nil) || ok && got != want {
				t.Fatalf("Int64 of %v: got %d, %t", a.ours, got, ok)
			}
		}
	})
}

// quantized is the oracle's rounding. apd makes zero of a number that lies
// wholly below the last place, whatever the mode, so an even number of units
// is added first and taken away again.
func quantized(t *rapid.T, d *apd.Decimal, places int, mode apd.Rounder) string {
	context, shift := oracle(), apd.New(int64(2*d.Sign()), int32(-places))
	context.Precision, context.Rounding = 1000, mode
	steps, result := apd.MakeErrDecimal(context), new(apd.Decimal)
	steps.Sub(result, steps.Quantize(result, steps.Add(result, d, shift), int32(-places)), shift)
	if err := steps.Err(); err != nil {
		t.Fatal(err)
	}
	return spelled(result)
}

func TestRoundingAndDivision(t *testing.T) {
	modes := map[decimal.Mode]apd.Rounder{
		decimal.HalfUp: apd.RoundHalfUp, decimal.HalfEven: apd.RoundHalfEven, decimal.HalfDown: apd.RoundHalfDown,
		decimal.Up: apd.RoundUp, decimal.Down: apd.RoundDown, decimal.Ceiling: apd.RoundCeiling, decimal.Floor: apd.RoundFloor,
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			a, b, places := numbers().Draw(t, "a"), numbers().Draw(t, "b"), rapid.IntRange(-20, 24).Draw(t, "places")
			var quotient apd.Decimal
			_, byZero := oracle().Quo(&quotient, a.theirs, b.theirs)
			for mode, rounder := range modes {
				for _, places := range []int{places, a.ours.Places() - 1} {
					if got, want := a.ours.RoundMode(places, mode).String(), quantized(t, a.theirs, places, rounder); got != want {
						t.Fatalf("%v to %d places, %s: got %s, want %s", a.ours, places, rounder, got, want)
					}
				}
				got, err := a.ours.Div(b.ours, places, mode)
				if errors.Is(err, decimal.ErrDivisionByZero) != (byZero != nil) || err == nil && got.String() != quantized(t, &quotient, places, rounder) {
					t.Fatalf("%v / %v to %d places, %s: got %v, %v", a.ours, b.ours, places, rounder, got, err)
				}
			}
		}
	})
}

func TestTrim(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, keep := numbers().Draw(t, "d").ours, rapid.IntRange(0, 25).Draw(t, "keep")
		got := d.Trim(keep)
		if !got.Equal(d) || got.Places() < min(keep, d.Places()) || got.Places() > keep && strings.HasSuffix(got.String(), "0") {
			t.Fatalf("%v, keeping %d: got %v", d, keep, got)
		}
	})
}

func TestNew(t *testing.T) {
	got := fmt.Sprint(decimal.New(15, 3), decimal.New(-15, -2), decimal.New(math.MinInt64, 1).Neg(), decimal.Decimal{})
	if want := "0.015 -1500 922337203685477580.8 0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSmallNumbersDoNotAllocate(t *testing.T) {
	buffer := make([]byte, 0, 32)
	if n := testing.AllocsPerRun(10, func() {
		d, _ := decimal.MustParse("-1234.56").Mul(decimal.New(15, 3)).Add(decimal.New(1, 0)).Div(decimal.New(7, 0), 4, decimal.HalfEven)
		buffer = d.Round(2).Append(buffer[:0])
	}); n != 0 || string(buffer) != "-2.50" {
		t.Errorf("%v allocations for %s", n, buffer)
	}
}

func FuzzParse(f *testing.F) {
	for seed := range strings.SplitSeq("|.|-|+.|-0.00|+1|.5|5.|1.2.3|12..|1 2|12/4|12:4|1,50|--1|1e|e5|1e+3|1.5E-3|NaN|0x10|1_000|١٢|12345678|.1234567|1234567.|"+
		"999999999999999999|-9223372036854775808|1e999|1e1000|1e-999|1e-1000|0e1000|1e99999999999999999999", "|") {
		f.Add(seed)
	}
	grammar := regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := decimal.Parse(text)
		if grammar.MatchString(text) == errors.Is(err, decimal.ErrSyntax) {
			t.Fatalf("%q: %v", text, err)
		}
		if err != nil {
			return
		}
		if want, _, err := apd.NewFromString(text); err != nil || got.String() != spelled(want) {
			t.Fatalf("%q: got %v, want %v (%v)", text, got, want, err)
		}
		var again decimal.Decimal
		if spelling, _ := got.MarshalText(); again.UnmarshalText(spelling) != nil || again.String() != got.String() {
			t.Fatalf("%q is accepted, but its own spelling is not", text)
		}
	})
}

func ExampleDecimal_Round() {
	fee := decimal.MustParse("1234.30").Mul(decimal.New(15, 3))
	fmt.Println(fee, fee.Round(2), fee.RoundMode(2, decimal.Up))
	// Output: 18.51450 18.51 18.52
}

func TestJSONNumbersKeepTheirDigits(t *testing.T) {
	var got []*decimal.Decimal
	err := json.Unmarshal([]byte(`[12345678901234567890.10, "1.50", null]`), &got)
	if text := fmt.Sprint(got); err != nil || text != "[12345678901234567890.10 1.50 <nil>]" {
		t.Errorf("got %s, %v", text, err)
	}
	if err := json.Unmarshal([]byte(`[null]`), new([]decimal.Decimal)); err == nil {
		t.Error("null was taken for a number")
	}
}
