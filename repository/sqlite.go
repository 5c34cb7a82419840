package repository

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
)

// sqliteSettings leaves synchronous at FULL: a checkpoint that a power cut
// could take back would repeat output.
const sqliteSettings = "_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)&_txlock=immediate"

func openSQLite(path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	// Rejects are copies of the user's records, so a new file is private. An old
	// one is not opened: closing it would drop this process's locks on it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_ = file.Close() // nothing was written
	}
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: sqliteSettings}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return &Store{db, dialect{
		name:     goose.DialectSQLite3,
		folder:   "sqlite",
		now:      "cast(unixepoch('subsec') * 1000 as integer)",
		inList:   "in (select value from json_each($1))",
		rank:     "e.id",
		lock:     func(ctx context.Context) (func(), error) { return lockSQLite(ctx, db, path) },
		classify: classifySQLite,
	}}, nil
}

// lockSQLite also turns on the write-ahead log, which stays on for the file.
func lockSQLite(ctx context.Context, db *sql.DB, path string) (func(), error) {
	lock := flock.New(path + "-lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	unlock := func() { _ = lock.Close() }
	// This statement does not wait for those who are reading the version.
	err := chunk.Persist(ctx, func() error {
		_, err := db.ExecContext(ctx, "pragma journal_mode = wal")
		return classifySQLite(err)
	})
	if err != nil {
		unlock()
	}
	return unlock, err
}

func classifySQLite(err error) error {
	if e, ok := errors.AsType[*sqlite.Error](err); ok && e.Code()&0xff == sqlite3.SQLITE_BUSY {
		return fault.Interrupted.Wrap(err)
	}
	return err
}
