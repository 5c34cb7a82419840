package expression

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
)

// order is what can be done with terms of one kind by comparing their values.
type order interface {
	compare(op string, left, right term) eval[bool]
	member(value term, list []term) eval[bool]
	// extreme is the least of the terms for sign -1, and the greatest for 1.
	extreme(terms []term, sign int) evaluator
}

// ordering compares two values, giving -1, 0 or 1.
type ordering[T any] func(a, b T) int

// ordered unifies terms in place, and returns their order.
func (c *compiler) ordered(terms []term, user string) (order, error) {
	if err := c.unify(terms, user); err != nil {
		return nil, err
	}
	switch terms[0].eval.(type) {
	case eval[decimal.Decimal]:
		return ordering[decimal.Decimal](decimal.Decimal.Cmp), nil
	case eval[fraction]:
		return ordering[fraction](fraction.cmp), nil
	case eval[time.Time]:
		return ordering[time.Time](time.Time.Compare), nil
	case eval[bool]:
		return ordering[bool](func(a, b bool) int { return rank(a) - rank(b) }), nil
	}
	for i, t := range terms {
		if t.kind == record.KindText {
			terms[i].eval = orEmpty(t.text())
		}
	}
	return ordering[string](strings.Compare), nil
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (c *compiler) comparison(op string, left, right term) (term, error) {
	equality := op == "==" || op == "!="
	if left.form == formNil {
		left, right = right, left
	}
	switch {
	case right.form == formNil && !equality:
		return left, errors.New("nil can only be compared with == and !=")
	case right.form == formNil:
		present := left.eval.present()
		if left.spelled != nil {
			present = left.spelled.present()
		}
		wanted := op == "!="
		return termOf(record.KindBool, pure(present, func(is bool) bool { return is == wanted })), nil
	case left.form == formVariable && right.form == formVariable && !equality:
		return left, errAmbiguous
	}
	both := []term{left, right}
	o, err := c.ordered(both, op)
	if err != nil {
		return left, err
	}
	return termOf(record.KindBool, o.compare(op, both[0], both[1])), nil
}

func (o ordering[T]) compare(op string, left, right term) eval[bool] {
	a, b := left.eval.(eval[T]), right.eval.(eval[T])
	unequal := op == "!="
	equality := unequal || op == "=="
	// The answer if left is less, equal or greater.
	answers := [3]bool{unequal || op[0] == '<', !unequal && strings.HasSuffix(op, "="), unequal || op[0] == '>'}
	return func(f *frame) (bool, bool) {
		x, okX := a(f)
		y, okY := b(f)
		if okX && okY {
			return answers[o(x, y)+1], true
		}
		return (okX != okY) == unequal, equality
	}
}

func (c *compiler) membership(value term, list ast.Node) (term, error) {
	array, ok := list.(*ast.ArrayNode)
	if !ok {
		return value, errors.New(`in needs a list, as in ["EUR", "USD"]; for part of a text write contains, and for a range 1 <= x <= 5`)
	}
	items, err := c.compileAll(array.Nodes...)
	if err != nil {
		return value, err
	}
	terms := append(items, value) //nolint:gocritic // items is not used again
	o, err := c.ordered(terms, "in")
	if err != nil {
		return value, err
	}
	last := len(terms) - 1
	return derived(termOf(record.KindBool, o.member(terms[last], terms[:last])), terms...), nil
}

func (o ordering[T]) member(value term, list []term) eval[bool] {
	var sorted []T
	var others []eval[T]
	for _, item := range list {
		e := item.eval.(eval[T])
		if item.fixed {
			if v, ok := e(&frame{}); ok {
				sorted = append(sorted, v)
				continue
			}
		}
		others = append(others, e)
	}
	slices.SortFunc(sorted, o)
	a := value.eval.(eval[T])
	return func(f *frame) (bool, bool) {
		x, okX := a(f)
		if okX {
			if _, found := slices.BinarySearchFunc(sorted, x, o); found {
				return true, true
			}
		}
		for _, other := range others {
			if y, okY := other(f); okX == okY && (!okX || o(x, y) == 0) {
				return true, true
			}
		}
		return false, true
	}
}

func (o ordering[T]) extreme(terms []term, sign int) evaluator {
	best := terms[0].eval.(eval[T])
	for _, t := range terms[1:] {
		best = apply2(best, t.eval.(eval[T]), func(_ *frame, x, y T) (T, bool) {
			if o(y, x) == sign {
				return y, true
			}
			return x, true
		})
	}
	return best
}
