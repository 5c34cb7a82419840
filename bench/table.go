package main

import (
	"context"
	"fmt"
	"os"

	"github.com/millrace/millrace/internal/ledgerdata"
	"github.com/millrace/millrace/internal/testserver"
)

// table is the table ledger, on a server of its own with default durability.
type table struct {
	*testserver.Postgres
}

func (t table) url() string { return t.URL("postgres") }

// reset makes the table anew. The checkpoint keeps one run's dirty pages from
// being written during the next.
func (t table) reset(ctx context.Context) error {
	return testserver.Exec(ctx, t.url(), "drop table if exists ledger", ledgerdata.Table, "checkpoint")
}

// fill loads finished rows, and leaves the table as a long-lived one would be.
func (t table) fill(ctx context.Context, path string) error {
	if err := t.reset(ctx); err != nil {
		return err
	}
	if _, err := t.copy(ctx, "ledger from", path).timed(); err != nil {
		return err
	}
	return testserver.Exec(ctx, t.url(), "vacuum analyze ledger", "checkpoint")
}

// copy prepares psql's \copy, with what is "ledger from" or "ledger to" a file.
func (t table) copy(ctx context.Context, what, path string) *process {
	return newProcess(ctx, []string{"PGCLIENTENCODING=UTF8"}, "psql", "--no-psqlrc", "--dbname", t.url(),
		"--command", fmt.Sprintf(`\copy %s '%s' csv header`, what, path))
}

// digest returns that of the rows as a finished file, which it writes at path.
func (t table) digest(ctx context.Context, path string) (digest, error) {
	defer os.Remove(path)
	if _, err := t.copy(ctx, "(select * from ledger order by id) to", path).timed(); err != nil {
		return digest{}, err
	}
	return digestOfFile(path)
}
