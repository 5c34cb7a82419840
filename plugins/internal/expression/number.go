package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/suggest"
)

var (
	errOverflow   = errors.New("a whole number beyond 64 bits; put one operand in decimal()")
	errLongNumber = fmt.Errorf("a number of more than %d digits; round a part of the expression", maxDigits)
)

// holds reports whether d is within the range of an int, or else of a decimal,
// and fails the record if not.
func (f *frame) holds(d decimal.Decimal, isInt bool) bool {
	_, small := d.Coefficient()
	switch {
	case small && d.Places() <= maxDigits:
		return true
	case isInt:
		return f.fail(errOverflow)
	default:
		return d.Places() <= maxDigits && len(d.String()) <= maxDigits || f.fail(errLongNumber)
	}
}

func (c *compiler) arithmetic(op string, left, right term) (term, error) {
	intIfBoth := func(t term) bool { return t.kind == record.KindInt || t.form == formNil }
	isInt, kind := intIfBoth(left) && intIfBoth(right), record.KindDecimal
	if isInt {
		kind = record.KindInt
	}
	left, right, err := c.bothAs(left, right, record.KindDecimal, op)
	if err != nil {
		return left, err
	}
	var t term
	switch {
	case op == "%":
		t = termOf(kind, apply2(left.number(), right.number(), remainder))
	case op == "**" || op == "^":
		t = power(left, c.whole(right, "an exponent", 0, maxDigits))
	case op == "/" || left.isFraction() || right.isFraction():
		t = termOf(record.KindDecimal, fractionArithmetic(op[0], left.fraction(), right.fraction()))
	default:
		t = termOf(kind, decimalArithmetic(op[0], left.number(), right.number(), isInt))
	}
	return derived(t, left, right), nil
}

//go:noinline
func decimalArithmetic(op byte, a, b eval[decimal.Decimal], isInt bool) eval[decimal.Decimal] {
	return func(f *frame) (decimal.Decimal, bool) {
		x, okX := a(f)
		y, okY := b(f)
		switch {
		case !okX || !okY:
			return x, false
		case op == '*':
			x = x.Mul(y)
		case op == '+':
			x = x.Add(y)
		default:
			x = x.Sub(y)
		}
		return x, f.holds(x, isInt)
	}
}

func fractionArithmetic(op byte, a, b eval[fraction]) eval[fraction] {
	operate := map[byte]func(a, b fraction) fraction{'+': fraction.add, '-': fraction.sub, '*': fraction.mul, '/': fraction.div}[op]
	return apply2(a, b, func(f *frame, x, y fraction) (fraction, bool) {
		if x = operate(x, y); x.under.IsZero() {
			return x, f.fail(decimal.ErrDivisionByZero)
		}
		return x, f.holds(x.over, false) && f.holds(x.under, false)
	})
}

func remainder(f *frame, x, y decimal.Decimal) (decimal.Decimal, bool) {
	quotient, err := x.Div(y, 0, decimal.Down)
	return x.Sub(quotient.Mul(y)), f.fail(err)
}

func power(base term, exponent eval[int]) term {
	if base.isFraction() {
		return termOf(record.KindDecimal, apply2(base.fraction(), exponent, func(f *frame, x fraction, n int) (fraction, bool) {
			over, okOver := raise(f, x.over, n)
			under, okUnder := raise(f, x.under, n)
			return fraction{over, under}, okOver && okUnder
		}))
	}
	return termOf(record.KindDecimal, apply2(base.number(), exponent, raise))
}

func raise(f *frame, x decimal.Decimal, n int) (decimal.Decimal, bool) {
	if n == 0 {
		return decimal.New(1, 0), true
	}
	result, ok := raise(f, x, n/2)
	if !ok {
		return result, false
	}
	if result = result.Mul(result); n%2 == 1 {
		result = result.Mul(x)
	}
	return result, f.holds(result, false)
}

func (c *compiler) numberFunctions() []function {
	rounding := func(name string, mode decimal.Mode) function {
		return define(name+"(number, places?)", func(args []term) (term, error) { return c.rounded(args, mode), nil })
	}
	extreme := func(name string, sign int) function {
		return define(name+"(value, value, value...)", func(args []term) (term, error) {
			if !slices.ContainsFunc(args, func(t term) bool { return t.form != formVariable }) {
				return term{}, errAmbiguous
			}
			o, err := c.ordered(args, name)
			if err != nil {
				return term{}, err
			}
			return term{kind: args[0].kind, eval: o.extreme(args, sign)}, nil
		})
	}
	return []function{
		define("round(number, places?, mode?)", c.round),
		rounding("floor", decimal.Floor), rounding("ceil", decimal.Ceiling), rounding("trunc", decimal.Down),
		extreme("min", -1), extreme("max", 1),
		define("abs(number)", func(args []term) (term, error) {
			if args[0].isFraction() {
				return termOf(record.KindDecimal, pure(args[0].fraction(), fraction.abs)), nil
			}
			return sameKind(args[0], pure(args[0].number(), decimal.Decimal.Abs)), nil
		}),
	}
}

// sameKind is a result that is an int if from is, and a decimal otherwise.
func sameKind(from term, result eval[decimal.Decimal]) term {
	if from.kind != record.KindInt {
		return termOf(record.KindDecimal, result)
	}
	return termOf(record.KindInt, apply(result, func(f *frame, d decimal.Decimal) (decimal.Decimal, bool) { return d, f.holds(d, true) }))
}

func (c *compiler) round(args []term) (term, error) {
	if len(args) < 3 {
		return c.rounded(args, decimal.HalfUp), nil
	}
	// In the order of decimal.Mode.
	modes := []string{"half-up", "half-even", "half-down", "up", "down", "ceiling", "floor"}
	name, _ := args[2].constantText()
	mode := slices.IndexFunc(modes, func(m string) bool { return record.Fold(m) == record.Fold(name) })
	if mode < 0 {
		shown := c.show(args[2].node)
		return term{}, fmt.Errorf("unknown rounding mode %s; %s", shown, suggest.Hint(strings.Trim(shown, `"`), modes))
	}
	return c.rounded(args, decimal.Mode(mode)), nil
}

func (c *compiler) rounded(args []term, mode decimal.Mode) term {
	places := constant(0)
	if len(args) > 1 {
		places = c.whole(args[1], "the places", -maxPlaces, maxPlaces)
	}
	if args[0].isFraction() {
		return termOf(record.KindDecimal, apply2(args[0].fraction(), places,
			func(_ *frame, x fraction, n int) (decimal.Decimal, bool) { return x.round(n, mode), true }))
	}
	value := args[0].number()
	return termOf(record.KindDecimal, func(f *frame) (decimal.Decimal, bool) {
		n, okN := places(f)
		x, okX := value(f)
		return x.RoundMode(n, mode), okX && okN
	})
}
