package jobspec

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// effects is what the steps before may do to a step's input and target.
type effects struct {
	// files holds patterns.
	files []string
	// unknown is set after a batchlet, which may do anything.
	unknown bool
}

// named is an artifact with the properties that one use gives it.
type named struct {
	plugins.Artifact
	properties property.Value
}

// within returns the artifacts of uses, and all those inside them.
func (m maker) within(ctx context.Context, uses []use) (all []named) {
	for _, u := range uses {
		if found, properties, err := m.find(ctx, u); err == nil { // lookUp reports the others
			all = append(append(all, named{found, properties}), m.within(ctx, innerUses(properties, found.Properties, u.Path))...)
		}
	}
	return all
}

// all returns the step's artifacts of a role, such as the reader of a look-up.
func (c *checker) all(ctx context.Context, role plugins.Role) []named {
	return slices.DeleteFunc(c.blueprint.Maker.within(ctx, c.blueprint.Chunked), func(a named) bool { return a.Role != role })
}

// paths returns patterns for the files of the step's readers, or of its writers.
func (c *checker) paths(ctx context.Context, role plugins.Role) (paths []string) {
	for _, a := range c.all(ctx, role) {
		for _, d := range a.Properties {
			if d.Name == "path" || strings.HasSuffix(d.Type, "path") {
				paths = append(paths, c.patterns(ctx, a.properties.Get(d.Name), a.properties.Get("roll").Shape != property.Unset)...)
			}
		}
	}
	return paths
}

// patterns returns absolute patterns for the paths in a property.
func (c *checker) patterns(ctx context.Context, value property.Value, rolled bool) (patterns []string) {
	scope := c.blueprint.Maker.Scope
	value, err := value.Expand(func(name string) (string, error) {
		if strings.HasPrefix(name, partitionPrefix) || strings.HasPrefix(name, contextPrefix) {
			return "*", nil
		}
		return resolve(ctx, scope, name)
	})
	if err != nil {
		return nil
	}
	_ = value.Walk(func(scalar property.Value) error { // it never fails
		path := filepath.Clean(strings.ReplaceAll(scalar.Text, "{part}", "*"))
		if !filepath.IsAbs(path) {
			path = filepath.Join(scope.Dir, path)
		}
		if patterns = append(patterns, path); rolled { // its number may come before any extension
			dir, name := filepath.Split(path)
			patterns = append(patterns, dir+strings.ReplaceAll(name, ".", "*.")+"*")
		}
		return nil
	})
	return patterns
}

// readsEarlierOutput reports whether an input is yet to be written. What is
// there now may be last night's, with other columns.
func (c *checker) readsEarlierOutput(ctx context.Context) bool {
	return slices.ContainsFunc(c.paths(ctx, plugins.RoleReader), func(input string) bool {
		return slices.ContainsFunc(c.earlier.files, func(output string) bool {
			forth, _ := filepath.Match(input, output)
			back, _ := filepath.Match(output, input)
			return forth || back || input == output
		})
	})
}
