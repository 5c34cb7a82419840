// Package repository is the job repository on SQLite and on PostgreSQL.
//
// Both run the same statements. SQLite needs no set-up and serves one host;
// PostgreSQL lets a master on another host take a job over.
package repository

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/millrace/millrace/core/job"
)

// Store is a [job.Repository].
type Store struct {
	db      *sql.DB
	dialect dialect
}

var _ job.Repository = (*Store)(nil)

// dialect is what differs between the databases.
type dialect struct {
	name goose.Dialect
	// folder holds the migrations.
	folder string
	// now is an expression for the time in milliseconds.
	now string
	// inList tests whether a number is in $1, which is a [list].
	inList string
	// rank is e.id as the indexes on job and status have it.
	rank string
	// begin, unless empty, starts each transaction.
	begin string
	// lock keeps other processes from migrating until unlock is called.
	lock func(context.Context) (unlock func(), err error)
	// classify gives fault.Interrupted to an error that is worth a repeat.
	classify func(error) error
}

// Open opens the repository at a postgres:// URL or in a SQLite file, and
// creates it or brings it up to date.
func Open(ctx context.Context, location string) (*Store, error) {
	open := openSQLite
	if IsURL(location) {
		open = openPostgres
	}
	store, err := open(location)
	if err != nil {
		return nil, err
	}
	if err := store.migrate(ctx); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}

// IsURL reports whether location names a server, and not a file.
func IsURL(location string) bool { return strings.Contains(location, "://") }

// Close ends the connections.
func (s *Store) Close() error { return s.db.Close() }

//go:embed migrations
var migrations embed.FS

const versionTable = "millrace_version"

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations/"+s.dialect.folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(s.dialect.name, s.db, files, goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	known := sources[len(sources)-1].Version

	// A repository that is up to date needs neither a lock nor the right to
	// create tables. If this query fails, so will the migration, with the cause.
	var stored int64
	_ = s.db.QueryRowContext(ctx, "select max(version_id) from "+versionTable).Scan(&stored)
	if stored > known {
		return fmt.Errorf("it has format %d, and this Millrace reads up to %d; upgrade Millrace", stored, known)
	}
	if stored == known {
		return nil
	}
	unlock, err := s.dialect.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	_, err = provider.Up(ctx)
	return err
}

// querier is a database or a transaction.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// transact commits what write does, unless it fails.
func (s *Store) transact(ctx context.Context, write func(tx *sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return s.dialect.classify(err)
	}
	defer tx.Rollback() //nolint:errcheck // it has failed already, or committed
	if s.dialect.begin != "" {
		_, err = tx.ExecContext(ctx, s.dialect.begin)
	}
	if err == nil {
		err = write(tx)
	}
	if err == nil {
		err = tx.Commit()
	}
	return s.dialect.classify(err)
}

// change runs a statement, and returns otherwise if it changed no row.
func change(ctx context.Context, q querier, otherwise error, statement string, args ...any) error {
	result, err := q.ExecContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	if n, err := result.RowsAffected(); err != nil || n > 0 {
		return err
	}
	return otherwise
}

// collect returns what scan makes of each row of a query.
func collect[T any](ctx context.Context, q querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var one T
		if err := scan(rows, &one); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// list returns numbers as one argument, so that a statement is the same for any count of them.
func list(numbers []int64) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ",") }

// unindexed returns a text column in a form for which no planner takes an index.
func unindexed(column string) string { return column + " || ''" }

// storable returns text as a text column takes it. A reason may quote any bytes.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
