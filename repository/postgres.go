package repository

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/millrace/millrace/core/fault"
)

func openPostgres(url string) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL, and may miss the password in a malformed one.
		return nil, errors.New("expected a file or a URL such as postgres://user:password@host:5432/database")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(3)
	return &Store{db, dialect{
		name:   goose.DialectPostgres,
		folder: "postgres",
		now:    "(extract(epoch from clock_timestamp()) * 1000)::bigint",
		inList: "= any (translate($1, '[]', '{}')::bigint[])",
		rank:   "e.id + 0",
		// A master that freezes in a transaction must not block its successor.
		begin:    "set local idle_in_transaction_session_timeout = '8s'; set local synchronous_commit = on",
		lock:     func(ctx context.Context) (func(), error) { return lockPostgres(ctx, db) },
		classify: classifyPostgres,
	}}, nil
}

// lockPostgres holds its lock in a transaction, which works behind a pooler too.
func lockPostgres(ctx context.Context, db *sql.DB) (func(), error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	unlock := func() { _ = tx.Rollback() }
	if _, err = tx.ExecContext(ctx, "select pg_advisory_xact_lock(hashtext('"+versionTable+"'))"); err != nil {
		unlock()
	}
	return unlock, err
}

func classifyPostgres(err error) error {
	_, interrupted := errors.AsType[net.Error](err)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A connection exception, a shutdown, a deadlock, too many connections, an idle transaction.
		interrupted = strings.HasPrefix(e.Code, "08") || strings.HasPrefix(e.Code, "57P") ||
			strings.HasPrefix(e.Code, "40") || e.Code == "53300" || e.Code == "25P03"
	} else if errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || pgconn.SafeToRetry(err) {
		interrupted = true
	}
	if interrupted {
		return fault.Interrupted.Wrap(err)
	}
	return err
}
