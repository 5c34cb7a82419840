//go:build unix

package python_test

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/cli"
	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/plugintest"
	"github.com/millrace/millrace/plugins/property"
)

const asMaster = "RUN_AS_MASTER"

// TestMain lets this binary be the master and its slaves too.
func TestMain(m *testing.M) {
	if os.Getenv(asMaster) != "" {
		cli.Main(cli.App{})
	}
	m.Run()
}

func needPython(t *testing.T) {
	t.Helper()
	if exec.Command("/usr/bin/python3", "-c", "import grpc, msgpack").Run() != nil {
		testserver.Require(t, &testserver.NotInstalledError{Program: "Python with grpc and msgpack", Package: "python3-grpcio python3-msgpack"})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// posted returns a value of each row in an outbox.
func posted(ctx context.Context, path, value string) (values []string, _ error) {
	if _, err := os.Stat(path); os.IsNotExist(err) {
		return nil, nil
	}
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	var all string
	err = db.QueryRowContext(ctx, "select coalesce(group_concat("+value+", ' ' order by id), '') from outbox").Scan(&all)
	return strings.Fields(all), err
}

func TestContracts(t *testing.T) {
	needPython(t)
	ctx, registry, outbox := t.Context(), plugintest.Executable(t, "orders.py"), filepath.Join(t.TempDir(), "outbox.db")
	subject := func(name string, properties map[string]any) plugintest.Subject {
		return plugintest.Subject{Registry: registry, Ref: plugins.Use(name, properties)}
	}
	orders := plugintest.Records{Schema: record.Schema{{Name: "id", Kind: "int"}, {Name: "customer", Kind: "text"}, {Name: "amount", Kind: "decimal"}, {Name: "points", Kind: "int"}}}
	for i, amount := range []string{"120.00", "0.00", "-1.50", "4.99", "5.00", plugintest.Null, "999999999999.99", "15.00"} {
		orders.Rows = append(orders.Rows, []string{strconv.Itoa(i), "Zoë", amount, "1"})
	}
	check(t, plugintest.Reader{Subject: subject("orders", map[string]any{"path": "orders.tsv"}), Records: 8}.Check(ctx))
	check(t, plugintest.Processor{Subject: subject("score", nil), Input: orders}.Check(ctx))

	var sheet recap.Sheet
	check(t, plugintest.Writer{
		Subject: subject("outbox", map[string]any{"path": outbox}), Records: orders, Refused: []string{"9", "", "1.00", "1"}, Idempotent: true,
		Stored: func(ctx context.Context) ([]string, error) { return posted(ctx, outbox, "id") },
	}.Check(sheet.Attach(ctx)))
	if first := recap.Of(sheet.Notes()[:2]).Totals; first[0].Value.String() != "2" || first[1].Value.String() != "120.00" {
		t.Errorf("the first write raised %v", first)
	}

	score, err := registry.Find(ctx, plugins.RoleProcessor, "score")
	check(t, err)
	_, err = plugins.Make[artifact.Processor](ctx, score, plugins.Use("score", map[string]any{"rate": "much"}).Properties)
	if err == nil || err.Error() != "rate: expected a number such as 0.1" {
		t.Errorf("got %v for a mistake", err)
	}
}

func TestJobOnThreadsAndThroughASlave(t *testing.T) {
	needPython(t)
	self, err := os.Executable()
	check(t, err)
	for _, mode := range [][]string{{"remote=false"}, {"remote=true", "--slaves", "1"}} {
		dir := t.TempDir()
		outbox := filepath.Join(dir, "outbox.db")
		master := exec.CommandContext(t.Context(), self, "run", "orders.yaml", "input=orders.tsv", "outbox="+outbox,
			"--plugins", ".", "--repo", filepath.Join(dir, "repo.db"), "--json", "--log-level", "debug")
		var log bytes.Buffer
		master.Args, master.Env, master.Stderr = append(master.Args, mode...), append(os.Environ(), asMaster+"=1", "GORACE=atexit_sleep_ms=0"), &log
		summary, err := master.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", mode, err, &log)
		}
		for _, want := range []string{`"read":8`, `"written":4`, `"filtered":1`, `"skipped":3`, `"totals":{"posted":"4","posted amount":"1120.44"}`,
			"orders.tsv from line 1", "plugin=orders.py"} {
			if !strings.Contains(string(summary)+log.String(), want) {
				t.Errorf("%s: want %s in:\n%s%s", mode, want, summary, &log)
			}
		}
		points, err := posted(t.Context(), outbox, "id || ':' || points")
		if got := strings.Join(points, " "); err != nil || got != "1:12 2:2 4:98 8:0" {
			t.Errorf("%s: the outbox holds %s (%v)", mode, got, err)
		}
	}
}

// A host that is killed closes its plugins' standard input, and does nothing else.
func TestPluginEndsWithItsHost(t *testing.T) {
	needPython(t)
	sockets, err := os.MkdirTemp("", "socket") //nolint:usetesting // a socket's path must be short
	check(t, err)
	defer os.RemoveAll(sockets)
	plugin := exec.CommandContext(t.Context(), "./orders.py")
	plugin.Env = []string{"MILLRACE_PLUGIN=artifacts", "MILLRACE_PLUGIN_LOG_LEVEL=WARN", "PLUGIN_UNIX_SOCKET_DIR=" + sockets}
	lifeline, err := plugin.StdinPipe()
	check(t, err)
	output, err := plugin.StdoutPipe()
	check(t, err)
	check(t, plugin.Start())
	handshake, err := bufio.NewReader(output).ReadString('\n')
	if err != nil || !strings.HasPrefix(handshake, "1|1|unix|") {
		t.Errorf("the handshake is %q (%v)", handshake, err)
	}
	check(t, plugin.Process.Signal(os.Interrupt))
	check(t, lifeline.Close())
	check(t, plugin.Wait())
}

// meeting has a processor whose calls end only once four of them are under way.
const meeting = `#!/usr/bin/python3 -B
import sys, threading
sys.path.append(%q)
import millrace

class Meet(millrace.Processor):
    name, everyone = "meet", threading.Barrier(4, timeout=20)

    def process(self, batch):
        self.everyone.wait()
        millrace.add("seen", 1, record=0)
        millrace.say(batch["value"][0], warning=True)
        return {}

millrace.serve(Meet)
`

func TestCallsOverlapAndKeepTheirOwnNotes(t *testing.T) {
	needPython(t)
	here, err := os.Getwd()
	check(t, err)
	script, schema := filepath.Join(t.TempDir(), "meet.py"), record.Schema{{Name: "value", Kind: "text"}}
	check(t, os.WriteFile(script, fmt.Appendf(nil, meeting, here), 0o700))
	found, err := plugintest.Executable(t, script).Find(t.Context(), plugins.RoleProcessor, "meet")
	check(t, err)
	meet, err := plugins.Make[artifact.Processor](t.Context(), found, property.Value{})
	check(t, err)
	_, err = meet.Bind(t.Context(), schema)
	check(t, err)
	var calls sync.WaitGroup
	for _, value := range []string{"a", "b", "c", "d"} {
		calls.Go(func() {
			var sheet recap.Sheet
			batch := record.NewBatch(schema, 1)
			batch[0].Append(value)
			out, err := meet.Process(sheet.Attach(t.Context()), batch)
			want := []recap.Note{{Record: 1, Total: "seen", Amount: decimal.New(1, 0)}, {Text: value, Warning: true}}
			if err != nil || out.Batch.Len() != 1 || !slices.Equal(sheet.Notes(), want) {
				t.Errorf("%s: got %d records and the notes %v (%v)", value, out.Batch.Len(), sheet.Notes(), err)
			}
		})
	}
	calls.Wait()
}
