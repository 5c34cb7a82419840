package expression

import (
	"errors"

	"github.com/millrace/millrace/core/decimal"
)

// fraction is a quotient that has not been divided out yet, so that however it
// is computed with, it is rounded only once. Its denominator is positive.
type fraction struct{ over, under decimal.Decimal }

var errEndless = errors.New("the quotient has no exact decimal form; say how to round it, as in round(a / b, 2)")

func (a fraction) add(b fraction) fraction {
	return fraction{a.over.Mul(b.under).Add(b.over.Mul(a.under)), a.under.Mul(b.under)}
}

func (a fraction) sub(b fraction) fraction { return a.add(fraction{b.over.Neg(), b.under}) }

func (a fraction) mul(b fraction) fraction { return fraction{a.over.Mul(b.over), a.under.Mul(b.under)} }

// div leaves a denominator of zero for the caller to find.
func (a fraction) div(b fraction) fraction {
	if b.over.Sign() < 0 {
		b = fraction{b.over.Neg(), b.under.Neg()}
	}
	return a.mul(fraction{b.under, b.over})
}

func (a fraction) abs() fraction { return fraction{a.over.Abs(), a.under} }

func (a fraction) cmp(b fraction) int { return a.over.Mul(b.under).Cmp(b.over.Mul(a.under)) }

func (a fraction) round(places int, mode decimal.Mode) decimal.Decimal {
	d, _ := a.over.Div(a.under, places, mode) // the denominator is not zero
	return d
}

// exact returns the quotient if it ends within maxPlaces further places. It
// has the places of the dividend less those of the divisor, or as many as it needs.
func (a fraction) exact() (decimal.Decimal, error) {
	least := max(a.over.Places()-a.under.Places(), 0)
	for _, further := range [...]int{0, 4, 12, maxPlaces} {
		if d := a.round(least+further, decimal.Down); d.Mul(a.under).Equal(a.over) {
			return d.Trim(least), nil
		}
	}
	return decimal.Decimal{}, errEndless
}
