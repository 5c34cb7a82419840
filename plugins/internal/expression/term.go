package expression

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
)

// term is a compiled part of an expression.
type term struct {
	kind record.Kind
	eval evaluator
	form form
	// spelled is a column's own text, and nil for any other term.
	spelled eval[string]
	// fixed means that the value is the same for all records.
	fixed bool
	node  ast.Node
}

// form says which kinds a term may take on from its context.
type form uint8

const (
	formTyped    form = iota
	formString        // a string literal: text, or a date or time
	formVariable      // a ${variable}: text, or what it is needed as
	formNil           // nil: any kind
)

func termOf[T any](kind record.Kind, e eval[T]) term { return term{kind: kind, eval: e} }

func isNumber(k record.Kind) bool {
	return k == record.KindInt || k == record.KindDecimal || k == record.KindFloat
}

func isTime(k record.Kind) bool {
	return k == record.KindDate || k == record.KindDateTime || k == record.KindTimestamp
}

func (t term) text() eval[string]    { return t.eval.(eval[string]) }
func (t term) truth() eval[bool]     { return t.eval.(eval[bool]) }
func (t term) time() eval[time.Time] { return t.eval.(eval[time.Time]) }

// number is the value as a decimal, which fails for a quotient that has no end.
func (t term) number() eval[decimal.Decimal] {
	if t.isFraction() {
		return checked(t.fraction(), fraction.exact)
	}
	return t.eval.(eval[decimal.Decimal])
}

func (t term) isFraction() bool {
	_, ok := t.eval.(eval[fraction])
	return ok
}

func (t term) fraction() eval[fraction] {
	if e, ok := t.eval.(eval[fraction]); ok {
		return e
	}
	return pure(t.number(), func(d decimal.Decimal) fraction { return fraction{d, decimal.New(1, 0)} })
}

// constantText returns the value of a text that is the same for all records.
func (t term) constantText() (string, bool) {
	if !t.fixed {
		return "", false
	}
	return t.text()(&frame{})
}

// read returns the term whose value of that kind is spelled by text.
func read(kind record.Kind, text eval[string]) term {
	switch kind {
	case record.KindInt:
		return termOf(kind, checked(text, func(s string) (decimal.Decimal, error) {
			n, err := record.ParseInt(s)
			return decimal.New(n, 0), err
		}))
	case record.KindDecimal, record.KindFloat:
		return termOf(kind, checked(text, decimal.Parse))
	case record.KindBool:
		return termOf(kind, checked(text, record.ParseBool))
	case record.KindDate:
		return termOf(kind, checked(text, func(s string) (time.Time, error) {
			d, err := record.ParseDate(s)
			return d.Time(), err
		}))
	case record.KindDateTime:
		return termOf(kind, checked(text, record.ParseDateTime))
	case record.KindTimestamp:
		return termOf(kind, checked(text, record.ParseTimestamp))
	default:
		return termOf(kind, text)
	}
}

// spelling is the value in its kind's canonical spelling.
func (t term) spelling() eval[string] {
	switch {
	case t.spelled != nil:
		return t.spelled
	case isNumber(t.kind):
		return apply(t.number(), func(f *frame, d decimal.Decimal) (string, bool) {
			b := d.Append(f.buffer(32))
			if len(b) > decimal.MaxDigits {
				return "", f.fail(errLongResult)
			}
			return f.text(b)
		})
	case t.kind == record.KindBool:
		return pure(t.truth(), strconv.FormatBool)
	case t.kind == record.KindDate:
		return apply(t.time(), func(f *frame, v time.Time) (string, bool) { return f.text(record.DateOf(v).Append(f.buffer(10))) })
	case t.kind == record.KindDateTime:
		return formatted(t.time(), record.DateTimeLayout)
	case t.kind == record.KindTimestamp:
		return formatted(t.time(), time.RFC3339Nano)
	default:
		return t.text()
	}
}

var errLongResult = fmt.Errorf("the result has more than %d digits; round it", decimal.MaxDigits)

// adapt gives a literal or variable the kind that its context needs, if it can
// have it. It returns any other term as it is.
func (c *compiler) adapt(t term, kind record.Kind) (term, error) {
	if t.form == formTyped || t.form == formString && !isTime(kind) || kind == record.KindText {
		return t, nil
	}
	adapted := read(kind, checked(t.text(), kind.Normalize))
	adapted.fixed, adapted.node = true, t.node
	var err error
	if adapted.eval, err = adapted.eval.fold(); err != nil {
		return t, fmt.Errorf("%s is %w", c.show(t.node), err)
	}
	return adapted, nil
}

// as returns t as a value of that kind, or says why user cannot have it. All
// numbers pass for one another.
func (c *compiler) as(t term, kind record.Kind, user string) (term, error) {
	t, err := c.adapt(t, kind)
	if err != nil || t.kind == kind || isNumber(t.kind) && isNumber(kind) {
		return t, err
	}
	return t, fmt.Errorf("%s needs %s, but %s is %s%s", user, noun(kind), c.show(t.node), noun(t.kind), c.wayOut(t, kind))
}

// unify brings terms to one kind and one representation, in place.
func (c *compiler) unify(terms []term, user string) error {
	lead, fractions := terms[0], false
	for _, t := range terms {
		// Text yields to any other kind, so that the message is about converting the text.
		if lead.kind == record.KindText && t.kind != record.KindText {
			lead = t
		}
		fractions = fractions || t.isFraction()
	}
	kind := lead.kind
	for _, t := range terms {
		if isNumber(kind) && t.kind != record.KindInt && t.form != formNil {
			kind = record.KindDecimal
		}
	}
	for i := range terms {
		t, err := c.as(terms[i], kind, user)
		if err != nil {
			return err
		}
		t.kind = kind
		terms[i] = t
	}
	for i := 0; fractions && i < len(terms); i++ {
		terms[i].eval = terms[i].fraction()
	}
	return nil
}

func noun(kind record.Kind) string {
	switch {
	case isNumber(kind):
		return "a number"
	case isTime(kind):
		return "a " + string(kind)
	case kind == record.KindBool:
		return "true or false"
	default:
		return string(kind)
	}
}

// wayOut says how to make t a value of that kind.
func (c *compiler) wayOut(t term, kind record.Kind) string {
	shown := c.show(t.node)
	if isNumber(kind) {
		kind = record.KindDecimal
	}
	switch {
	case kind == record.KindText:
		return fmt.Sprintf("; write string(%s)", shown)
	case kind == record.KindBytes || kind == record.KindJSON:
		return "; turn both into text with string()"
	case t.form == formString:
		return "; leave out the quotes"
	case t.kind == record.KindText && t.spelled != nil:
		return fmt.Sprintf("; add it to the reader's types as %s, or write %s(%s)", kind, kind, shown)
	case t.kind == record.KindText || isTime(t.kind) && isTime(kind):
		return fmt.Sprintf("; write %s(%s)", kind, shown)
	case kind == record.KindBool:
		return "; compare it with something"
	case isTime(kind):
		return `; a date is written in quotes, as in "2026-03-04"`
	case isTime(t.kind):
		return "; see addDays, addMonths and daysBetween"
	default:
		return ""
	}
}

var errAmbiguous = errors.New("two variables could be numbers or text; put one in decimal(), date() or string()")
