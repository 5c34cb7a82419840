//go:build unix

package host_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/host"
	"github.com/millrace/millrace/plugins/sdk"
)

// patience bounds the wait for an event that must come.
const patience = 20 * time.Second

// TestMain lets this binary be the plugin too.
func TestMain(m *testing.M) {
	if os.Getenv("MILLRACE_PLUGIN") != "" {
		sdk.Serve(fixtures()...)
	}
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0") // or each plugin takes a second to end
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want %q in it", err, part)
		}
	}
}

// folderOf returns a folder that has this binary under each of the names.
func folderOf(t testing.TB, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		check(t, os.Symlink(must(os.Executable()), filepath.Join(dir, name)))
	}
	return dir
}

// site is where artifacts come from, with what they log.
type site struct {
	plugins.Registry
	folder *host.Folder
	log    logLines
}

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func compiled() site { return site{Registry: plugins.Registry{Compiled: fixtures()}} }

func served(t testing.TB, config host.Config) site {
	if config.Dir == "" {
		config.Dir = folderOf(t, "fixtures")
	}
	log := make(logLines, 1000)
	config.Log, config.Env = slog.New(slog.NewTextHandler(log, nil)), append(config.Env, "GORACE")
	folder := must(host.Open(config))
	t.Cleanup(func() { check(t, folder.Close()) })
	return site{plugins.Registry{Plugins: folder}, folder, log}
}

// awaitLog returns the next line of the log that holds text.
func (s site) awaitLog(t *testing.T, text string) string {
	t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case line := <-s.log:
			if strings.Contains(line, text) {
				return line
			}
		case <-timeout:
			t.Fatalf("%q was not logged", text)
		}
	}
}

func create[A any](t testing.TB, s site, role plugins.Role, ref plugins.Ref) (made A, _ error) {
	ctx := artifact.WithScope(t.Context(), artifact.Scope{
		Job: "job", Step: "step", Dir: "/home", Parameters: map[string]string{"p": "!"},
		Partition: executioncontext.New(executioncontext.Set("outer", true)),
	})
	found, err := s.Find(ctx, role, ref.Name)
	if err != nil {
		return made, err
	}
	return plugins.Make[A](ctx, found, ref.Properties)
}

func (s site) processor(t testing.TB, name string) artifact.Processor {
	p := must(create[artifact.Processor](t, s, plugins.RoleProcessor, plugins.Ref{Name: name}))
	must(p.Bind(t.Context(), schema()))
	return p
}

// order has the processor obey one item, and returns what it made of it.
func order(ctx context.Context, p artifact.Processor, text string) (string, error) {
	out, err := p.Process(ctx, batchOf(text))
	return strings.Join(texts(out.Batch), ""), err
}

// begin gives an order in the background.
func begin(ctx context.Context, p artifact.Processor, text string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := order(ctx, p, text)
		done <- err
	}()
	return done
}

func pidOf(t *testing.T, p artifact.Processor) int {
	return must(strconv.Atoi(must(order(t.Context(), p, "pid"))))
}

func schema() record.Schema { return record.Schema{{Name: "value", Kind: record.KindText}} }

func batchOf(values ...string) record.Batch {
	batch := record.NewBatch(schema(), len(values))
	for _, text := range values {
		batch[0].Append(text)
	}
	return batch
}

func texts(batch record.Batch) (all []string) {
	for row := range batch.Len() {
		text, _ := batch[0].At(row)
		all = append(all, text)
	}
	return all
}
