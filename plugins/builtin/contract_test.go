package builtin_test

import (
	"bytes"
	"compress/gzip"
	"context"
	dbsql "database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/examples/ledger"
	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/builtin"
	"github.com/millrace/millrace/plugins/plugintest"
)

// props is an artifact's properties, with its name under ref if it is an inner one.
type props = map[string]any

// contractSite has the files of the sample, in each format.
type contractSite struct{ dir string }

const sampleSize = 9

// sampleLine returns the values of a record. One is bad, and accounts come in runs.
func sampleLine(id int) (account, amount, memo string) {
	account, amount = fmt.Sprintf("%03d", id/3), fmt.Sprintf("%d.50", id)
	if id == 5 {
		amount = "none"
	}
	return account, amount, []string{"plain", "a, \"b\"\nc", "Zoë 東", ""}[id%4]
}

func newContractSite(t *testing.T) contractSite {
	files := map[string]string{}
	spell := func(name, head, separator, tail string, line func(id int, account, amount, memo string) string) {
		var lines []string
		for id := 1; id <= sampleSize; id++ {
			account, amount, memo := sampleLine(id)
			lines = append(lines, line(id, account, amount, memo))
		}
		files[name] = head + strings.Join(lines, separator) + tail
	}
	spell("in.csv", "id,account,booked,amount,currency,memo\n", "\n", "\n", func(id int, account, amount, memo string) string {
		return fmt.Sprintf(`%d,%s,2026-03-04,%s,eur,"%s"`, id, account, amount, strings.ReplaceAll(memo, `"`, `""`))
	})
	object := func(id int, account, amount, memo string) string {
		return fmt.Sprintf(`{"id": %d, "account": %q, "amount": %q, "memo": %q}`, id, account, amount, memo)
	}
	spell("in.jsonl", "", "\n", "\n", object)
	spell("in.json", "[\n", ",\n", "\n]", object)
	spell("in.xml", "<all>\n", "\n", "\n</all>", func(id int, account, amount, memo string) string {
		return fmt.Sprintf(`<row><id>%d</id><account>%s</account><amount>%s</amount><memo>%s</memo></row>`, id, account, amount, memo)
	})
	spell("in.txt", "", "\r\n", "\r\n", func(id int, account, amount, _ string) string { return fmt.Sprintf("%2d%s%6s", id, account, amount) })
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, files["in.csv"])
	_ = packer.Close() // a Buffer takes everything
	files["in.csv.gz"] = packed.String()

	s := contractSite{t.TempDir()}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func (s contractSite) subject(name string, properties props) plugintest.Subject {
	all := append(builtin.Artifacts(builtin.Options{}), ledger.Reader, ledger.Ranges, ledger.Fee, ledger.Writer)
	return plugintest.Subject{Registry: plugintest.Compiled(all...), Ref: plugins.Use(name, properties), Dir: s.dir}
}

func (s contractSite) reader(name string, properties props) plugintest.Reader {
	return plugintest.Reader{Subject: s.subject(name, properties), Records: sampleSize}
}

func (s contractSite) processor(name string, properties props) plugintest.Processor {
	return plugintest.Processor{Subject: s.subject(name, properties), Input: sampleRecords()}
}

func (s contractSite) writer(name string, properties props, refused ...string) plugintest.Writer {
	return plugintest.Writer{Subject: s.subject(name, properties), Records: sampleRecords(), Refused: refused}
}

func sampleRecords() plugintest.Records {
	records := plugintest.Records{Schema: record.Schema{
		{Name: "id", Kind: "int"}, {Name: "account", Kind: "text"}, {Name: "booked", Kind: "date"}, {Name: "amount", Kind: "decimal"},
		{Name: "currency", Kind: "text"}, {Name: "fee", Kind: "decimal"}, {Name: "memo", Kind: "text"},
	}}
	for id, memo := range []string{"plain", "a, \"b\"\nc", "Zoë", "", plugintest.Null, "<&>", "=1", "last"} {
		records.Rows = append(records.Rows, []string{strconv.Itoa(id), fmt.Sprintf("%03d", id/3), "2026-03-04", strconv.Itoa(id) + ".00", "eur", "0.10", memo})
	}
	return records
}

// sampleWith returns one more record.
func sampleWith(amount, memo string) []string {
	return []string{"99", "000", "2026-03-04", amount, "eur", "0.10", memo}
}

type contract interface{ Check(context.Context) error }

func checkContracts(t *testing.T, contracts map[string]contract) {
	for name, c := range contracts {
		t.Run(name, func(t *testing.T) {
			if err := c.Check(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestContractsOfFilesAndProcessors(t *testing.T) {
	s := newContractSite(t)
	types := props{"id": "int", "amount": "decimal"}
	ranges := s.reader("ledger-reader", props{"path": "in.csv", "start": "${partition.start:-0}", "end": "${partition.end:-0}"})
	ranges.Partitioner = plugins.Use("ledger-ranges", props{"path": "in.csv"})
	groups := s.reader("group", props{"reader": props{"ref": "csv", "path": "in.csv"}, "by": "account", "aggregates": props{"lines": "rows()"}})
	groups.Records = 4
	fields := []props{{"name": "id", "width": 2, "type": "int"}, {"name": "account", "width": 3}, {"name": "amount", "width": 6, "type": "decimal"}}
	grouped := func(c plugintest.Reader) plugintest.Reader {
		c.Key = []string{"account"}
		return c
	}
	twice := s.reader("csv", props{"path": []string{"in.csv", "in.csv.gz"}, "types": types})
	twice.Records *= 2
	checkContracts(t, map[string]contract{
		"read csv":       grouped(s.reader("csv", props{"path": "in.csv", "types": types})),
		"read fixed":     grouped(s.reader("fixed", props{"path": "in.txt", "fields": fields})),
		"read jsonl":     grouped(s.reader("jsonl", props{"path": "in.jsonl", "types": types})),
		"read json":      grouped(s.reader("json", props{"path": "in.json", "types": types})),
		"read xml":       grouped(s.reader("xml", props{"path": "in.xml", "record": "row", "types": types})),
		"read two files": twice,
		"read groups":    groups,
		"read a ledger":  ranges,

		"expr":       s.processor("expr", props{"filter": "id != 1", "set": props{"share": "round(10 / amount, 2)"}}),
		"lookup":     s.processor("lookup", props{"from": props{"ref": "csv", "path": "in.csv", "types": props{"id": "int"}}, "on": "id", "add": "memo", "rename": props{"memo": "other"}}),
		"ledger-fee": s.processor("ledger-fee", nil),

		"write csv":        s.writer("csv", props{"path": "out.csv", "encoding": "windows-1252"}, sampleWith("1.00", "東")...),
		"write rolled csv": s.writer("csv", props{"path": "out.csv.zst", "roll": props{"records": 3}, "manifest": "list.json"}),
		"write fixed":      s.writer("fixed", props{"path": "out.txt", "fields": fields, "trailer": []props{{"value": "T"}, {"width": 10, "sum": "amount"}}}, sampleWith("1234567.00", "")...),
		"write jsonl":      s.writer("jsonl", props{"path": "out.jsonl.gz"}),
		"write json":       s.writer("json", props{"path": "out.json", "records": "data.items"}),
		"write xml":        s.writer("xml", props{"path": "out.xml", "attributes": "id"}, sampleWith("1.00", "\x01")...),
		"write a ledger":   s.writer("ledger-writer", props{"path": "out.csv"}, sampleWith(plugintest.Null, "")...),
		"route to files": s.writer("route", props{"to": []props{
			{"when": "amount < 3", "writer": props{"ref": "csv", "path": "small.csv.gz"}},
			{"when": "amount < 50", "writer": props{"ref": "csv", "path": "all.csv", "roll": props{"records": 3}}},
		}}, sampleWith("50.00", "")...),
	})
}

func TestContractsOfDatabases(t *testing.T) {
	connect := func(t *testing.T, driver, source string) *dbsql.DB {
		db, err := dbsql.Open(driver, source)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		return db
	}
	t.Run("PostgreSQL", func(t *testing.T) {
		url := testserver.NewPostgres(t).URL("postgres")
		checkDatabase(t, url, connect(t, "pgx", url))
	})
	t.Run("MariaDB", func(t *testing.T) {
		var server testserver.SharedMariaDB
		t.Cleanup(server.Close)
		url, db := server.Database(t)
		checkDatabase(t, url, db)
	})
	t.Run("SQLite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "target.db")
		checkDatabase(t, "sqlite:"+path, connect(t, "sqlite", path))
	})
}

// checkDatabase has the artifacts reach a database by url, and looks at it through db.
func checkDatabase(t *testing.T, url string, db *dbsql.DB) {
	run := func(statement string) {
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}
	table := func(name string) props {
		run("create table " + name + " (id bigint primary key, account varchar(3), booked date, amount decimal(14,2) check (amount >= 0), " +
			"currency text, fee decimal(14,2), memo text)")
		return props{"url": url, "table": name}
	}
	s := contractSite{t.TempDir()}
	storeIn := func(table, writer string, properties props) plugintest.Writer {
		c := s.writer(writer, properties, sampleWith("-1.00", "")...)
		c.Atomic = properties["atomic"] != nil
		c.Stored = func(ctx context.Context) (ids []string, _ error) {
			rows, err := db.QueryContext(ctx, "select id from "+table)
			if err != nil {
				return nil, err
			}
			defer rows.Close()
			for rows.Next() {
				ids = append(ids, "")
				if err := rows.Scan(&ids[len(ids)-1]); err != nil {
					return nil, err
				}
			}
			return ids, rows.Err()
		}
		return c
	}

	table("source")
	for id := 1; id <= sampleSize; id++ {
		account, _, memo := sampleLine(id)
		run(fmt.Sprintf("insert into source values (%d, '%s', '2026-03-04', %[1]d.50, 'eur', null, '%[3]s')", id*id, account, memo))
	}
	byID := s.reader("sql", props{"url": url, "query": "select * from source", "key": "id"})
	byAccount := s.reader("sql", props{"url": url, "query": "select * from source", "key": []string{"account", "id"}})
	byAccount.Key = []string{"account"}
	upsert, atomic, first, second := table("upserted"), table("staged"), table("routed"), table("copied")
	upsert["mode"], upsert["key"], atomic["atomic"], first["ref"], second["ref"] = "upsert", "id", true, "sql", "sql"
	checkContracts(t, map[string]contract{
		"read":                byID,
		"read by two columns": byAccount,
		"insert":              storeIn("inserted", "sql", table("inserted")),
		"upsert":              storeIn("upserted", "sql", upsert),
		"all or nothing":      storeIn("staged", "sql", atomic),
		"route": storeIn("routed", "route", props{"to": []props{
			{"writer": first}, {"when": "id > 2", "writer": second}, {"writer": props{"ref": "csv", "path": "copy.csv"}},
		}}),
	})
}
