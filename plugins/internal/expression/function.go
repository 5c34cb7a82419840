package expression

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/suggest"
)

// function is one that expressions can call. build gets arguments whose number
// and kinds fit the usage.
type function struct {
	usage      string
	name       string
	parameters []string
	build      func(args []term) (term, error)
}

// define reads a function's signature from its usage, as messages show it. A
// parameter's name gives its kind, and a suffix of ? or ... makes it optional.
func define(usage string, build func(args []term) (term, error)) function {
	name, list, _ := strings.Cut(strings.TrimSuffix(usage, ")"), "(")
	return function{usage, name, strings.Split(list, ", "), build}
}

// total defines a function that accepts all arguments of the right kinds.
func total(usage string, build func(args []term) term) function {
	return define(usage, func(args []term) (term, error) { return build(args), nil })
}

func (c *compiler) call(name string, arguments []ast.Node) (term, error) {
	if c.functions == nil {
		c.functions = map[string]function{}
		for _, fn := range slices.Concat(c.numberFunctions(), c.textFunctions(), c.timeFunctions(), c.conversions()) {
			c.functions[fn.name] = fn
		}
	}
	fn, ok := c.functions[name]
	if !ok {
		name = c.written(name)
		return term{}, fmt.Errorf("unknown function %q; %s", name, suggest.Hint(name, slices.Sorted(maps.Keys(c.functions))))
	}
	required := slices.IndexFunc(fn.parameters, func(p string) bool { return strings.ContainsAny(p, "?.") })
	if required < 0 {
		required = len(fn.parameters)
	}
	if len(arguments) < required || len(arguments) > len(fn.parameters) && !strings.HasSuffix(fn.usage, "...)") {
		return term{}, fmt.Errorf("wrong number of arguments; write %s", fn.usage)
	}
	args, err := c.compileAll(arguments...)
	for i := 0; err == nil && i < min(len(args), len(fn.parameters)); i++ {
		args[i], err = c.argument(args[i], fn.parameters[i], fn.usage)
	}
	if err != nil {
		return term{}, err
	}
	t, err := fn.build(args)
	if name == "column" {
		return t, err
	}
	return derived(t, args...), err
}

func (c *compiler) argument(t term, parameter, usage string) (term, error) {
	switch strings.TrimRight(parameter, "?.") {
	case "value":
		return t, nil
	case "number":
		return c.as(t, record.KindDecimal, usage)
	case "places", "start", "length", "count", "width", "index", "days", "months":
		return c.as(t, record.KindInt, usage)
	case "date":
		if isTime(t.kind) {
			return t, nil
		}
		return c.as(t, record.KindDate, usage)
	default:
		return c.as(t, record.KindText, usage)
	}
}

func (c *compiler) conversions() []function {
	conversion := func(usage string, kind record.Kind) function {
		return define(usage, func(args []term) (term, error) { return c.convert(args, kind) })
	}
	return []function{
		define("column(name)", c.namedColumn),
		total("string(value)", func(args []term) term { return termOf(record.KindText, args[0].spelling()) }),
		conversion("int(value)", record.KindInt),
		conversion("decimal(value)", record.KindDecimal),
		conversion("bool(value)", record.KindBool),
		conversion("date(value, format?)", record.KindDate),
		conversion("datetime(value, format?)", record.KindDateTime),
		conversion("timestamp(value, format?)", record.KindTimestamp),
	}
}

func (c *compiler) convert(args []term, kind record.Kind) (term, error) {
	switch from := args[0]; {
	case len(args) > 1:
		return c.parseTime(from, args[1], kind)
	case from.kind == record.KindText:
		return read(kind, nonBlank(from.text())), nil
	case from.kind == kind || isNumber(from.kind) && kind == record.KindDecimal:
		return term{kind: kind, eval: from.eval}, nil
	case isNumber(from.kind) && kind == record.KindInt:
		return termOf(kind, checked(from.number(), toInt)), nil
	case isNumber(from.kind) && kind == record.KindBool:
		return termOf(kind, checked(from.number(), toBool)), nil
	case from.kind == record.KindBool && isNumber(kind):
		return termOf(kind, pure(from.truth(), func(b bool) decimal.Decimal { return number(rank(b)) })), nil
	case isTime(from.kind) && kind == record.KindDate:
		return termOf(kind, pure(from.time(), day)), nil
	case isTime(from.kind) && kind == record.KindDateTime:
		return termOf(kind, pure(from.time(), wallClock)), nil
	case isTime(from.kind) && kind == record.KindTimestamp:
		return from, fmt.Errorf(`%s has no offset from UTC; write timestamp(string(datetime(x)) + "+01:00")`, c.show(from.node))
	default:
		return from, fmt.Errorf("%s is %s, which %s() cannot convert; put it in string() first", c.show(from.node), noun(from.kind), kind)
	}
}

// nonBlank trims a text that is to be converted, and makes a blank one NULL.
func nonBlank(text eval[string]) eval[string] {
	return apply(text, func(_ *frame, s string) (string, bool) {
		s = strings.TrimSpace(s)
		return s, s != ""
	})
}

var errNotInt = errors.New("not a whole number within 64 bits; round it first")

func toInt(d decimal.Decimal) (decimal.Decimal, error) {
	n, ok := d.Int64()
	if !ok {
		return d, errNotInt
	}
	return decimal.New(n, 0), nil
}

var errNotBool = errors.New("neither 0 nor 1; compare it with something")

func toBool(d decimal.Decimal) (bool, error) {
	if !d.IsZero() && !d.Equal(number(1)) {
		return false, errNotBool
	}
	return !d.IsZero(), nil
}

func number(n int) decimal.Decimal { return decimal.New(int64(n), 0) }

// whole is an argument that is an int from low to high; what names it in a message.
func (c *compiler) whole(t term, what string, low, high int) eval[int] {
	outside := fmt.Errorf("%s must be a whole number from %d to %d", what, low, high)
	e := checked(t.number(), func(d decimal.Decimal) (int, error) {
		if n, ok := d.Int64(); ok && n >= int64(low) && n <= int64(high) {
			return int(n), nil
		}
		return 0, outside
	})
	if !t.fixed {
		return e
	}
	folded, err := e.fold()
	if err == nil {
		return folded.(eval[int])
	}
	if c.guarded == 0 && c.outOfRange == nil {
		c.outOfRange = fmt.Errorf("%s: %w", c.show(t.node), err)
	}
	return e
}
