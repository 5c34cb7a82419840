package plugins

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/plugins/property"
)

// Source offers artifacts that take effort to find, as a folder of plugins does.
// It is safe for concurrent use.
type Source interface {
	// Artifacts may return those that it found beside an error about the rest.
	Artifacts(ctx context.Context) ([]Artifact, error)
}

// Registry finds artifacts by role and name. It is safe for concurrent use
// once its fields are set.
type Registry struct {
	// Compiled holds the artifacts in this binary. A later one replaces an
	// earlier one of the same role and name.
	Compiled []Artifact
	// Plugins, which may be nil, is asked only for names that Compiled lacks,
	// so a job without plugins starts none.
	Plugins Source
}

// Find returns the artifact, or an [*UnknownError].
func (r Registry) Find(ctx context.Context, role Role, name string) (Artifact, error) {
	if name == listName {
		return Artifact{}, fmt.Errorf("expected one %s; only a step's processor may be a list, and the writer route takes several writers", role)
	}
	for _, a := range slices.Backward(r.Compiled) {
		if a.Role == role && a.Name == name {
			return a, nil
		}
	}
	all, err := r.All(ctx)
	unknown := &UnknownError{Role: role, Name: name}
	for _, a := range all {
		if a.Role == role {
			if a.Name == name {
				return a, nil
			}
			unknown.Known = append(unknown.Known, a.Name)
		}
	}
	if err != nil {
		// The name may be right, and belong to a plugin that is broken.
		return Artifact{}, fmt.Errorf("%s: %w", unknown.Error(), err)
	}
	return Artifact{}, unknown
}

// All returns the compiled artifacts, then the plugins'.
func (r Registry) All(ctx context.Context) ([]Artifact, error) {
	if r.Plugins == nil {
		return r.Compiled, nil
	}
	served, err := r.Plugins.Artifacts(ctx)
	return slices.Concat(r.Compiled, served), err
}

type registryKey struct{}

// WithRegistry returns a context in which [Inner] finds artifacts.
func WithRegistry(ctx context.Context, r Registry) context.Context {
	return context.WithValue(ctx, registryKey{}, r)
}

// Inner makes the artifact that a property of another one names. ctx is that in
// which the outer one is made, and A the interface of the role. The property's
// field has the tag role, by which validation knows of it.
func Inner[A any](ctx context.Context, role Role, ref Ref) (made A, err error) {
	registry, _ := ctx.Value(registryKey{}).(Registry)
	found, err := registry.Find(ctx, role, ref.Name)
	if err != nil {
		return made, property.At(err, RefKey)
	}
	return Make[A](ctx, found, ref.Properties)
}

// UnknownError is a name that no artifact of the role has.
type UnknownError struct {
	Role  Role
	Name  string
	Known []string
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("unknown %s %q; %s (plugins are found in the --plugins folder)", e.Role, e.Name, suggest.Hint(e.Name, e.Known))
}
