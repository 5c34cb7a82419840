//go:build linux

package e2e

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"github.com/millrace/millrace/internal/ledgerdata"
	"github.com/millrace/millrace/internal/testserver"
)

// mode is a scaling mode, as the keys of a step.
type mode struct {
	name, keys          string
	remote, partitioned bool
}

var (
	sequential       = mode{name: "sequential"}
	threads          = mode{name: "threads", keys: "throttle-limit: 4"}
	remoteChunks     = mode{name: "remote-chunks", keys: "remote: true", remote: true}
	localPartitions  = mode{name: "local-partitions", keys: "partition: {ref: auto, grid-size: 5}", partitioned: true}
	remotePartitions = mode{name: "remote-partitions", keys: "partition: {ref: auto, grid-size: 5}\nremote: true", remote: true, partitioned: true}

	modes       = []mode{sequential, threads, remoteChunks, localPartitions, remotePartitions}
	remoteModes = []mode{remoteChunks, remotePartitions}
)

// target is a writer.
type target string

const (
	toFile  target = "{ref: csv, path: out.csv, columns: [id, account, booked, amount, currency, fee, memo]}"
	toTable target = `{ref: sql, url: "${env.LEDGER_DB}", table: ledger}`
)

var targets = []target{toFile, toTable}

func (t target) String() string {
	if t == toFile {
		return "file"
	}
	return "table"
}

// keylessTable cannot hide a duplicate.
var keylessTable = strings.Replace(ledgerdata.Table, " primary key", "", 1)

// each runs a parallel subtest, in a world of its own, for each mode and target.
func each(t *testing.T, modes []mode, targets []target, test func(*testing.T, *world)) {
	t.Parallel()
	for _, m := range modes {
		for _, to := range targets {
			t.Run(m.name+"/"+to.String(), func(t *testing.T) { test(t, newWorld(t, m, to)) })
		}
	}
}

// world is a folder with a ledger job, and the servers that the job needs.
type world struct {
	t      *testing.T
	dir    string
	env    []string
	mode   mode
	target target
	// master and slave are the commands. They have the probe compiled in, unless
	// usePlugins has been called.
	master, slave []string
	redis         *testserver.Redis
	database      string

	// want is the expected file, and counts the expected summary.
	want   string
	counts counts
}

func newWorld(t *testing.T, m mode, to target) *world {
	t.Parallel()
	w := bareWorld(t, m, to)
	if to != toFile {
		w.useDatabase(postgres.Database(t, keylessTable))
	}
	return w
}

func bareWorld(t *testing.T, m mode, to target) *world {
	probe := filepath.Join(bin, "probe")
	w := &world{t: t, dir: t.TempDir(), mode: m, target: to, master: []string{probe}, slave: []string{probe, "slave"}}
	// Killed processes leave lock files and sockets. A socket's path must be short.
	temp, err := os.MkdirTemp("", "w") //nolint:usetesting // see above
	w.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	w.env = []string{"MILLRACE_JSON=true", "TMPDIR=" + temp}
	if m.remote {
		w.redis = testserver.NewRedis(t)
		w.env = append(w.env, "MILLRACE_REDIS="+w.redis.URL())
	}
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) useDatabase(url string) { w.database, w.env = url, append(w.env, "LEDGER_DB="+url) }

// usePlugins switches to the plain binaries, which find the probe in a plugin.
func (w *world) usePlugins() {
	w.master, w.slave = []string{filepath.Join(bin, "master")}, []string{filepath.Join(bin, "slave")}
	w.env = append(w.env, "MILLRACE_PLUGINS="+filepath.Join(bin, "plugins"))
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

func (w *world) write(name, text string) { w.check(os.WriteFile(w.path(name), []byte(text), 0o600)) }

func (w *world) read(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.path(name))
	w.check(err)
	return string(data)
}

func (w *world) exists(name string) bool {
	_, err := os.Stat(w.path(name))
	return err == nil
}

func (w *world) await(name string) {
	w.t.Helper()
	eventually(w.t, "the file "+name, func() bool { return w.exists(name) })
}

func (w *world) replace(name, old, replacement string) {
	w.t.Helper()
	text := w.read(name)
	if !strings.Contains(text, old) {
		w.t.Fatalf("%s does not hold %q", name, old)
	}
	w.write(name, strings.Replace(text, old, replacement, 1))
}

// generate writes in.csv, and works out what must become of it.
func (w *world) generate(rows int) {
	var input bytes.Buffer
	w.check(ledgerdata.Generate(&input, rows, 7))
	w.write("in.csv", input.String())
	w.expectFrom(input.String())
}

func (w *world) expectFrom(input string) {
	var want strings.Builder
	w.check(ledgerdata.Convert(&want, strings.NewReader(input)))
	read, written := int64(len(records(w.t, input))-1), int64(len(records(w.t, want.String()))-1)
	w.want, w.counts = want.String(), counts{Read: read, Written: written, Filtered: read - written}
}

// insert puts a line before the entry of an ID.
func (w *world) insert(id int, line string) {
	w.replace("in.csv", fmt.Sprintf("\n%d,0", id), fmt.Sprintf("\n%s\n%d,0", line, id))
}

// job writes job.yaml, with the probe's properties and more keys of the step.
func (w *world) job(probe string, keys ...string) {
	keys = slices.Concat([]string{
		"reader: {ref: csv, path: in.csv, types: {id: int, booked: date, amount: decimal}}",
		"processor: {ref: probe, " + probe + "}", "writer: " + string(w.target), w.mode.keys,
	}, keys)
	w.write("job.yaml", "job: ledger\nsteps:\n  - step: convert\n    "+strings.ReplaceAll(strings.Join(keys, "\n"), "\n", "\n    ")+"\n")
}

func (w *world) command(args ...string) *process {
	w.t.Helper()
	return start(w.t, w.dir, w.env, w.master[0], slices.Concat(w.master[1:], args)...)
}

func (w *world) run(args ...string) *process {
	w.t.Helper()
	return w.command(append([]string{"run", "job.yaml"}, args...)...)
}

// startSlave starts one in another folder, where there is no job file or repository.
func (w *world) startSlave(args ...string) *process {
	w.t.Helper()
	return start(w.t, bin, w.env, w.slave[0], slices.Concat(w.slave[1:], args)...).awaitLog("ready")
}

// startSlaves starts two if the mode needs any.
func (w *world) startSlaves() (slaves []*process) {
	for w.mode.remote && len(slaves) < 2 {
		slaves = append(slaves, w.startSlave())
	}
	return slaves
}

func (w *world) redisClient() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: w.redis.Addr()})
	w.t.Cleanup(func() { _ = client.Close() })
	return client
}

// query returns a query's result as CSV.
func (w *world) query(sql string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, w.database)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	var out strings.Builder
	_, err = conn.PgConn().CopyTo(ctx, &out, "copy ("+sql+") to stdout csv")
	return out.String(), err
}

// rows returns the table's size, or -1 while the database is down.
func (w *world) rows() int64 {
	n := int64(-1)
	if text, err := w.query("select count(*) from ledger"); err == nil {
		_, err = fmt.Sscan(text, &n)
		w.check(err)
	}
	return n
}

// progress returns a number that changes whenever something is committed.
func (w *world) progress() (size int64) {
	if w.target != toFile {
		return w.rows()
	}
	for _, folder := range w.workFolders() {
		_ = filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error { // files come and go
			if err == nil && !info.IsDir() && info.Size() > 100 {
				size += info.Size()
			}
			return nil
		})
	}
	return size
}

func (w *world) workFolders() []string {
	folders, _ := filepath.Glob(w.path(".millrace-*"))
	return folders
}

// result returns what the target holds, as the file would have it.
func (w *world) result() string {
	w.t.Helper()
	if w.target == toFile {
		return w.read("out.csv")
	}
	text, err := w.query("select * from ledger order by id")
	w.check(err)
	return "id,account,booked,amount,currency,fee,memo\n" + text
}

// verify waits for a master to complete the job, and checks the target and the counts.
func (w *world) verify(master *process) {
	w.t.Helper()
	s := master.expect(0).summary()
	same(w.t, w.result(), w.want)
	if s.counts != w.counts || s.Status != "COMPLETED" {
		w.t.Fatalf("%s with %+v, want %+v", s.Status, s.counts, w.counts)
	}
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	at := 0
	for at < min(len(gotLines), len(wantLines))-1 && gotLines[at] == wantLines[at] {
		at++
	}
	t.Fatalf("%d lines, want %d; line %d is\n%s\nwant\n%s", len(gotLines), len(wantLines), at+1, gotLines[at], wantLines[at])
}

func records(t *testing.T, text string) [][]string {
	t.Helper()
	all, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return all
}
