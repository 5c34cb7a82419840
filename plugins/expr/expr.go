// Package expr is the built-in processor that filters, computes, validates,
// totals, drops and renames columns with expressions. docs/expressions.md describes
// the language.
package expr

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

const name = "expr"

// Validation is the class of a record that breaks a [Rule].
var Validation = fault.Any.Sub("validation")

// Config holds the processor's properties. They take effect in the order of
// these fields, whatever their order in a job file.
type Config struct {
	Filter   property.Template               `doc:"Keeps the records for which this is true. It sees the input's columns."`
	Set      property.Map[property.Template] `doc:"Columns to replace or add, each with its expression. A later one sees the earlier ones."`
	Validate []Rule                          `doc:"Rules that each kept record must meet, after set. A record that breaks one fails with class validation."`
	Totals   property.Map[property.Template] `doc:"Totals for the summary, each with its expression, over the valid records. A condition counts them, and a number is summed."`
	Messages []Message                       `doc:"Business messages for the summary, raised by valid records."`
	Drop     []string                        `doc:"Columns to leave out, after validate, totals and messages."`
	Rename   property.Map[string]            `doc:"New names of columns, as old: new. They are given last, and all at once."`
}

// Rule is a condition that a record must meet.
type Rule struct {
	Rule    property.Template `prop:"rule,required" doc:"An expression that must be true."`
	Message string            `doc:"What to say of a record that breaks the rule."`
}

// Message is something to say of each record that meets a condition.
type Message struct {
	When    property.Template `prop:"when,required" doc:"The condition. If it is nil, nothing is said."`
	Text    property.Template `prop:"text,required" doc:"An expression that gives the message."`
	Warning bool              `doc:"Mark the message as one that needs attention."`
}

// Process refers to the processor from a job that is defined in Go.
func Process(config Config) plugins.Ref { return plugins.Use(name, config) }

// Artifacts returns the processor named expr.
func Artifacts() []plugins.Artifact {
	a := plugins.Processor(name, newProcessor).
		WithDoc("Filters records and computes, validates, totals, drops and renames columns, with exact decimal arithmetic.").
		WithClasses(Validation)
	create := a.New
	a.New = func(ctx context.Context, properties property.Value) (any, error) {
		if err := refuseSecrets(properties); err != nil {
			return nil, err
		}
		return create(ctx, properties)
	}
	return []plugins.Artifact{a}
}

// refuseSecrets keeps the environment out of the properties that messages show.
func refuseSecrets(properties property.Value) error {
	refuse := func(v property.Value, path ...string) error {
		return property.At(v.Walk(func(scalar property.Value) error {
			if scalar.Secret() {
				return errors.New("this is shown in messages, so it cannot come from the environment; use a job parameter")
			}
			return nil
		}), path...)
	}
	rules := properties.Get("validate")
	err := cmp.Or(refuse(properties.Get("drop"), "drop"), refuse(properties.Get("rename"), "rename"),
		refuse(rules.Get("message"), "validate", "message"))
	for i, rule := range rules.Items {
		err = cmp.Or(err, refuse(rule.Get("message"), "validate", strconv.Itoa(i), "message"))
	}
	return err
}
