package expression

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// Scope is the records that an expression is compiled for.
type Scope struct {
	Schema record.Schema
	// Secret lists the columns whose values no message may show.
	Secret []int
}

// program is what a [Condition] and a [Value] share.
type program struct {
	label      string
	expression *Expression
	scope      Scope
	columns    []int
}

func (e *Expression) compile(label string, scope Scope, finish func(*compiler, term) (term, error)) (program, term, error) {
	c := &compiler{Expression: e, schema: scope.Schema}
	t, err := c.compile(e.root)
	if err == nil {
		t, err = finish(c, t)
	}
	return program{label, e, Scope{slices.Clone(scope.Schema), slices.Clone(scope.Secret)}, c.columns}, t, err
}

// Secret reports whether the results may give away a secret.
func (p *program) Secret() bool {
	return p.expression.Secret() || slices.ContainsFunc(p.columns, func(i int) bool { return slices.Contains(p.scope.Secret, i) })
}

// Explain returns the expression, with the values that it reads from one record.
func (p *program) Explain(batch record.Batch, row int) string {
	var values []string
	for _, i := range p.columns {
		field := p.scope.Schema[i]
		switch text, ok := batch[i].At(row); {
		case slices.Contains(p.scope.Secret, i):
		case !ok:
			values = append(values, field.Name+" = nil")
		case field.Kind == record.KindText:
			values = append(values, fmt.Sprintf("%s = %.200q", field.Name, text))
		default:
			values = append(values, field.Name+" = "+brief(text))
		}
	}
	if values == nil {
		return p.expression.String()
	}
	return p.expression.String() + ", with " + strings.Join(values, ", ")
}

// failure turns the frame's error into that of its record, and clears it.
func (p *program) failure(f *frame) artifact.Failure {
	err := fault.Expression.Errorf("%s: %s: %w", p.label, p.Explain(f.batch, f.row), f.err)
	f.err = nil
	return artifact.Fail(f.row, err)
}

// next moves to a record. Now and then it looks whether the work is still wanted.
func (f *frame) next(ctx context.Context, row int) error {
	f.row, f.scratch = row, f.scratch[:0]
	if row%256 != 0 {
		return nil
	}
	return ctx.Err()
}

// Condition is an expression that is true or false. It is safe for concurrent use.
type Condition struct {
	program
	test   eval[bool]
	strict bool // NULL fails the record
}

// Filter compiles a condition that fails the records for which it is NULL, so
// that none is dropped by oversight. label starts the message of a failure.
func (e *Expression) Filter(label string, scope Scope) (*Condition, error) {
	condition, err := e.Rule(label, scope)
	if err == nil {
		condition.strict = true
	}
	return condition, err
}

// Rule compiles a condition for which NULL is as good as false.
func (e *Expression) Rule(label string, scope Scope) (*Condition, error) {
	p, t, err := e.compile(label, scope, func(c *compiler, t term) (term, error) {
		return c.as(t, record.KindBool, "a condition")
	})
	if err != nil {
		return nil, err
	}
	return &Condition{program: p, test: t.truth()}, nil
}

// Select returns the rows for which the condition is true, and the failures of
// those for which it could not be evaluated.
func (c *Condition) Select(ctx context.Context, batch record.Batch) (rows []int32, failures []artifact.Failure, err error) {
	f := &frame{batch: batch}
	rows = make([]int32, 0, batch.Len())
	for row := range batch.Len() {
		if err := f.next(ctx, row); err != nil {
			return nil, nil, err
		}
		switch yes, ok := c.test(f); {
		case f.err != nil || !ok && c.strict:
			f.fail(errUndecided)
			failures = append(failures, c.failure(f))
		case yes && ok:
			rows = append(rows, int32(row))
		}
	}
	return rows, failures, nil
}

// Value is an expression that gives a column. It is safe for concurrent use.
type Value struct {
	program
	Kind     record.Kind
	spelling eval[string]
	// number is set for a computed number, which is spelled right in the column.
	number eval[decimal.Decimal]
	copied bool // the expression is one column as it is
}

// Value compiles an expression of any kind. A lone nil or variable gets the
// kind given. label starts the message of a failure.
func (e *Expression) Value(label string, scope Scope, kind record.Kind) (*Value, error) {
	p, t, err := e.compile(label, scope, func(c *compiler, t term) (term, error) {
		if t.form == formNil || t.form == formVariable {
			return c.adapt(t, kind)
		}
		return t, nil
	})
	if err != nil {
		return nil, err
	}
	v := &Value{program: p, Kind: t.kind, spelling: t.spelling(), copied: t.spelled != nil}
	if isNumber(t.kind) {
		v.number = t.number()
	}
	if t.fixed {
		folded, err := v.spelling.fold()
		if err != nil {
			return nil, err
		}
		v.spelling = folded.(eval[string])
	}
	return v, nil
}

var errLargeColumn = errors.New("the values of one chunk exceed 256 MiB; make chunk smaller")

// Column returns each record's value, with NULL for those that failed.
func (v *Value) Column(ctx context.Context, batch record.Batch) (column record.Column, failures []artifact.Failure, err error) {
	if v.copied {
		return batch[v.columns[0]], nil, nil
	}
	const guess = 8 // bytes of a value
	f := &frame{batch: batch}
	column = record.NewColumn(batch.Len(), guess*batch.Len())
	for row := range batch.Len() {
		if err := f.next(ctx, row); err != nil {
			return column, nil, err
		}
		if v.number != nil && v.appendNumber(f, &column) {
			continue
		}
		switch text, ok := v.spelling(f); {
		case f.err != nil:
			failures = append(failures, v.failure(f))
			column.AppendNull()
		case !ok:
			column.AppendNull()
		case len(column.Buffer())+len(text) > record.MaxBatchBytes:
			return column, nil, fault.Fatal.Errorf("%s: %w", v.label, errLargeColumn)
		default:
			column.Append(text)
		}
	}
	return column, failures, nil
}

// appendNumber appends a number of the usual size, and leaves the rest to spelling.
func (v *Value) appendNumber(f *frame, column *record.Column) bool {
	d, ok := v.number(f)
	if _, small := d.Coefficient(); !ok || f.err != nil || !small || d.Places() > 18 {
		return false
	}
	column.AppendBuilt(d.Append(column.Buffer()))
	return true
}
