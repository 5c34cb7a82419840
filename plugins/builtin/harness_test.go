package builtin_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/builtin"
	"github.com/millrace/millrace/plugins/property"
)

// site is a working folder, and the variables of a job that runs in it.
type site struct {
	*testing.T
	ctx       context.Context
	dir       string
	variables map[string]string
}

// siteWith returns a site whose files each hold their own name.
func siteWith(t *testing.T, files ...string) *site {
	s := &site{T: t, dir: t.TempDir()}
	s.ctx = artifact.WithScope(t.Context(), artifact.Scope{Job: "job", Step: "step", Dir: s.dir})
	for _, name := range files {
		s.write(name, name)
	}
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, content string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	s.must(os.WriteFile(s.path(name), []byte(content), 0o600))
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) equal(got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("got  %.500s\nwant %.500s", got, want)
	}
}

func (s *site) refused(err error, text string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		s.Errorf("got the error %v, want %q in it", err, text)
	}
}

func create[A any](s *site, role plugins.Role, ref plugins.Ref) (A, error) {
	s.Helper()
	found, err := plugins.Registry{Compiled: builtin.Artifacts(builtin.Options{Commands: true})}.Find(s.ctx, role, ref.Name)
	s.must(err)
	properties, err := ref.Properties.Expand(func(name string) (string, error) { return s.variables[name], nil })
	s.must(err)
	return plugins.Make[A](s.ctx, found, properties)
}

func (s *site) batchlet(ref plugins.Ref) artifact.Hook {
	s.Helper()
	h, err := create[artifact.Hook](s, plugins.RoleBatchlet, ref)
	s.must(err)
	return h
}

func (s *site) at(h artifact.Hook, moment artifact.Moment) error {
	_, err := h.Handle(s.ctx, artifact.Event{Moment: moment})
	return err
}

func (s *site) run(ref plugins.Ref) error { return s.at(s.batchlet(ref), artifact.Run) }

// mistaken checks that ref is refused as a mistake in the property at path.
func (s *site) mistaken(role plugins.Role, ref plugins.Ref, path string) {
	s.Helper()
	_, err := create[any](s, role, ref)
	if mistake, ok := errors.AsType[*property.Error](err); !ok || strings.Join(mistake.Path, ".") != path {
		s.Errorf("got %v, want a mistake in %s", err, path)
	}
}
