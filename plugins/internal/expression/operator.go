package expression

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/core/record"
)

func (c *compiler) unary(n *ast.UnaryNode) (term, error) {
	t, err := c.compile(n.Node)
	if err != nil {
		return t, err
	}
	if n.Operator == "-" || n.Operator == "+" {
		return c.arithmetic(n.Operator, integer(0), t)
	}
	if t, err = c.as(t, record.KindBool, n.Operator); err != nil {
		return t, fmt.Errorf("%w, in brackets: not (a == b)", err)
	}
	return derived(termOf(record.KindBool, pure(t.truth(), func(b bool) bool { return !b })), t), nil
}

func (c *compiler) binary(n *ast.BinaryNode) (term, error) {
	op := n.Operator
	left, err := c.compile(n.Left)
	if err != nil {
		return left, err
	}
	compileRight := c.compile
	switch op {
	case "in":
		return c.membership(left, n.Right)
	case "..":
		return left, errors.New("ranges are not supported; write 1 <= x <= 5")
	case "and", "&&", "or", "||", "??":
		compileRight = c.compileGuarded
	}
	right, err := compileRight(n.Right)
	if err != nil {
		return right, err
	}
	t, err := c.operate(op, left, right)
	return derived(t, left, right), err
}

func (c *compiler) operate(op string, left, right term) (term, error) {
	switch op {
	case "and", "&&", "or", "||":
		return c.logic(op, left, right)
	case "??":
		both := []term{left, right}
		if err := c.unify(both, op); err != nil {
			return left, err
		}
		return term{kind: both[0].kind, eval: both[0].eval.orElse(both[1].eval)}, nil
	case "==", "!=", "<", "<=", ">", ">=":
		return c.comparison(op, left, right)
	case "contains":
		return c.textTest(op, left, right, strings.Contains)
	case "startsWith":
		return c.textTest(op, left, right, strings.HasPrefix)
	case "endsWith":
		return c.textTest(op, left, right, strings.HasSuffix)
	case "matches":
		pattern, err := c.regexp(right)
		if err != nil {
			return left, err
		}
		return c.textTest(op, left, right, func(text, _ string) bool { return pattern.MatchString(text) })
	case "+":
		if left.form == formVariable && right.form == formVariable {
			return left, errAmbiguous
		}
		if left.kind == record.KindText && right.kind == record.KindText {
			return concatenation(left.text(), right.text()), nil
		}
		if left.form == formString || right.form == formString {
			_, _, err := c.bothAs(left, right, record.KindText, "joining with +")
			return left, err
		}
	}
	return c.arithmetic(op, left, right)
}

func (c *compiler) bothAs(left, right term, kind record.Kind, user string) (term, term, error) {
	left, err := c.as(left, kind, user)
	if err == nil {
		right, err = c.as(right, kind, user)
	}
	return left, right, err
}

// logic is three-valued: a NULL side matters only if the other does not decide.
func (c *compiler) logic(op string, left, right term) (term, error) {
	left, right, err := c.bothAs(left, right, record.KindBool, op)
	if err != nil {
		return left, err
	}
	a, b, decisive := left.truth(), right.truth(), op == "or" || op == "||"
	return termOf(record.KindBool, func(f *frame) (bool, bool) {
		x, okX := a(f)
		if okX && x == decisive {
			return decisive, true
		}
		y, okY := b(f)
		return y, okY && (okX || y == decisive)
	}), nil
}

// orEmpty reads NULL as empty text, since a file cannot always tell them apart.
func orEmpty(text eval[string]) eval[string] {
	return func(f *frame) (string, bool) {
		s, _ := text(f)
		return s, true
	}
}

func (c *compiler) textTest(op string, left, right term, test func(text, part string) bool) (term, error) {
	left, right, err := c.bothAs(left, right, record.KindText, op)
	if err != nil {
		return left, err
	}
	return termOf(record.KindBool, apply2(orEmpty(left.text()), orEmpty(right.text()),
		func(_ *frame, text, part string) (bool, bool) { return test(text, part), true })), nil
}

func concatenation(a, b eval[string]) term {
	return termOf(record.KindText, func(f *frame) (string, bool) {
		x, okX := a(f)
		y, okY := b(f)
		if !okX && !okY || !f.fits(len(x)+len(y)) {
			return "", false
		}
		return f.text(append(append(f.buffer(len(x)+len(y)), x...), y...))
	})
}

// regexp compiles a pattern, which must be the same for all records.
func (c *compiler) regexp(t term) (*regexp.Regexp, error) {
	t, err := c.as(t, record.KindText, "a pattern")
	if err != nil {
		return nil, err
	}
	source, ok := t.constantText()
	if !ok {
		return nil, fmt.Errorf("the pattern %s must be the same for all records; write it in quotes", c.show(t.node))
	}
	if quoted, ok := t.node.(*ast.StringNode); ok {
		source = c.pattern(quoted.Value)
	}
	pattern, err := regexp.Compile(source)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		err = fmt.Errorf("%s is not a pattern in RE2 syntax: %s", c.show(t.node), bad.Code)
	}
	return pattern, err
}
