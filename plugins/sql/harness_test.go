package sql_test

import (
	"crypto/rand"
	dbsql "database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql"
)

const (
	// null stands for NULL in the rows that tests spell out.
	null = "NULL"
)

var server testserver.SharedPostgres

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	code := m.Run()
	server.Close()
	mariadbServer.Close()
	os.Exit(code)
}

// fixture is a database, and the artifacts of one process that uses it.
type fixture struct {
	testing.TB
	url       string
	registry  plugins.Registry
	variables map[string]string
	engine    engine
	// stepKey is random, because a MariaDB server knows sessions by it in all its databases.
	stepKey string
	client  *dbsql.DB // nil for PostgreSQL
}

func setUp(t *testing.T, statements ...string) *fixture {
	t.Helper()
	t.Parallel()
	return fixtureAt(t, server.Database(t, statements...))
}

func fixtureAt(t testing.TB, url string) *fixture {
	return &fixture{TB: t, url: url, stepKey: strings.ToLower(rand.Text()),
		registry: plugins.Registry{Compiled: slices.Concat(sql.Artifacts(), csv.Artifacts())}}
}

// in returns the fixture for use in a subtest.
func (f *fixture) in(t *testing.T) *fixture {
	inner := *f
	inner.TB = t
	return &inner
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// refused checks an error's class, and that its message has each of the texts.
func (f *fixture) refused(err error, class fault.Class, texts ...string) {
	f.Helper()
	if err == nil || fault.ClassOf(err).Name() != class.Name() {
		f.Fatalf("got %v of class %s, want an error of class %s", err, fault.ClassOf(err).Name(), class.Name())
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			f.Errorf("%q lacks %q", err, text)
		}
	}
}

// mistaken checks that err is a mistake in the property at path.
func (f *fixture) mistaken(err error, path, text string) {
	f.Helper()
	mistake, ok := errors.AsType[*property.Error](err)
	if !ok || strings.Join(mistake.Path, ".") != path || !strings.Contains(mistake.Error(), text) {
		f.Errorf("got %v, want a mistake in %s with %q", err, path, text)
	}
}

func (f *fixture) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got  %.600s\nwant %.600s", got, want)
	}
}

// sql runs statements, and returns the rows of the last as "a,b;c,d".
func (f *fixture) sql(statements string) string {
	f.Helper()
	if f.client != nil {
		return f.clientSQL(statements)
	}
	conn, err := pgconn.Connect(f.Context(), f.url)
	f.must(err)
	defer conn.Close(f.Context())
	results, err := conn.Exec(f.Context(), statements).ReadAll()
	f.must(err)
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		values := slices.Repeat([]string{null}, len(row))
		for i, value := range row {
			if value != nil {
				values[i] = string(value)
			}
		}
		rows = append(rows, strings.Join(values, ","))
	}
	return strings.Join(rows, ";")
}

// account makes a role without rights, and returns its name and URL. The name is
// random because all databases of the server share their roles.
func (f *fixture) account() (role, url string) {
	f.Helper()
	role = "role" + strings.ToLower(rand.Text())
	f.sql("create role " + role + " login")
	return role, strings.Replace(f.url, "postgres@", role+"@", 1)
}

// await polls a condition of the server's, which has no event for it.
func (f *fixture) await(condition string) {
	f.Helper()
	for deadline := time.Now().Add(10 * time.Second); f.sql("select "+condition) != "t"; {
		if time.Now().After(deadline) {
			f.Fatalf("still not true: %s", condition)
		}
	}
}

func create[A any](f *fixture, role plugins.Role, ref plugins.Ref) (made A, err error) {
	found, err := f.registry.Find(f.Context(), role, ref.Name)
	if err != nil {
		return made, err
	}
	properties, err := ref.Properties.Expand(func(name string) (string, error) { return f.variables[name], nil })
	if err != nil {
		return made, err
	}
	return plugins.Make[A](f.Context(), found, properties)
}

// schemaOf reads "id:int name".
func schemaOf(text string) record.Schema {
	var schema record.Schema
	for field := range strings.FieldsSeq(text) {
		name, kind, _ := strings.Cut(field+":text", ":")
		kind, _, _ = strings.Cut(kind, ":")
		schema = append(schema, record.Field{Name: name, Kind: record.Kind(kind)})
	}
	return schema
}

// batchOf reads "a,b;c,d".
func batchOf(text string) record.Batch {
	var batch record.Batch
	for row := range strings.SplitSeq(text, ";") {
		values := strings.Split(row, ",")
		if batch == nil {
			batch = make(record.Batch, len(values))
		}
		for i, value := range values {
			if value == null {
				batch[i].AppendNull()
			} else {
				batch[i].Append(value)
			}
		}
	}
	return batch
}

// rowsOf spells a batch as batchOf reads it.
func rowsOf(batch record.Batch) []string {
	rows := make([]string, batch.Len())
	for row := range rows {
		values := slices.Repeat([]string{null}, len(batch))
		for i := range batch {
			if value, ok := batch[i].At(row); ok {
				values[i] = value
			}
		}
		rows[row] = strings.Join(values, ",")
	}
	return rows
}

// series joins the rows that format gives for the numbers from first to last.
func series(first, last int, format string) string {
	var rows []string
	for n := first; n <= last; n++ {
		rows = append(rows, fmt.Sprintf(format, n))
	}
	return strings.Join(rows, ";")
}

// target is a bound writer.
type target struct {
	artifact.TxWriter
	f      *fixture
	traits artifact.Traits
}

func (f *fixture) tryBind(config sql.WriterConfig, setup artifact.Setup) (target, error) {
	if config.URL == "" {
		config.URL = f.url
	}
	writer, err := create[artifact.TxWriter](f, plugins.RoleWriter, sql.Write(config))
	if err != nil {
		return target{}, err
	}
	if setup.Step == "" {
		setup.Step = f.stepKey
	}
	traits, err := writer.Bind(f.Context(), setup)
	return target{writer, f, traits}, err
}

var first = artifact.Owner{Epoch: 1}

// writer binds a writer, and claims lane 0 for first.
func (f *fixture) writer(config sql.WriterConfig, schema string) target {
	f.Helper()
	w, err := f.tryBind(config, artifact.Setup{Schema: schemaOf(schema)})
	f.must(err)
	_, err = w.Claim(f.Context(), first)
	f.must(err)
	return w
}

func (w target) begin(options artifact.TxOptions) artifact.Tx {
	w.f.Helper()
	tx, err := w.Begin(w.f.Context(), options)
	w.f.must(err)
	return tx
}

// stage returns an open transaction that holds the rows.
func (w target) stage(owner artifact.Owner, rows string) artifact.Tx {
	w.f.Helper()
	tx := w.begin(artifact.TxOptions{Owner: owner})
	w.f.must(tx.Write(w.f.Context(), batchOf(rows)))
	return tx
}

// write commits a batch without moving the lane, or returns the error of writing it.
func (w target) write(batch record.Batch) error {
	w.f.Helper()
	tx := w.begin(artifact.TxOptions{Owner: first})
	err := tx.Write(w.f.Context(), batch)
	w.f.must(tx.Commit(w.f.Context(), artifact.Commit{}))
	return err
}

func (f *fixture) tryReader(query string, key ...string) (artifact.Reader, error) {
	return create[artifact.Reader](f, plugins.RoleReader, f.reads(query, key...))
}

func (f *fixture) reads(query string, key ...string) plugins.Ref {
	return sql.Read(sql.ReaderConfig{URL: f.url, Query: property.Code(query), Key: key})
}

// read returns the cuts of so many records from start on, up to the first error.
func (f *fixture) read(start artifact.Start, records int, query string, key ...string) ([]artifact.Cut, error) {
	reader, err := f.tryReader(query, key...)
	if err == nil && start.Schema == nil {
		start.Schema, err = reader.Schema(f.Context())
	}
	if err == nil {
		err = reader.Open(f.Context(), start)
	}
	var cuts []artifact.Cut
	for err == nil {
		var cut artifact.Cut
		if cut, err = reader.Next(f.Context(), artifact.Limit{Records: records, Bytes: 1 << 20}); err == nil {
			cuts = append(cuts, cut)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cuts, err
}

func (f *fixture) partition(gridSize int, query string, key ...string) []executioncontext.Context {
	f.Helper()
	partitioner, err := create[artifact.Partitioner](f, plugins.RoleReader, f.reads(query, key...))
	f.must(err)
	partitions, err := partitioner.Partition(f.Context(), gridSize)
	f.must(err)
	return partitions
}

func (f *fixture) readPartitions(partitions []executioncontext.Context, records int, query string, key ...string) []artifact.Cut {
	f.Helper()
	var cuts []artifact.Cut
	for _, partition := range partitions {
		part, err := f.read(artifact.Start{Partition: partition}, records, query, key...)
		f.must(err)
		cuts = append(cuts, part...)
	}
	return cuts
}

// all spells the rows that read returned.
func (f *fixture) all(cuts []artifact.Cut, err error) string {
	f.Helper()
	f.must(err)
	var rows []string
	for _, cut := range cuts {
		rows = append(rows, rowsOf(cut.Batch)...)
	}
	return strings.Join(rows, ";")
}
