package main

import (
	"strings"

	"github.com/millrace/millrace/internal/ledgerdata"
)

// jobOf returns a job file whose one step has these keys.
func jobOf(keys ...string) string {
	return "job: bench\nsteps:\n  - step: work\n    " + strings.Join(keys, "\n    ") + "\n"
}

// threaded returns the side that runs a step of these keys on threads.
func threaded(keys ...string) side { return side{job: jobOf(append(keys, threads)...)} }

// reader and writer return the key for a ledger in a file, with more properties.
func reader(ref string, more ...string) string {
	return `reader: {ref: ` + ref + `, path: "${input}", ` + strings.Join(append(more, types), ", ") + "}"
}

func writer(ref string, more ...string) string {
	return `writer: {ref: ` + ref + `, path: "${output}", ` + strings.Join(append(more, columns), ", ") + "}"
}

const (
	threads    = "throttle-limit: 4"
	remote     = "remote: true"
	partitions = "partition: {ref: auto, grid-size: 8}"

	types    = "types: {id: int, booked: date, amount: decimal}"
	columns  = "columns: [id, account, booked, amount, currency, fee, memo]"
	rule     = `processor: {ref: expr, filter: amount != 0, set: {currency: upper(currency), fee: "round(amount * 0.015, 2)"}}`
	goRule   = "processor: {ref: ledger-fee}"
	sqlIn    = `reader: {ref: sql, url: "${db}", query: select * from ledger, key: id}`
	sqlOut   = `writer: {ref: sql, url: "${db}", table: ledger, ` + columns + "}"
	upsert   = `writer: {ref: sql, url: "${db}", table: ledger, mode: upsert, key: id, ` + columns + "}"
	wholeOut = `writer: {ref: csv, path: "${output}"}`
)

var (
	csvIn, csvOut = reader("csv"), writer("csv")
	fileToFile    = threaded(csvIn, rule, csvOut)
	fileToTable   = threaded(csvIn, rule, sqlOut)
	tableToFile   = side{job: jobOf(partitions, sqlIn, csvOut)}

	remoteToFile  = side{job: jobOf(remote, csvIn, rule, csvOut), slaves: 2}
	remoteToTable = side{job: jobOf(remote, csvIn, rule, sqlOut), slaves: 2}
)

// The yardsticks that several groups use.
var (
	plain  = side{title: "plain", command: []string{"plain", "${input}", "${output}"}}
	copyIn = side{title: "copy", command: postgres.load("ledger", "${finished.csv}")}
	// The table is in order only by chance.
	copyOut = side{title: "copy", command: psql(`\copy ledger to '${output}' csv header`), unordered: true}
	ledger  = obvious("ledger", "${input}", "${output}")
)

func obvious(args ...string) side {
	return side{title: "obvious", command: append([]string{"obvious"}, args...)}
}

// loaded is the table ledger as a target, and exported as a source.
func loaded(e *engine) table {
	return table{engine: e, name: "ledger", create: e.ledger, want: "finished.csv"}
}

func exported(e *engine) table {
	return table{engine: e, name: "ledger", create: e.ledger, holds: "finished.csv"}
}

// upserted is the table ledger before and after an upsert.
func upserted(holds, want string) table {
	return table{engine: postgres, name: "ledger", create: ledgerdata.Table, holds: holds, want: want}
}

// copyAndMerge is the usual way to upsert a file: the rows of query, over a copy of it, go into the table.
func copyAndMerge(file, query string) side {
	return side{title: "copy and merge", command: psql(
		"begin", "create temporary table staged (like ledger, line serial)",
		`\copy staged (id, account, booked, amount, currency, fee, memo) from '`+file+`' csv header`,
		"insert into ledger "+query+" on conflict (id) do update set (account, booked, amount, currency, fee, memo) = "+
			"(excluded.account, excluded.booked, excluded.amount, excluded.currency, excluded.fee, excluded.memo)",
		"commit")}
}
