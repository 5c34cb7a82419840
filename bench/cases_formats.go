package main

import "github.com/millrace/millrace/internal/ledgerdata"

// fixedFields is the layout that obvious knows. An input leaves the fee blank.
func fixedFields(fee string) string {
	return `fields: [{name: id, width: 10, type: int, pad: " "}, {name: account, width: 10}, {name: booked, width: 10, type: date}, ` +
		`{name: amount, width: 12, ` + money + `}, {name: currency, width: 3}, {width: 10` + fee + `}, {name: memo, width: 32}]`
}

const money = `places: 2, decimal-mark: point, pad: " "`

func lookUpIn(from string) side {
	return threaded(csvIn, "processor: {ref: lookup, from: "+from+", on: account, add: holder}", wholeOut)
}

// formatCases have a row for each reader, writer and processor. The other end of each is a CSV file.
var formatCases = []benchmark{
	{
		name: "fixed-in", title: "from fixed-width", rows: 2e6, input: "flat.txt", want: "flat-finished.csv", yardstick: ledger,
		job: threaded(`reader: {ref: fixed, path: "${input}", `+fixedFields("")+"}", rule, csvOut),
	},
	{
		name: "fixed-out", title: "to fixed-width", rows: 1e6, input: "flat.csv", output: "out.txt", want: "flat-finished.csv", yardstick: ledger,
		job: threaded(csvIn, rule, `writer: {ref: fixed, path: "${output}", `+fixedFields(", name: fee, "+money)+"}"),
	},
	{name: "jsonl-in", title: "from JSON Lines", rows: 5e5, input: "ledger.jsonl", job: threaded(reader("jsonl"), rule, csvOut), yardstick: ledger},
	{name: "json-in", title: "from a JSON array", rows: 5e5, input: "ledger.json", job: threaded(reader("json"), rule, csvOut), yardstick: ledger},
	{name: "jsonl-out", title: "to JSON Lines", rows: 1e6, output: "out.jsonl", job: threaded(csvIn, rule, writer("jsonl")), yardstick: ledger},
	{name: "json-out", title: "to a JSON array", rows: 1e6, output: "out.json", job: threaded(csvIn, rule, writer("json")), yardstick: ledger},
	{name: "xml-in", title: "from XML", rows: 2e5, input: "ledger.xml", job: threaded(reader("xml", "record: entry"), rule, csvOut), yardstick: ledger},
	{
		name: "xml-out", title: "to XML", rows: 3e5, output: "out.xml",
		job: threaded(csvIn, rule, writer("xml", "root: ledger", "record: entry")), yardstick: ledger,
	},
	{name: "gzip-in", title: "from gzip", rows: 1e6, input: "ledger.csv.gz", job: fileToFile, yardstick: ledger},
	{name: "gzip-out", title: "to gzip", rows: 5e5, output: "out.csv.gz", job: fileToFile, yardstick: ledger},
	{name: "zstd-in", title: "from zstd", rows: 2e6, input: "ledger.csv.zst", job: fileToFile, yardstick: ledger},
	{name: "zstd-out", title: "to zstd", rows: 1e6, output: "out.csv.zst", job: fileToFile, yardstick: ledger},
	{
		name: "rolled", title: "to rolled files with a manifest", rows: 2e6, output: "out.manifest", yardstick: ledger,
		job: threaded(csvIn, rule, `writer: {ref: csv, path: "${run}/out.csv", roll: {records: 100000}, manifest: "${output}", `+columns+"}"),
	},
	{
		name: "mariadb-in", title: "from MariaDB, partitions", rows: 1e6, table: exported(mariadb), job: tableToFile,
		yardstick: side{title: "batch export", command: mariadb.dump("${output}"), output: "out" + mariadb.dumps},
	},
	{
		name: "mariadb-out", title: "to MariaDB", rows: 2e5, table: loaded(mariadb), output: none, job: fileToTable,
		yardstick: side{title: "load data", command: mariadb.load("ledger", "${finished.csv}")},
	},
	{
		name: "sqlite-in", title: "from SQLite, partitions", rows: 5e5, table: exported(sqlite),
		job: tableToFile, yardstick: obvious("copy", "${db}", "${output}"),
	},
	{
		name: "sqlite-out", title: "to SQLite", rows: 3e5, table: loaded(sqlite), output: none,
		job: fileToTable, yardstick: obvious("ledger", "${input}", "${db}"),
	},
	{
		name: "statement", title: "to PostgreSQL by a statement", rows: 1e5, table: loaded(postgres), output: none,
		job: threaded(csvIn, rule, `writer: {ref: sql, url: "${db}", statement: "insert into ledger (id, account, booked, amount, currency, fee, memo) `+
			`values (:id, :account, :booked, :amount, :currency, :fee, :memo)"}`),
		yardstick: obvious("ledger", "${input}", "insert:${db}"),
	},
	{
		name: "upsert", title: "to PostgreSQL by upsert, half the keys new", rows: 2e5, table: upserted("stale.csv", "finished.csv"), output: none,
		job:       threaded(csvIn, rule, upsert),
		yardstick: copyAndMerge("${finished.csv}", "select id, account, booked, amount, currency, fee, memo from staged"),
	},
	{
		name: "lookup-file", title: "look-up in a file of 50,000 accounts", rows: 1e6, input: "known.csv", want: "known-holders.csv",
		job: lookUpIn(`{ref: csv, path: "${accounts.csv}"}`), yardstick: obvious("lookup", "${input}", "${output}", "${accounts.csv}"),
	},
	{
		name: "lookup-table", title: "look-up in a table of 50,000 accounts", rows: 5e5, input: "known.csv", want: "known-holders.csv",
		table: table{engine: postgres, name: "accounts", create: "create table accounts (account text primary key, holder text)", holds: "accounts.csv"},
		job:   lookUpIn(`{ref: sql, url: "${db}", query: select * from accounts}`), yardstick: obvious("lookup", "${input}", "${output}", "${db}"),
	},
	{
		name: "group", title: "groups of ten rows, counted and summed", rows: 2e6, input: "sorted.csv", want: "sorted-totals.csv",
		job:       threaded("reader: {ref: group, "+csvIn+", by: account, aggregates: {lines: count(), total: sum(amount)}}", wholeOut),
		yardstick: obvious("group", "${input}", "${output}"),
	},
	{
		name: "route", title: "routed to PostgreSQL and a file", rows: 5e5, want: "credits.csv",
		table:     table{engine: postgres, name: "ledger", create: ledgerdata.Table, want: "debits.csv"},
		job:       threaded(csvIn, rule, "writer: {ref: route, to: [{when: amount > 0, "+sqlOut+"}, {otherwise: true, "+csvOut+"}]}"),
		yardstick: obvious("route", "${input}", "${db}", "${output}"),
	},
	{
		name: "python", title: "the processor as a Python plugin", rows: 3e5,
		job:       side{job: jobOf(threads, csvIn, "processor: {ref: python-fee}", csvOut), plugins: "python"},
		yardstick: side{title: "plain Python", command: []string{"/usr/bin/python3", "${module}/bench/python/plain.py", "${input}", "${output}"}},
	},
}
