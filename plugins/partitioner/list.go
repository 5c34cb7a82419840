package partitioner

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// maxCount keeps a mistaken count from exhausting memory. The step has its own limit.
const maxCount = 1_000_000

type list struct {
	values []property.Map[string]
	count  int
}

func newList(_ context.Context, config ListConfig) (artifact.Partitioner, error) {
	l := list{config.Partitions, len(config.Partitions)}
	switch {
	case config.Count != nil:
		l.count = *config.Count
	case config.Partitions == nil:
		l.count = 1
	}
	if l.count < 0 || l.count > maxCount {
		return nil, property.Errorf("count", "must be from 0 to %d", maxCount)
	}
	return l, nil
}

func (l list) Partition(context.Context, int) ([]executioncontext.Context, error) {
	partitions := make([]executioncontext.Context, l.count)
	for i, values := range l.values[:min(l.count, len(l.values))] {
		for _, pair := range values {
			partitions[i] = partitions[i].With(executioncontext.Set(pair.Key, pair.Value))
		}
	}
	return partitions, nil
}

// withoutSecrets refuses values from the environment, since plans are stored.
func withoutSecrets(a plugins.Artifact) plugins.Artifact {
	create := a.New
	a.New = func(ctx context.Context, properties property.Value) (any, error) {
		err := properties.Get("partitions").Walk(func(scalar property.Value) error {
			if scalar.Secret() {
				return fmt.Errorf("%s would be stored with the plan; give it to the artifact that needs it", property.Template(scalar.Parts))
			}
			return nil
		})
		if err != nil {
			return nil, property.At(err, "partitions")
		}
		return create(ctx, properties)
	}
	return a
}
