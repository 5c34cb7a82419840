package jobspec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/internal/wire"
	"github.com/millrace/millrace/jobspec/internal/xmljob"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// use is one place in a job that names an artifact.
type use struct {
	Role plugins.Role `msgpack:"role"`
	Ref  plugins.Ref  `msgpack:"ref"`
	// Path leads there from the job or the item.
	Path []string `msgpack:"path"`
}

// usesOf returns the use of ref, or none if it is left out. A role is its own key.
func usesOf(role plugins.Role, ref plugins.Ref, within ...string) []use {
	if ref.Name == "" {
		return nil
	}
	if role != plugins.RolePartitioner {
		within = append(within, string(role))
	}
	return use{role, ref, within}.spread()
}

// spread returns the uses in a list of processors, or else u itself.
func (u use) spread() (uses []use) {
	if u.Role != plugins.RoleProcessor || !u.Ref.IsList() {
		return []use{u}
	}
	items, _ := u.Ref.Items() // the definition has been checked
	for i, item := range items {
		uses = append(uses, use{u.Role, item, append(slices.Clip(u.Path), strconv.Itoa(i))})
	}
	return uses
}

// innerUses returns the artifacts that are named in v, which is at path.
func innerUses(v property.Value, described []property.Description, path []string) (uses []use) {
	for i, item := range v.Items {
		uses = append(uses, innerUses(item, described, append(slices.Clip(path), strconv.Itoa(i)))...)
	}
	for _, d := range described {
		value, at := v.Get(d.Name), append(slices.Clip(path), d.Name)
		var ref plugins.Ref
		if d.Role != "" && ref.UnmarshalProperty(value) == nil && !hasVariable(ref.Name) { // making it reports the rest
			uses = append(uses, use{plugins.Role(d.Role), ref, at})
		}
		uses = append(uses, innerUses(value, d.Fields, at)...)
	}
	return uses
}

func listenerUses(refs []plugins.Ref) (uses []use) {
	for i, ref := range refs {
		uses = append(uses, use{plugins.RoleListener, ref, []string{"listeners", strconv.Itoa(i)}})
	}
	return uses
}

// maker makes artifacts. Their variables are put in where each is made, so the
// values of the environment never travel.
type maker struct {
	Scope artifact.Scope `msgpack:"scope"`
	// Flat means that properties are spelt as in XML.
	Flat bool `msgpack:"flat"`

	registry plugins.Registry
}

// find returns an artifact, and the use's properties in the shape that it takes.
func (m maker) find(ctx context.Context, u use) (plugins.Artifact, property.Value, error) {
	found, err := m.registry.Find(ctx, u.Role, u.Ref.Name)
	if m.Flat {
		return found, xmljob.Shape(u.Ref.Properties, found.Properties), err
	}
	return found, u.Ref.Properties, err
}

func build[A any](ctx context.Context, m maker, u use, partition executioncontext.Context) (made A, err error) {
	found, properties, err := m.find(ctx, u)
	if err != nil {
		return made, fault.Fatal.Wrap(err)
	}
	scope := m.Scope
	scope.Partition = partition
	if properties, err = properties.Expand(func(name string) (string, error) { return resolve(ctx, scope, name) }); err == nil {
		if m.Flat {
			properties = xmljob.Settle(properties, found.Properties)
		}
		made, err = plugins.Make[A](plugins.WithRegistry(artifact.WithScope(ctx, scope), m.registry), found, properties)
	}
	if err != nil {
		return *new(A), under(err, u.Path...)
	}
	return made, nil
}

func (m maker) hooks(ctx context.Context, uses []use, partition executioncontext.Context) (hooks artifact.Hooks, err error) {
	for _, u := range uses {
		hook, err := build[artifact.Hook](ctx, m, u, partition)
		if err != nil {
			return artifact.Hooks{}, errors.Join(err, hooks.Close())
		}
		hooks.Add(hook)
	}
	return hooks, nil
}

// source returns the source of hooks that belong to no partition.
func (m maker) source(uses []use) job.HookSource {
	return func(ctx context.Context) (artifact.Hooks, error) {
		return m.hooks(ctx, uses, executioncontext.Context{})
	}
}

// blueprint is all that any process needs to make the artifacts of a step's lanes.
type blueprint struct {
	Maker maker `msgpack:"maker"`
	// Chunked holds the reader, the processors and the writer.
	Chunked []use `msgpack:"chunked"`
	Hooked  []use `msgpack:"hooked"`
	// Bound holds the step's own properties that have partition values in them.
	Bound property.Value `msgpack:"bound"`
	// Versions holds those of the master's artifacts that have one, by title.
	Versions map[string]string `msgpack:"versions,omitempty"`

	implied atomic.Value // holds impliedTypes
}

// Factory is a slave's [chunk.Factory].
type Factory struct{ Registry plugins.Registry }

// Artifacts implements [chunk.Factory].
func (f Factory) Artifacts(ctx context.Context, definition []byte) (chunk.Artifacts, error) {
	b := &blueprint{}
	if err := wire.Unmarshal(definition, b); err != nil {
		return nil, err
	}
	b.Maker.registry = f.Registry
	return b, b.checkVersions(ctx)
}

// ofRole makes the step's only artifact of a role, if it has one.
func ofRole[A any](ctx context.Context, b *blueprint, role plugins.Role, partition executioncontext.Context) (made A, err error) {
	for _, u := range b.Chunked {
		if u.Role == role {
			return build[A](ctx, b.Maker, u, partition)
		}
	}
	return made, nil
}

func (b *blueprint) Processor(ctx context.Context, partition executioncontext.Context) (artifact.Processor, error) {
	var list processors
	for _, u := range b.Chunked {
		if u.Role != plugins.RoleProcessor {
			continue
		}
		made, err := build[artifact.Processor](ctx, b.Maker, u, partition)
		if err != nil {
			return nil, errors.Join(err, list.Close())
		}
		if len(u.Path) == 1 {
			return made, nil
		}
		list = append(list, made)
	}
	if list == nil {
		return nil, nil
	}
	return list, nil
}

func (b *blueprint) Writer(ctx context.Context, partition executioncontext.Context) (artifact.Writer, error) {
	return ofRole[artifact.Writer](ctx, b, plugins.RoleWriter, partition)
}

func (b *blueprint) Hooks(ctx context.Context, partition executioncontext.Context) (artifact.Hooks, error) {
	return b.Maker.hooks(ctx, b.Hooked, partition)
}

// Properties implements [chunk.Binder].
func (b *blueprint) Properties(ctx context.Context, partition executioncontext.Context) map[string]string {
	scope := b.Maker.Scope
	scope.Partition = partition
	// The step's own context has them too, so each variable has a value or a fallback.
	expanded, _ := b.Bound.Expand(func(name string) (string, error) { return resolve(ctx, scope, name) })
	bound := map[string]string{}
	for _, e := range expanded.Entries {
		bound[e.Key] = e.Value.Text
	}
	return bound
}

// under puts an artifact's error under its path, so that a mistake can be located.
func under(err error, path ...string) error {
	mistake, ok := errors.AsType[*property.Error](err)
	if !ok {
		return fmt.Errorf("%s: %w", strings.Join(path, ": "), err)
	}
	return fault.Fatal.Wrap(property.At(mistake, path...))
}

func resolve(ctx context.Context, scope artifact.Scope, variable string) (string, error) {
	if name, ok := strings.CutPrefix(variable, envPrefix); ok {
		if value, isSet := os.LookupEnv(name); isSet {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is %w", name, property.ErrUnset)
	}
	if key, ok := strings.CutPrefix(variable, partitionPrefix); ok {
		return lookUp(scope.Partition, "the partition's value", key)
	}
	if key, ok := strings.CutPrefix(variable, contextPrefix); ok {
		return lookUp(artifact.JobOf(ctx).Data(), "the earlier steps' value", key)
	}
	if value, isSet := scope.Parameters[variable]; isSet {
		return value, nil
	}
	return "", fmt.Errorf("the parameter %s is %w; add %[1]s=VALUE to the command", variable, property.ErrUnset)
}

func lookUp(values executioncontext.Context, what, key string) (string, error) {
	if value, isSet := values.Text(key); isSet {
		return value, nil
	}
	return "", fmt.Errorf("%s %q is %w; %s", what, key, property.ErrUnset, suggest.Hint(key, values.Keys()))
}
