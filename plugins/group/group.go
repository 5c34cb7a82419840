// Package group has the reader group, which makes one record of the consecutive
// rows of another reader that have the same key.
package group

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/inner"
	"github.com/millrace/millrace/plugins/property"
)

const name = "group"

// Config holds the reader's properties.
type Config struct {
	Reader       plugins.Ref          `prop:"reader,required" role:"reader" doc:"The reader of the rows, which gives those of one key together."`
	By           []string             `prop:"by,required" doc:"The columns of the key. They are the first columns of a group."`
	Aggregates   property.Map[string] `doc:"The other columns, each with one of count(), count(COLUMN), sum(COLUMN), min(COLUMN), max(COLUMN), first(COLUMN), last(COLUMN), and rows() or rows(COLUMN, ...) for the rows as a JSON array."`
	AllowRepeats bool                 `doc:"Let a key that comes back after other keys begin another group. Otherwise that fails the step."`
}

// Read refers to the reader from a job that is defined in Go.
func Read(config Config) plugins.Ref { return plugins.Use(name, config) }

// Artifacts returns the reader.
func Artifacts() []plugins.Artifact {
	searches := &inner.Shared[search]{}
	create := func(ctx context.Context, config Config) (artifact.Reader, error) {
		return newReader(ctx, config, searches)
	}
	return []plugins.Artifact{
		plugins.Reader(name, create).WithDoc("Makes one record of consecutive rows with the same key. No chunk or automatic partition divides a group."),
	}
}

func newReader(ctx context.Context, config Config, searches *inner.Shared[search]) (artifact.Reader, error) {
	if len(config.By) == 0 {
		return nil, property.Errorf("by", "name at least one column")
	}
	r := &reader{config: config, mark: fmt.Sprint("group", config.By)}
	for _, pair := range config.Aggregates {
		c, err := parseCall(pair.Key, pair.Value)
		if err != nil {
			return nil, property.At(err, "aggregates", pair.Key)
		}
		r.calls = append(r.calls, c)
	}
	kept := context.WithoutCancel(ctx)
	r.another = func() (artifact.Reader, error) {
		made, err := plugins.Inner[artifact.Reader](kept, plugins.RoleReader, config.Reader)
		return made, inner.Under(err, "reader")
	}
	r.searchOf = func(what string) *inner.Once[search] { return searches.For(kept, fmt.Sprint(config, what)) }
	var err error
	if r.rows.Reader, err = r.another(); err != nil {
		return nil, err
	}
	if splitter, ok := r.rows.Reader.(artifact.GroupPartitioner); ok {
		return splitting{r, splitter}, nil
	}
	return r, nil
}
