package plugins_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

type source func() ([]plugins.Artifact, error)

func (s source) Artifacts(context.Context) ([]plugins.Artifact, error) { return s() }

func named(name, doc string) plugins.Artifact {
	return plugins.Func(name, func(_ context.Context, n int) (int, error) { return n, nil }).WithDoc(doc)
}

func TestFind(t *testing.T) {
	var asked int
	var broken error
	registry := plugins.Registry{
		Compiled: []plugins.Artifact{named("fee", "built in"), named("fee", "the user's")},
		Plugins: source(func() ([]plugins.Artifact, error) {
			asked++
			return []plugins.Artifact{named("fee", "served"), named("score", "served")}, broken
		}),
	}
	if a, err := registry.Find(t.Context(), plugins.RoleProcessor, "fee"); err != nil || a.Doc != "the user's" || asked != 0 {
		t.Errorf("got %q, %v, having asked the plugins %d times", a.Doc, err, asked)
	}
	_, err := registry.Find(t.Context(), plugins.RoleReader, "fee")
	if unknown, ok := errors.AsType[*plugins.UnknownError](err); !ok || unknown.Known != nil {
		t.Errorf("a name of another role gave %v", err)
	}

	broken = io.ErrClosedPipe
	if a, err := registry.Find(t.Context(), plugins.RoleProcessor, "score"); err != nil || a.Doc != "served" {
		t.Errorf("beside a broken plugin: got %q, %v", a.Doc, err)
	}
	if _, err := registry.Find(t.Context(), plugins.RoleProcessor, "scroe"); !errors.Is(err, broken) || !strings.Contains(err.Error(), `did you mean "score"`) {
		t.Errorf("got %v", err)
	}
}

func TestMake(t *testing.T) {
	type config struct{ Path property.Path }
	a := plugins.Reader("r", func(_ context.Context, c config) (artifact.Reader, error) { panic(c.Path) })
	ctx := artifact.WithScope(t.Context(), artifact.Scope{Dir: "work"})
	_, err := plugins.Make[artifact.Reader](ctx, a, plugins.Use("r", config{"in.csv"}).Properties)
	if !fault.Panic.Has(err) || !strings.Contains(strings.ReplaceAll(err.Error(), `\`, "/"), "panic: work/in.csv") {
		t.Errorf("got %v", err)
	}
	if _, err := plugins.Make[artifact.Reader](ctx, named("fee", ""), property.Value{}); err == nil {
		t.Error("a processor passed for a reader")
	}
}
