package expr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/expression"
	"github.com/millrace/millrace/plugins/property"
)

var errNoName = errors.New("a column's name cannot be empty")

func newProcessor(_ context.Context, config Config) (artifact.Processor, error) {
	p := &processor{config: config, sets: make([]assignment, len(config.Set)), rules: make([]rule, len(config.Validate))}
	var err error
	if config.Filter != nil {
		if p.filter.source, err = expression.Parse(config.Filter); err != nil {
			return nil, property.At(err, "filter")
		}
	}
	for i, set := range config.Set {
		if p.sets[i].source, err = expression.Parse(set.Value); strings.TrimSpace(set.Key) == "" {
			err = errNoName
		}
		if err != nil {
			return nil, property.At(err, "set", set.Key)
		}
	}
	for i, r := range config.Validate {
		p.rules[i].message = cmp.Or(r.Message, "the record breaks a rule")
		if p.rules[i].source, err = expression.Parse(r.Rule); err != nil {
			return nil, property.At(err, "validate", strconv.Itoa(i), "rule")
		}
	}
	p.report, err = newReport(config)
	return p, err
}

func (p *processor) Bind(_ context.Context, input record.Schema) (record.Schema, error) {
	scope := expression.Scope{Schema: slices.Clone(input)}
	var err error
	if p.filter.source != nil {
		if p.filter.Condition, err = p.filter.source.Filter("filter", scope); err != nil {
			return nil, property.At(err, "filter")
		}
	}
	for i, set := range p.config.Set {
		if err := p.sets[i].bind(set.Key, &scope); err != nil {
			return nil, property.At(err, "set", set.Key)
		}
	}
	for i := range p.rules {
		if p.rules[i].Condition, err = p.rules[i].source.Rule("validate", scope); err != nil {
			return nil, property.At(err, "validate", strconv.Itoa(i), "rule")
		}
	}
	if err := p.report.bind(scope); err != nil {
		return nil, err
	}
	if p.output, err = remaining(scope.Schema, p.config.Drop); err != nil {
		return nil, property.At(err, "drop")
	}
	output, err := renamed(scope.Schema, p.output, p.config.Rename)
	return output, property.At(err, "rename")
}

// bind compiles the assignment, and changes scope to what the next one sees.
func (a *assignment) bind(name string, scope *expression.Scope) (err error) {
	field := record.Field{Name: name, Kind: record.KindText}
	a.column, err = scope.Schema.Find(name)
	if _, unknown := errors.AsType[*record.UnknownColumnError](err); unknown {
		a.column = len(scope.Schema)
	} else if err != nil {
		return err
	} else {
		field = scope.Schema[a.column]
	}
	if a.Value, err = a.source.Value("set "+name, *scope, field.Kind); err != nil {
		return err
	}
	field.Kind = a.Kind
	scope.Schema = put(scope.Schema, a.column, field)
	if a.Secret() {
		scope.Secret = append(scope.Secret, a.column)
	}
	return nil
}

// put replaces s[i], or appends if i is the length of s.
func put[S ~[]E, E any](s S, i int, value E) S {
	return slices.Replace(s, i, min(i+1, len(s)), value)
}

// remaining returns the indexes of the columns that are not dropped.
func remaining(schema record.Schema, drop []string) ([]int, error) {
	dropped := make([]bool, len(schema))
	for i, name := range drop {
		column, err := schema.Find(name)
		if err != nil {
			return nil, property.At(err, strconv.Itoa(i))
		}
		dropped[column] = true
	}
	var columns []int
	for i := range schema {
		if !dropped[i] {
			columns = append(columns, i)
		}
	}
	if columns == nil {
		return nil, errors.New("no column would be left")
	}
	return columns, nil
}

// renamed returns the schema of the columns, under their new names.
func renamed(schema record.Schema, columns []int, rename property.Map[string]) (record.Schema, error) {
	output := make(record.Schema, len(columns))
	for i, column := range columns {
		output[i] = schema[column]
	}
	targets := make([]int, len(rename))
	for i, pair := range rename {
		column, err := schema.Find(pair.Key)
		switch targets[i] = slices.Index(columns, column); {
		case err != nil:
		case targets[i] < 0:
			err = errors.New("the column is dropped; take it out of drop or of rename")
		case slices.Contains(targets[:i], targets[i]):
			err = fmt.Errorf("the column %q is renamed twice; copy it with set", schema[column].Name)
		case strings.TrimSpace(pair.Value) == "":
			err = errNoName
		default:
			output[targets[i]].Name = pair.Value
		}
		if err != nil {
			return nil, property.At(err, pair.Key)
		}
	}
	for i, pair := range rename {
		for other, field := range output {
			if other != targets[i] && field.Name == pair.Value {
				return nil, property.Errorf(pair.Key, "two columns would be named %q; drop or rename the other", pair.Value)
			}
		}
	}
	return output, nil
}
