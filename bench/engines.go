package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/ledgerdata"
	"github.com/millrace/millrace/internal/testserver"
)

// engine is a kind of database, and the commands that work on it.
type engine struct {
	// start makes one with default settings.
	start func(context.Context, *workspace) (server, error)
	// ledger creates the table of that name.
	ledger string
	exec   func(statements ...string) []string
	// load adds the rows of a CSV file to a table.
	load func(table, path string) []string
	// dump writes the ledger, in order, to a file whose extension is dumps.
	dump  func(path string) []string
	dumps string
	// settle leaves a table as a long-lived one would be, and keeps what was
	// done to it from being written during a run.
	settle func(table string, filled bool) []string
}

// server is a database or a Redis.
type server struct {
	url   string
	port  int
	close func()
}

func psql(statements ...string) []string {
	command := []string{"psql", "--no-psqlrc", "--set", "ON_ERROR_STOP=1", "--dbname", "${db}"}
	for _, statement := range statements {
		command = append(command, "--command", statement)
	}
	return command
}

var postgres = &engine{
	start: func(context.Context, *workspace) (server, error) {
		p, err := testserver.StartPostgres()
		if err != nil {
			return server{}, err
		}
		return server{p.URL("postgres"), p.Port, p.Close}, nil
	},
	ledger: ledgerdata.Table,
	exec:   psql,
	load: func(table, path string) []string {
		return psql(fmt.Sprintf(`\copy %s from '%s' csv header`, table, path))
	},
	dump: func(path string) []string {
		return psql(`\copy (select * from ledger order by id) to '` + path + `' csv header`)
	},
	dumps: ".csv",
	settle: func(table string, filled bool) []string {
		if filled {
			return psql("vacuum analyze "+table, "checkpoint")
		}
		return psql("checkpoint")
	},
}

const mariadbName = "bench"

func mariadbClient(statements ...string) []string {
	return []string{
		"mariadb", "--no-defaults", "--host=127.0.0.1", "--port=${port}", "--user=root", "--database=" + mariadbName, "--default-character-set=utf8mb4",
		"--local-infile", "--batch", "--quick", "--execute", strings.Join(statements, ";"),
	}
}

var mariadb = &engine{
	start: func(ctx context.Context, _ *workspace) (server, error) {
		m, err := testserver.StartMariaDB()
		if err != nil {
			return server{}, err
		}
		err = createMariaDB(ctx, m)
		if err != nil {
			m.Close()
		}
		return server{m.URL(mariadbName), m.Port, m.Close}, err
	},
	ledger: ledgerdata.Table,
	exec:   mariadbClient,
	load: func(table, path string) []string {
		return mariadbClient(fmt.Sprintf(`load data local infile '%s' into table %s character set utf8mb4 `+
			`fields terminated by ',' optionally enclosed by '"' escaped by '' ignore 1 lines`, path, table))
	},
	dump:  func(path string) []string { return append(mariadbClient("select * from ledger order by id"), ">"+path) },
	dumps: ".tsv",
	settle: func(table string, _ bool) []string {
		return mariadbClient("analyze table "+table, "flush tables "+table+" for export", "unlock tables")
	},
}

func sqliteClient(statements ...string) []string {
	return append([]string{"obvious", "exec", "${db}"}, statements...)
}

var sqlite = &engine{
	start: func(_ context.Context, w *workspace) (server, error) {
		return server{url: "sqlite:" + w.path("ledger.db"), close: func() {}}, nil
	},
	// SQLite keeps a decimal exactly only as text.
	ledger: "create table ledger (id integer primary key, account text, booked date, amount text, currency text, fee text, memo text)",
	exec:   sqliteClient,
	load:   func(_, path string) []string { return []string{"obvious", "copy", path, "${db}"} },
	dump:   func(path string) []string { return []string{"obvious", "copy", "${db}", path} },
	dumps:  ".csv",
	settle: func(string, bool) []string { return sqliteClient("analyze") },
}

func startRedis() (server, error) {
	r, err := testserver.StartRedis()
	if err != nil {
		return server{}, err
	}
	return server{r.URL(), r.Port, r.Close}, nil
}

func createMariaDB(ctx context.Context, m *testserver.MariaDB) error {
	db, err := m.Connect("")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, "create database "+mariadbName)
	return err
}
