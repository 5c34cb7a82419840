package expression

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
)

// compiler checks one expression against a schema.
type compiler struct {
	*Expression
	schema    record.Schema
	functions map[string]function
	columns   []int // those that the expression reads
	terms     int
	depth     int
	// guarded counts the enclosing branches that a record may not take.
	guarded int
	// outOfRange is the first constant argument that no record could work with.
	outOfRange error
}

func (c *compiler) compile(n ast.Node) (term, error) {
	c.terms++
	c.depth++
	defer func() { c.depth-- }()
	if c.depth > maxNesting || c.terms > maxTerms {
		return term{}, fmt.Errorf("more than %d terms or %d levels; split the expression over several entries of set", maxTerms, maxNesting)
	}
	t, err := c.dispatch(n)
	if t.node, err = n, cmp.Or(err, c.outOfRange); err != nil || !t.fixed {
		return t, err
	}
	folded, err := t.eval.fold()
	switch {
	case err == nil:
		t.eval = folded
	case c.guarded == 0:
		return t, fmt.Errorf("%s: %w", c.show(n), err)
	default:
		t.fixed = false // it fails the records that reach it
	}
	return t, nil
}

// compileGuarded compiles a branch that a record may not take.
func (c *compiler) compileGuarded(n ast.Node) (term, error) {
	c.guarded++
	defer func() { c.guarded-- }()
	return c.compile(n)
}

func (c *compiler) compileAll(nodes ...ast.Node) ([]term, error) {
	terms := make([]term, len(nodes))
	for i, n := range nodes {
		var err error
		if terms[i], err = c.compile(n); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

func (c *compiler) dispatch(n ast.Node) (term, error) {
	switch n := n.(type) {
	case *ast.NilNode:
		return literal(record.KindText, null[string](), formNil), nil
	case *ast.BoolNode:
		return literal(record.KindBool, constant(n.Value), formTyped), nil
	case *ast.IntegerNode:
		return integer(n.Value), nil
	case *ast.FloatNode:
		// The node holds a float, which has lost digits already.
		d, err := decimal.Parse(strings.ReplaceAll(c.token(n), "_", ""))
		return literal(record.KindDecimal, constant(d), formTyped), err
	case *ast.StringNode:
		return literal(record.KindText, constant(c.filled(n.Value)), formString), nil
	case *ast.IdentifierNode:
		return c.identifier(n.Value)
	case *ast.UnaryNode:
		return c.unary(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return c.conditional(n)
	case *ast.BuiltinNode:
		return c.call(n.Name, n.Arguments)
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return c.call(callee.Value, n.Arguments)
		}
		return term{}, errors.New("values have no methods; call a function, as in upper(name)")
	case *ast.MemberNode, *ast.ChainNode, *ast.SliceNode:
		return term{}, errors.New(`values have no members; write column("a.b") for a name with a dot, or substring() for part of a text`)
	case *ast.VariableDeclaratorNode, *ast.SequenceNode:
		return term{}, errors.New("let and ; are not supported; give the value a name in set, and drop that column")
	case *ast.ArrayNode:
		return term{}, errors.New("a list can only follow in or not in")
	default:
		return term{}, errors.New("maps and bytes literals are not supported")
	}
}

func literal[T any](kind record.Kind, e eval[T], form form) term {
	return term{kind: kind, eval: e, form: form, fixed: true}
}

func integer(n int) term {
	return literal(record.KindInt, constant(decimal.New(int64(n), 0)), formTyped)
}

// derived marks t as fixed if all that it is computed from is.
func derived(t term, from ...term) term {
	return term{kind: t.kind, eval: t.eval, fixed: !slices.ContainsFunc(from, func(f term) bool { return !f.fixed })}
}

func (c *compiler) identifier(name string) (term, error) {
	if variable, ok := c.variables[name]; ok {
		return literal(record.KindText, constant(variable.Text), formVariable), nil
	}
	if written := c.written(name); written != name {
		return term{}, fmt.Errorf(`%s: a variable is a value, not part of a name; write "%s" for text, or column("%s")`, written, written, written)
	}
	t, err := c.column(name)
	if err != nil {
		switch lower := strings.ToLower(name); lower {
		case "null", "none", "nil":
			err = fmt.Errorf("unknown column %q; no value is written nil", name)
		case "true", "false":
			err = fmt.Errorf("unknown column %q; write %s", name, lower)
		}
	}
	return t, err
}

func (c *compiler) column(name string) (term, error) {
	index, err := c.schema.Find(name)
	if err != nil {
		return term{}, err
	}
	if !slices.Contains(c.columns, index) {
		c.columns = append(c.columns, index)
	}
	spelled := func(f *frame) (string, bool) { return f.batch[index].At(f.row) }
	t := read(c.schema[index].Kind, spelled)
	if t.spelled = spelled; isNumber(t.kind) {
		t.eval = numberColumn(index, t.number(), t.kind == record.KindInt)
	}
	return t, nil
}

// numberColumn reads the usual value with one call, and leaves the rest to general.
//
//go:noinline
func numberColumn(index int, general eval[decimal.Decimal], isInt bool) eval[decimal.Decimal] {
	return func(f *frame) (decimal.Decimal, bool) {
		text, _ := f.batch[index].At(f.row)
		if d, err := decimal.Parse(text); err == nil && (!isInt || d.Places() == 0 && len(text) <= 18) {
			return d, true
		}
		return general(f)
	}
}

// namedColumn compiles column("name").
func (c *compiler) namedColumn(args []term) (term, error) {
	name, ok := args[0].constantText()
	if !ok {
		return term{}, errors.New(`column takes a name in quotes, as in column("unit price")`)
	}
	t, err := c.column(name)
	if err != nil && c.Secret() {
		err = fmt.Errorf("%s names no column, or more than one", c.show(args[0].node))
	}
	return t, err
}

func (c *compiler) conditional(n *ast.ConditionalNode) (term, error) {
	if n.Cond == n.Exp1 {
		return term{}, errors.New("a ?: b is not supported; write a ?? b")
	}
	condition, err := c.compile(n.Cond)
	if err == nil {
		condition, err = c.as(condition, record.KindBool, "a condition")
	}
	if err != nil {
		return term{}, err
	}
	c.guarded++
	branches, err := c.compileAll(n.Exp1, n.Exp2)
	if c.guarded--; err == nil {
		err = c.unify(branches, "the other branch")
	}
	if err != nil {
		return term{}, err
	}
	chosen := term{kind: branches[0].kind, eval: branches[0].eval.when(decided(condition.truth()), branches[1].eval)}
	return derived(chosen, condition, branches[0], branches[1]), nil
}

var errUndecided = errors.New("the condition is neither true nor false, because a value is missing; test for it with != nil, or replace it with ??")

// decided fails the record for which a condition is NULL.
func decided(condition eval[bool]) eval[bool] {
	return func(f *frame) (bool, bool) {
		yes, ok := condition(f)
		return yes && ok, ok || f.fail(errUndecided)
	}
}
