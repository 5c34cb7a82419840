// Package decider has the deciders value and expr, which let a job branch on variables.
package decider

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/plugins"
)

const name = "value"

// Config holds the properties of the decider value.
type Config struct {
	Value string `prop:"value,required" doc:"The result that the decision's transitions match, usually a variable."`
}

// Artifacts returns the deciders.
func Artifacts() []plugins.Artifact {
	return []plugins.Artifact{
		plugins.Decider(name, newValue).WithDoc("Returns its property value."),
		plugins.Decider(exprName, newExpr).WithDoc("Returns the result of an expression over parameters and what earlier steps have left in the context."),
	}
}

// Value refers to the decider value from a job that is defined in Go.
func Value(value string) plugins.Ref { return plugins.Use(name, Config{value}) }

func newValue(_ context.Context, config Config) (artifact.Hook, error) {
	return hook.New(hook.Decider{Decide: func(context.Context, []artifact.State) (string, error) { return config.Value, nil }})
}
