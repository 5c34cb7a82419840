package sql_test

import (
	dbsql "database/sql"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testserver"
)

// engine is a kind of database.
type engine int

const (
	postgres engine = iota
	mariadb
	sqlite
)

var mariadbServer = testserver.SharedMariaDB{Settings: []string{
	// None of these may change what the artifacts do.
	"sql-mode=NO_BACKSLASH_ESCAPES", "default-time-zone=+05:30", "max-allowed-packet=256K",
}}

// everywhere runs a test on each kind of database.
func everywhere(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	for kind, name := range []string{"postgres", "mariadb", "sqlite"} {
		t.Run(name, func(t *testing.T) { test(setUpOn(t, engine(kind))) })
	}
}

func setUpOn(t *testing.T, kind engine) *fixture {
	t.Helper()
	if kind == postgres {
		return setUp(t)
	}
	t.Parallel()
	f := fixtureAt(t, "")
	if f.engine = kind; kind == mariadb {
		f.url, f.client = mariadbServer.Database(t)
		return f
	}
	path := filepath.Join(t.TempDir(), "a b#%41.db")
	client, err := dbsql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(20000)&_pragma=synchronous(off)"}).String())
	f.must(err)
	t.Cleanup(func() { f.must(client.Close()) })
	f.url, f.client = "sqlite:"+path, client
	return f
}

// pick returns the text for PostgreSQL, MariaDB or SQLite.
func (f *fixture) pick(texts ...string) string { return texts[f.engine] }

// clientSQL is [fixture.sql] for MariaDB and SQLite.
func (f *fixture) clientSQL(statements string) string {
	f.Helper()
	if !strings.HasPrefix(statements, "select") {
		_, err := f.client.ExecContext(f.Context(), statements)
		f.must(err)
		return ""
	}
	result, err := f.client.QueryContext(f.Context(), statements)
	f.must(err)
	defer result.Close()
	names, err := result.Columns()
	f.must(err)
	var rows []string
	for result.Next() {
		values, into := make([]dbsql.NullString, len(names)), make([]any, len(names))
		for i := range into {
			into[i] = &values[i]
		}
		f.must(result.Scan(into...))
		texts := slices.Repeat([]string{null}, len(names))
		for i, value := range values {
			if value.Valid {
				texts[i] = value.String
			}
		}
		rows = append(rows, strings.Join(texts, ","))
	}
	f.must(result.Err())
	return strings.Join(rows, ";")
}

// fill inserts the rows that format gives for the numbers from 1 to last.
func (f *fixture) fill(table string, last int, format string) {
	f.Helper()
	f.sql("insert into " + table + " values " + strings.ReplaceAll(series(1, last, "("+format+")"), ";", ","))
}
