package decider

import (
	"context"
	"errors"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/expression"
	"github.com/millrace/millrace/plugins/property"
)

const exprName = "expr"

// ExprConfig holds the properties of the decider expr.
type ExprConfig struct {
	Value property.Template `prop:"value,required" doc:"An expression over variables, whose result the decision's transitions match. A condition gives true or false."`
}

// Expr refers to the decider expr from a job that is defined in Go.
func Expr(value string) plugins.Ref { return plugins.Use(exprName, ExprConfig{property.Code(value)}) }

func newExpr(ctx context.Context, config ExprConfig) (artifact.Hook, error) {
	result, err := evaluate(ctx, config.Value)
	if err != nil {
		return nil, property.At(err, "value")
	}
	return newValue(ctx, Config{result})
}

func evaluate(ctx context.Context, code property.Template) (string, error) {
	parsed, err := expression.Parse(code)
	if err != nil {
		return "", err
	}
	value, err := parsed.Value("the decision", expression.Scope{}, record.KindText)
	if err != nil {
		return "", err
	}
	one := make(record.Batch, 1) // a record that has nothing to read
	one[0].AppendNull()
	results, failures, err := value.Column(ctx, one)
	switch {
	case err != nil:
		return "", err
	case failures != nil:
		return "", failures[0].Error.Err()
	}
	result, present := results.At(0)
	if !present {
		return "", errors.New("the result is nil, because a value is missing; test for it with == nil, or replace it with ??")
	}
	return result, nil
}
