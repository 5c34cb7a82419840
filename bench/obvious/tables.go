package main

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	_ "modernc.org/sqlite" // the driver of withSQLite
)

const (
	sqliteScheme = "sqlite:"
	// insertScheme, before a PostgreSQL URL, asks for a statement for each entry, and not for COPY.
	insertScheme = "insert:"
	insert       = "insert into ledger values ($1, $2, $3, $4, $5, $6, $7)"
)

func (e *entry) values() []any {
	return []any{string(e.ID), e.Account, e.Booked, string(e.Amount), e.Currency, string(e.Fee), e.Memo}
}

// withSQLite runs use in one transaction.
func withSQLite(url string, use func(*sql.Tx) error) error {
	db, err := sql.Open("sqlite", strings.TrimPrefix(url, sqliteScheme))
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := use(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func execSQLite(url string, statements []string) error {
	return withSQLite(url, func(tx *sql.Tx) error {
		_, err := tx.Exec(strings.Join(statements, ";"))
		return err
	})
}

func readSQLite(url string) source {
	return func(next func(*entry) error) error {
		return withSQLite(url, func(tx *sql.Tx) error {
			rows, err := tx.Query("select id, account, cast(booked as text), amount, currency, fee, memo from ledger order by id")
			if err != nil {
				return err
			}
			defer rows.Close()
			var e entry
			for err == nil && rows.Next() {
				if err = rows.Scan((*string)(&e.ID), &e.Account, &e.Booked, (*string)(&e.Amount), &e.Currency, (*string)(&e.Fee), &e.Memo); err == nil {
					err = next(&e)
				}
			}
			return errors.Join(err, rows.Err())
		})
	}
}

func writeSQLite(url string, entries source) error {
	return withSQLite(url, func(tx *sql.Tx) error {
		statement, err := tx.Prepare("insert into ledger values (?, ?, ?, ?, ?, ?, ?)")
		if err != nil {
			return err
		}
		defer statement.Close()
		return entries(func(e *entry) error {
			_, err := statement.Exec(e.values()...)
			return err
		})
	})
}

// withPostgres runs use in one transaction.
func withPostgres(url string, use func(context.Context, pgx.Tx) error) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return use(ctx, tx) })
}

func copyToPostgres(url string, entries source) error {
	return withPostgres(url, func(ctx context.Context, tx pgx.Tx) error {
		r, w := io.Pipe()
		defer r.Close()
		go func() { w.CloseWithError(writeCSV(bufio.NewWriterSize(w, bufferSize), entries)) }()
		_, err := tx.Conn().PgConn().CopyFrom(ctx, r, "copy ledger from stdin csv header")
		return err
	})
}

func insertIntoPostgres(url string, entries source) error {
	return withPostgres(url, func(ctx context.Context, tx pgx.Tx) error {
		return inBatches(entries, func(some []entry) error {
			var batch pgx.Batch
			for i := range some {
				batch.Queue(insert, some[i].values()...)
			}
			return tx.SendBatch(ctx, &batch).Close()
		})
	})
}

// tableDirectory asks once for each batch, as one must where the table may not
// fit in memory. Its connection lasts as long as the program.
func tableDirectory(url string) (directory, error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	return func(batch []entry) (map[string]string, error) {
		accounts := make([]string, len(batch))
		for i := range batch {
			accounts[i] = batch[i].Account
		}
		rows, _ := conn.Query(ctx, "select account, holder from accounts where account = any($1)", accounts) // the rows hold its error
		holders := make(map[string]string, len(batch))
		var account, holder string
		_, err := pgx.ForEachRow(rows, []any{&account, &holder}, func() error {
			holders[account] = holder
			return nil
		})
		return holders, err
	}, err
}
