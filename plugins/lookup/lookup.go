// Package lookup has the processor lookup, which adds to each record the columns
// of its row in a table or file.
package lookup

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/inner"
	"github.com/millrace/millrace/plugins/property"
)

const name = "lookup"

var (
	// NoMatch is the class of a record for which there is no row.
	NoMatch = fault.Any.Sub("no-match")
	// ManyMatches is the class of a record for which there is more than one.
	ManyMatches = fault.Any.Sub("many-matches")
)

// The values of [Config.Missing].
const (
	missingFail   = "fail"
	missingNull   = "null"
	missingFilter = "filter"
)

// Config holds the processor's properties.
type Config struct {
	From    plugins.Ref          `prop:"from,required" role:"reader" doc:"The reader of the rows to look in. A query is asked once a chunk, and a file is held in memory."`
	On      []string             `prop:"on,required" doc:"The record's columns by which it finds its row."`
	Match   []string             `doc:"The row's columns that must equal them, in the same order. Left out, those of the same names."`
	Add     []string             `doc:"The row's columns to add to the record. Left out, the row only has to exist."`
	Rename  property.Map[string] `doc:"Other names for added columns, as old: new."`
	Missing string               `default:"fail" enum:"fail,null,filter" doc:"Whether a record without a row fails with class no-match, gets NULL in the added columns, or is filtered out."`
}

// Process refers to the processor from a job that is defined in Go.
func Process(config Config) plugins.Ref { return plugins.Use(name, config) }

// Artifacts returns the processor.
func Artifacts() []plugins.Artifact {
	indexes := &inner.Shared[*index]{}
	a := plugins.Processor(name, func(ctx context.Context, config Config) (artifact.Processor, error) {
		return newProcessor(ctx, config, indexes)
	}).WithDoc("Adds to each record the columns of its row in a table or file.").WithClasses(NoMatch, ManyMatches)
	create := a.New
	a.New = func(ctx context.Context, properties property.Value) (any, error) {
		properties.Entries = slices.Clone(properties.Entries)
		for i, e := range properties.Entries {
			if e.Key == "missing" && e.Value.Shape == property.Unset { // YAML reads a bare null as no value
				properties.Entries[i].Value = property.Text(missingNull)
			}
		}
		return create(ctx, properties)
	}
	return []plugins.Artifact{a}
}

func newProcessor(ctx context.Context, config Config, indexes *inner.Shared[*index]) (artifact.Processor, error) {
	switch {
	case len(config.On) == 0:
		return nil, property.Errorf("on", "name at least one column")
	case len(config.Match) > 0 && len(config.Match) != len(config.On):
		return nil, property.Errorf("match", "name as many columns as `on` does, %d", len(config.On))
	case len(config.Add) == 0 && config.Missing == missingNull:
		return nil, property.Errorf("missing", "null needs columns to `add`")
	}
	kept := context.WithoutCancel(ctx)
	p := &processor{config: config}
	p.another = func() (artifact.Reader, error) {
		made, err := plugins.Inner[artifact.Reader](kept, plugins.RoleReader, config.From)
		return made, inner.Under(err, "from")
	}
	p.whole = indexes.For(ctx, fmt.Sprint(config))
	var err error
	if p.from, err = p.another(); err != nil {
		return nil, err
	}
	return p, nil
}
