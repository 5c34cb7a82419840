// Package decimal is exact decimal arithmetic for money.
//
// A number keeps its decimal places (1.50 prints as 1.50), and nothing is
// rounded unless a call says how. Numbers of up to 18 digits never allocate;
// larger ones continue in math/big.
package decimal

import (
	"math"
	"math/big"
	"math/bits"
)

// Decimal is coefficient × 10^-places. It is immutable, and its zero value is
// 0. Compare with [Decimal.Cmp] or [Decimal.Equal], never with ==.
type Decimal struct {
	small  int64    // the coefficient when wide is nil; never math.MinInt64
	wide   *big.Int // the coefficient when it does not fit small
	places int
}

var powers = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// New returns coefficient × 10^-places: New(15, 3) is 0.015.
func New(coefficient int64, places int) Decimal {
	switch {
	case places < 0:
		return fromBig(new(big.Int).Mul(big.NewInt(coefficient), bigPower(-places)), 0)
	case coefficient == math.MinInt64:
		return Decimal{wide: big.NewInt(coefficient), places: places}
	}
	return Decimal{small: coefficient, places: places}
}

func fromBig(coefficient *big.Int, places int) Decimal {
	if coefficient.IsInt64() {
		return New(coefficient.Int64(), places)
	}
	return Decimal{wide: coefficient, places: places}
}

func bigPower(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// big returns the coefficient, which the caller must not change.
func (d Decimal) big() *big.Int {
	if d.wide != nil {
		return d.wide
	}
	return big.NewInt(d.small)
}

// Places returns the number of digits after the point.
func (d Decimal) Places() int { return d.places }

// Coefficient returns d's digits as an integer, if they fit one.
func (d Decimal) Coefficient() (int64, bool) {
	if d.wide != nil {
		return d.wide.Int64(), d.wide.IsInt64()
	}
	return d.small, true
}

// Int64 returns d if it is a whole number that fits.
func (d Decimal) Int64() (int64, bool) {
	whole := d.RoundMode(0, Down)
	n, fits := whole.Coefficient()
	return n, fits && whole.Equal(d)
}

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int {
	if d.wide != nil {
		return d.wide.Sign()
	}
	return compare(d.small, 0)
}

// IsZero reports whether d is 0, with any number of places.
func (d Decimal) IsZero() bool { return d.wide == nil && d.small == 0 }

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	if d.wide != nil {
		return fromBig(new(big.Int).Neg(d.wide), d.places)
	}
	return Decimal{small: -d.small, places: d.places}
}

// Abs returns d without its sign.
func (d Decimal) Abs() Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than e.
func (d Decimal) Cmp(e Decimal) int {
	if d.places != e.places && !e.IsZero() {
		d, e = align(d, e)
	}
	if d.wide == nil && e.wide == nil {
		return compare(d.small, e.small)
	}
	return d.big().Cmp(e.big())
}

// Equal reports whether d and e are the same number: 1.5 equals 1.50.
func (d Decimal) Equal(e Decimal) bool { return d.Cmp(e) == 0 }

// Add returns d + e, with the places of whichever has more.
func (d Decimal) Add(e Decimal) Decimal {
	d, e = align(d, e)
	if d.wide == nil && e.wide == nil {
		if sum := d.small + e.small; (sum > d.small) == (e.small > 0) {
			return New(sum, d.places)
		}
	}
	return fromBig(new(big.Int).Add(d.big(), e.big()), d.places)
}

// Sub returns d - e, with the places of whichever has more.
func (d Decimal) Sub(e Decimal) Decimal { return d.Add(e.Neg()) }

// Mul returns d × e, with the places of both together.
func (d Decimal) Mul(e Decimal) Decimal {
	if d.wide == nil && e.wide == nil {
		if product, ok := multiply(d.small, e.small); ok {
			return Decimal{small: product, places: d.places + e.places}
		}
	}
	return fromBig(new(big.Int).Mul(d.big(), e.big()), d.places+e.places)
}

func multiply(a, b int64) (int64, bool) {
	hi, lo := bits.Mul64(magnitude(a), magnitude(b))
	return a * b, hi == 0 && lo <= math.MaxInt64
}

func magnitude(n int64) uint64 {
	sign := n >> 63
	return uint64((n ^ sign) - sign)
}

// compare is cmp.Compare without branches, which amounts would mispredict.
func compare[N int64 | uint64](a, b N) int {
	var less, greater int
	if a < b {
		less = 1
	}
	if a > b {
		greater = 1
	}
	return greater - less
}

func align(d, e Decimal) (Decimal, Decimal) {
	switch {
	case d.places < e.places:
		d = d.pad(e.places)
	case e.places < d.places:
		e = e.pad(d.places)
	}
	return d, e
}

// pad appends zeros up to places.
func (d Decimal) pad(places int) Decimal {
	zeros := places - d.places
	if d.wide == nil && zeros < len(powers) {
		if padded, ok := multiply(d.small, powers[zeros]); ok {
			return Decimal{small: padded, places: places}
		}
	}
	return fromBig(new(big.Int).Mul(d.big(), bigPower(zeros)), places)
}
