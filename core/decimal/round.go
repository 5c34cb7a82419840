package decimal

import (
	"errors"
	"math/big"
)

// Mode says which way a number goes when digits are dropped.
type Mode uint8

// The rounding modes, named as in Java's RoundingMode.
const (
	HalfUp   Mode = iota // a half goes away from zero
	HalfEven             // a half goes to the even neighbour
	HalfDown             // a half goes toward zero
	Up                   // away from zero
	Down                 // toward zero
	Ceiling              // toward positive infinity
	Floor                // toward negative infinity
)

// ErrDivisionByZero is returned by [Decimal.Div].
var ErrDivisionByZero = errors.New("division by zero")

// Round returns d with exactly that many places, a half going away from zero.
func (d Decimal) Round(places int) Decimal { return d.RoundMode(places, HalfUp) }

// RoundMode returns d with exactly that many places. Negative places round to
// tens, hundreds and so on.
func (d Decimal) RoundMode(places int, mode Mode) Decimal {
	dropped := d.places - places
	switch {
	case dropped <= 0:
		return d.pad(places)
	case d.wide == nil && dropped < len(powers) && places >= 0:
		return Decimal{small: divide(d.small, powers[dropped], mode), places: places}
	case d.wide == nil && dropped < len(powers):
		return New(divide(d.small, powers[dropped], mode), places)
	}
	return divideBig(d.big(), bigPower(dropped), places, mode)
}

// Div returns d / e, rounded once to that many places.
func (d Decimal) Div(e Decimal, places int, mode Mode) (Decimal, error) {
	if e.IsZero() {
		return Decimal{}, ErrDivisionByZero
	}
	if want := e.places + places; want >= d.places {
		d = d.pad(want)
	} else {
		e = e.pad(d.places - places)
	}
	if d.wide == nil && e.wide == nil {
		return New(divide(d.small, e.small, mode), places), nil
	}
	return divideBig(d.big(), e.big(), places, mode), nil
}

// Trim drops trailing zeros after the point, but keeps at least keep places.
func (d Decimal) Trim(keep int) Decimal {
	for d.places > max(keep, 0) {
		shorter := d.RoundMode(d.places-1, Down)
		if !shorter.Equal(d) {
			break
		}
		d = shorter
	}
	return d
}

func divide(a, b int64, mode Mode) int64 {
	sign := (a^b)>>63 | 1
	n, by := magnitude(a), magnitude(b)
	if mode == HalfUp { // the usual mode needs no branch on the remainder
		return sign * int64((n+by/2)/by)
	}
	quotient, remainder := n/by, n%by
	if remainder != 0 && mode.away(compare(2*remainder, by), quotient&1 != 0, sign < 0) {
		quotient++
	}
	return sign * int64(quotient)
}

func divideBig(a, b *big.Int, places int, mode Mode) Decimal {
	quotient, remainder := new(big.Int).QuoRem(a, b, new(big.Int))
	sign := a.Sign() * b.Sign()
	if remainder.Sign() != 0 && mode.away(remainder.Lsh(remainder, 1).CmpAbs(b), quotient.Bit(0) != 0, sign < 0) {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	if places < 0 {
		return fromBig(quotient.Mul(quotient, bigPower(-places)), 0)
	}
	return fromBig(quotient, places)
}

// away reports whether an inexact quotient moves away from zero; half compares
// the dropped part with one half.
func (m Mode) away(half int, odd, negative bool) bool {
	switch m {
	case HalfUp:
		return half >= 0
	case HalfEven:
		return half > 0 || half == 0 && odd
	case HalfDown:
		return half > 0
	case Up:
		return true
	case Ceiling:
		return !negative
	case Floor:
		return negative
	default:
		return false
	}
}
