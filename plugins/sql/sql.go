// Package sql reads the result of a query, writes a table exactly once, and runs
// statements.
//
// This package holds what is the same for every database: properties, columns,
// positions and partitions. Each database's own part implements the interfaces
// of internal/database.
package sql

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/inner"
	"github.com/millrace/millrace/plugins/internal/secret"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/mysql"
	"github.com/millrace/millrace/plugins/sql/internal/postgres"
	"github.com/millrace/millrace/plugins/sql/internal/sqlite"
)

const (
	name         = "sql"
	sqliteScheme = "sqlite:"
)

// ReaderConfig holds the reader's properties.
type ReaderConfig struct {
	URL   string            `prop:"url,required" doc:"The database: postgres://, mysql:// or mariadb:// with user:password@host:port/name, or sqlite:path."`
	Query property.Template `prop:"query,required" doc:"One SELECT. Its variables are bound as values, and never become SQL."`
	Key   []string          `doc:"The column or columns that order the result: unique together, never NULL, and best indexed. Only a look-up needs none."`
}

// WriterConfig holds the writer's properties.
type WriterConfig struct {
	URL     string   `prop:"url,required" doc:"The database: postgres://, mysql:// or mariadb:// with user:password@host:port/name, or sqlite:path."`
	Table   string   `doc:"The table to write, as name or schema.name. Give this or a statement."`
	Columns []string `doc:"The columns to write, which the records and the table must both have. Left out, all of the records'."`
	Mode    string   `default:"insert" enum:"insert,upsert" doc:"Whether a record whose key the table holds is an error, or updates that row."`
	Key     []string `doc:"For upsert, the columns of the primary key or of a unique index."`
	Atomic  bool     `doc:"Show all records at the end of the step, or none, by way of a staging table."`

	Statement   property.Template `doc:"Instead of a table, one statement to run for each record, in which :name is a field. Fields and variables are bound as values."`
	Independent bool              `doc:"The order of the records does not matter to the statement, so chunks may run side by side."`
	AllowNoRows bool              `doc:"Accept a record for which the statement changes no row, which is otherwise a constraint error."`
}

// BatchletConfig holds the batchlet's properties.
type BatchletConfig struct {
	URL       string              `prop:"url,required" doc:"The database: postgres://, mysql:// or mariadb:// with user:password@host:port/name, or sqlite:path."`
	Statement []property.Template `prop:"statement,required" doc:"One statement or a list, run in one transaction. Variables are bound as values, and never become SQL. Later steps read the row of a final SELECT as ${context.COLUMN}."`
}

// Artifacts returns the reader, the writer and the batchlet, all named sql. The
// readers and writers of one call share their connections to each URL.
func Artifacts() []plugins.Artifact {
	shared := &databases{byURL: map[string]database.Database{}}
	return []plugins.Artifact{
		secret.Track(plugins.Reader(name, shared.newReader)).WithDoc("Reads a query in the order of its key, and splits itself by key range."),
		secret.Track(plugins.Writer(name, shared.newWriter)).WithDoc("Inserts or upserts into a table, or runs a statement for each record, exactly once."),
		secret.Track(plugins.Batchlet(name, shared.newBatchlet)).WithDoc("Runs statements in one transaction."),
	}
}

// Read refers to the reader from a job that is defined in Go.
func Read(config ReaderConfig) plugins.Ref { return plugins.Use(name, config) }

// Write refers to the writer from a job that is defined in Go.
func Write(config WriterConfig) plugins.Ref { return plugins.Use(name, config) }

// Run refers to the batchlet from a job that is defined in Go.
func Run(config BatchletConfig) plugins.Ref { return plugins.Use(name, config) }

// databases holds one Database for each URL.
type databases struct {
	mu    sync.Mutex
	byURL map[string]database.Database
}

// at returns the database at url, and the secrets of the artifact being made.
func (d *databases) at(ctx context.Context, url string) (database.Database, secret.Set, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if path, isFile := strings.CutPrefix(url, sqliteScheme); isFile {
		if path = strings.TrimPrefix(path, "//"); path == "" || path == ":memory:" || strings.Contains(path, "?") {
			return nil, nil, property.Errorf("url", "expected sqlite: and the path of a file, with no options")
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(artifact.ScopeOf(ctx).Dir, path)
		}
		url = sqliteScheme + filepath.Clean(path)
	}
	db, known := d.byURL[url]
	if !known {
		var err error
		if db, err = open(url); err != nil {
			return nil, nil, property.At(err, "url")
		}
		d.byURL[url] = db
	}
	return db, secret.Of(ctx).With(db.Password(), "***"), nil
}

func open(url string) (database.Database, error) {
	switch scheme, rest, _ := strings.Cut(url, ":"); {
	case scheme+":" == sqliteScheme:
		return sqlite.Open(rest), nil
	case !strings.HasPrefix(rest, "//"):
	case scheme == "postgres" || scheme == "postgresql":
		return postgres.Open(url)
	case scheme == "mysql" || scheme == "mariadb":
		return mysql.Open(url)
	}
	return nil, errors.New("expected a URL that starts with postgres://, mysql:// or mariadb://, or sqlite:path")
}

// findColumns is [inner.Columns] for the schema of the named query or table.
func findColumns(schema record.Schema, owner, prop string, names []string) ([]int, error) {
	found, err := inner.Columns(schema, prop, names)
	if mistake, ok := errors.AsType[*property.Error](err); ok {
		return nil, property.At(fmt.Errorf("in %s: %w", owner, mistake.Err), mistake.Path...)
	}
	return found, err
}
