// Package plugintest checks that an artifact keeps the contracts on which
// restarts and scaling rest. The artifact may be compiled in, or served by a
// plugin in any language:
//
//	orders := plugintest.Subject{
//		Registry: plugintest.Executable(t, "plugins/orders.py"),
//		Ref:      plugins.Use("orders", map[string]any{"path": "testdata/orders.tsv"}),
//	}
//	if err := (plugintest.Reader{Subject: orders, Records: 12}).Check(t.Context()); err != nil {
//		t.Error(err)
//	}
//
// Each Check returns the first breach that it finds.
package plugintest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/host"
	"github.com/millrace/millrace/plugins/property"
)

// Subject is the artifact to check.
type Subject struct {
	// Registry has it, and any that its properties name.
	Registry plugins.Registry
	// Ref may hold ${partition.KEY}, with a fallback for the whole input.
	Ref plugins.Ref
	// Dir is where relative paths start. Left out, the working folder.
	Dir string
}

// Compiled returns the registry of artifacts in this binary.
func Compiled(artifacts ...plugins.Artifact) plugins.Registry {
	return plugins.Registry{Compiled: artifacts}
}

// Executable returns the registry of one plugin, which is granted the named
// variables and ends with the test.
func Executable(t testing.TB, path string, env ...string) plugins.Registry {
	t.Helper()
	dir := t.TempDir()
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.Symlink(path, filepath.Join(dir, filepath.Base(path)))
	}
	var folder *host.Folder
	if err == nil {
		folder, err = host.Open(host.Config{Dir: dir, Env: env, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = folder.Close() }) // it ends the plugin by force if need be
	return plugins.Registry{Plugins: folder}
}

// create makes a new instance, as a lane does.
func create[A any](ctx context.Context, s Subject, role plugins.Role, partition executioncontext.Context) (made A, err error) {
	dir, err := filepath.Abs(s.Dir)
	if err != nil {
		return made, err
	}
	found, err := s.Registry.Find(ctx, role, s.Ref.Name)
	if err != nil {
		return made, err
	}
	properties, err := s.Ref.Properties.Expand(func(name string) (string, error) {
		if value, isSet := partition.Text(strings.TrimPrefix(name, "partition.")); isSet {
			return value, nil
		}
		return "", fmt.Errorf("${%s} is %w", name, property.ErrUnset)
	})
	if err != nil {
		return made, err
	}
	scope := artifact.Scope{Job: "plugintest", Step: "check", Dir: dir, Partition: partition}
	return plugins.Make[A](plugins.WithRegistry(artifact.WithScope(ctx, scope), s.Registry), found, properties)
}

// Null stands for NULL in [Records].
const Null = "\x00NULL"

// Records is a sample to process or write. Values have their canonical spelling.
type Records struct {
	Schema record.Schema
	Rows   [][]string
}

func (r Records) check(least int) error {
	if len(r.Rows) < least || slices.ContainsFunc(r.Rows, func(row []string) bool { return len(row) != len(r.Schema) }) {
		return fmt.Errorf("the sample needs %d rows or more, each with a value for each column", least)
	}
	return nil
}

func (r Records) batch(rows ...[]string) record.Batch {
	batch := record.NewBatch(r.Schema, len(rows))
	for _, row := range rows {
		for i, value := range row {
			if value == Null {
				batch[i].AppendNull()
			} else {
				batch[i].Append(value)
			}
		}
	}
	return batch
}

// spell returns each record as text, once its values have proved canonical.
func spell(schema record.Schema, batch record.Batch) (rows []string, _ error) {
	if err := batch.Fits(schema); err != nil {
		return nil, err
	}
	for i, column := range batch {
		if column.Len() != batch.Len() {
			return nil, fmt.Errorf("column %q has %d values, and the first has %d", schema[i].Name, column.Len(), batch.Len())
		}
		for row := range column.Len() {
			text, present := column.At(row)
			if normal, err := schema[i].Kind.Normalize(text); present && (err != nil || normal != text || !utf8.ValidString(text)) {
				return nil, fmt.Errorf("column %q: %q is not the canonical spelling of a value of kind %s", schema[i].Name, text, schema[i].Kind)
			}
		}
	}
	for row := range batch.Len() {
		rows = append(rows, string(batch.RowJSON(schema, row)))
	}
	return rows, nil
}

// same names the first difference between two lists of records.
func same(got, want []string) error {
	for i := range max(len(got), len(want)) {
		switch {
		case i == len(got):
			return fmt.Errorf("%d of %d records are missing, first %s", len(want)-i, len(want), want[i])
		case i == len(want):
			return fmt.Errorf("%d records are too many, first %s", len(got)-i, got[i])
		case got[i] != want[i]:
			return fmt.Errorf("record %d is %s, and should be %s", i+1, got[i], want[i])
		}
	}
	return nil
}

// during says what was being checked when err, if any, came about.
func during(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}

// lacks reports whether err is a proxy's word that its artifact has no such method.
func lacks(err error) bool { return errors.Is(err, errors.ErrUnsupported) }
