package jobspec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/internal/wire"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// blueprint is all that any process needs to make a step's artifacts. Its
// variables are put in where each artifact is made, so the values of the
// environment never travel.
type blueprint struct {
	Scope        artifact.Scope `msgpack:"scope"`
	ReaderRef    plugins.Ref    `msgpack:"reader"`
	ProcessorRef plugins.Ref    `msgpack:"processor"`
	WriterRef    plugins.Ref    `msgpack:"writer"`

	registry plugins.Registry
}

// Factory is a slave's [chunk.Factory].
type Factory struct{ Registry plugins.Registry }

// Artifacts implements [chunk.Factory].
func (f Factory) Artifacts(_ context.Context, definition []byte) (chunk.Artifacts, error) {
	b := &blueprint{registry: f.Registry}
	return b, wire.Unmarshal(definition, b)
}

func (b *blueprint) Reader(ctx context.Context, partition executioncontext.Context) (artifact.Reader, error) {
	return build[artifact.Reader](ctx, b, plugins.RoleReader, b.ReaderRef, partition)
}

func (b *blueprint) Processor(ctx context.Context, partition executioncontext.Context) (artifact.Processor, error) {
	if b.ProcessorRef.Name == "" {
		return nil, nil
	}
	return build[artifact.Processor](ctx, b, plugins.RoleProcessor, b.ProcessorRef, partition)
}

func (b *blueprint) Writer(ctx context.Context, partition executioncontext.Context) (artifact.Writer, error) {
	return build[artifact.Writer](ctx, b, plugins.RoleWriter, b.WriterRef, partition)
}

// keyOf returns the key of a step under which an artifact of the role stands.
func keyOf(role plugins.Role) string {
	if role == plugins.RolePartitioner {
		return "partition"
	}
	return string(role)
}

func build[A any](ctx context.Context, b *blueprint, role plugins.Role, ref plugins.Ref, partition executioncontext.Context) (made A, err error) {
	found, err := b.registry.Find(ctx, role, ref.Name)
	if err != nil {
		return made, fault.Fatal.Wrap(err)
	}
	scope := b.Scope
	scope.Partition = partition
	properties, err := ref.Properties.Expand(func(name string) (string, error) { return resolve(scope, name) })
	if err == nil {
		made, err = plugins.Make[A](artifact.WithScope(ctx, scope), found, properties)
	}
	if err != nil {
		return *new(A), under(keyOf(role), err)
	}
	return made, nil
}

// under puts an artifact's error under its key, so that a mistake can be located.
func under(key string, err error) error {
	mistake, ok := errors.AsType[*property.Error](err)
	if !ok {
		return fmt.Errorf("%s: %w", key, err)
	}
	return fault.Fatal.Wrap(property.At(mistake, key))
}

func resolve(scope artifact.Scope, variable string) (string, error) {
	if name, ok := strings.CutPrefix(variable, envPrefix); ok {
		value, isSet := os.LookupEnv(name)
		if !isSet {
			return "", fmt.Errorf("the environment variable %s is not set", name)
		}
		return value, nil
	}
	if key, ok := strings.CutPrefix(variable, partitionPrefix); ok {
		value, isSet := scope.Partition.Text(key)
		if !isSet {
			return "", fmt.Errorf("the partition has no value %q; %s", key, suggest.Hint(key, scope.Partition.Keys()))
		}
		return value, nil
	}
	return scope.Parameters[variable], nil
}
