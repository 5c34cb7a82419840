//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestAHalfDoneStepRefusesOtherValuesFromAnEarlierStep(t *testing.T) {
	t.Parallel()
	w := plainWorld(t, sequential)
	db := w.newDatabase("sqlite", "DB", "create table t (id int primary key, n int); insert into t values (1, 1), (2, 0), (3, 1)")
	w.write("job.yaml", `job: window
steps:
  - step: window
    allow-start-if-complete: true
    batchlet: {ref: sql, url: "${env.DB}", statement: select max(id) as last from t}
  - step: copy
    chunk: 1
    reader: {ref: sql, url: "${env.DB}", query: "select * from t where id <= ${context.last}", key: id}
    processor: {ref: expr, set: {n: 1 / n}}
    writer: {ref: csv, path: out.csv}`)
	w.run().expect(1, "zero")
	db.do("update t set n = 1; insert into t values (4, 1)")
	w.run().expect(1, `${context.last} was \"3\"`, `made it \"4\"`)
	db.do("delete from t where id = 4")
	w.run().expect(0)
	same(t, w.read("out.csv"), "id,n\n1,1\n2,1\n3,1\n")
}

func TestASwappedFileIsNoticedUnderEachPartitioner(t *testing.T) {
	t.Parallel()
	for partitioner, path := range map[string]string{"{ref: auto}": "in-*.csv", "{ref: files, path: in-*.csv}": "${partition.file}"} {
		t.Run(partitioner, func(t *testing.T) {
			t.Parallel()
			w := plainWorld(t, sequential)
			db := w.newDatabase("postgres", "DB", "create table t (id int primary key)")
			w.write("job.yaml", fmt.Sprintf(`job: load
steps:
  - step: load
    partition: %s
    reader: {ref: csv, path: %q, types: {id: int}}
    writer: {ref: sql, url: "${env.DB}", table: t}`, partitioner, path))
			w.write("in-a.csv", "id\n1\n")
			w.write("in-b.csv", "id\n2\n")
			w.write("in-c.csv", "id\nthree\n")

			// The repository has not yet heard that in-a.csv is done, unless the kill is slow.
			release := db.obstruct("insert into t values (2)")
			master := w.run()
			eventually(t, "the first file", func() bool { return db.count("t") == 1 })
			master.kill()
			release()
			w.write("in-a.csv", "id\n9\n")
			w.run().expect(1, "in-a.csv has changed")

			w.write("in-a.csv", "id\n1\n")
			if r := decode[report](w.run().expect(1)); !strings.HasPrefix(r.ReasonText, "step load: in-c.csv:2: ") {
				t.Errorf("the reason is %q", r.ReasonText)
			}
			w.write("in-c.csv", "id\n3\n")
			w.run().expect(0)
			same(t, db.lines("select id from t order by id"), "1\n2\n3\n")
		})
	}
}

func TestGroupsLookUpsAndRoutesOnEachDatabase(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"postgres", "mariadb", "sqlite"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := plainWorld(t, sequential)
			var calls, names []string
			var large, small, export string
			for account := range int64(200) {
				first, second := account*101, account*3
				calls = append(calls, fmt.Sprintf("(%d, 1, %s), (%[1]d, 2, %[3]s)", account, fixed(first, 2), fixed(second, 2)))
				names = append(names, fmt.Sprintf("(%d, 'Zoë %[1]d')", account))
				table := &small
				if first+second >= 100_00 {
					table = &large
				}
				*table += fmt.Sprintf("Zoë %d\n", account)
				export += fmt.Sprintf(`{"account":%d,"total":%s,"items":[{"n":1,"amount":%s},{"n":2,"amount":%s}],"name":"Zoë %[1]d"}`+"\n",
					account, fixed(first+second, 2), fixed(first, 2), fixed(second, 2))
			}
			db := w.newDatabase(kind, "DB", `create table calls (account int, n int, amount decimal(9,2), primary key (account, n));
				create table names (account int primary key, name varchar(20));
				create table large (account int, name varchar(20)); create table small (account int, name varchar(20));
				insert into calls values `+strings.Join(calls, ", ")+"; insert into names values "+strings.Join(names, ", "))
			w.write("job.yaml", `job: bill
steps:
  - step: bill
    chunk: 7
    partition: {ref: auto, grid-size: 3}
    reader:
      ref: group
      reader: {ref: sql, url: "${env.DB}", query: select * from calls, key: [account, n]}
      by: account
      aggregates: {total: sum(amount), items: "rows(n, amount)"}
    processor: {ref: lookup, from: {ref: sql, url: "${env.DB}", query: select * from names}, on: account, add: name}
    writer:
      ref: route
      to:
        - {when: total >= 100, writer: {ref: sql, url: "${env.DB}", table: large, columns: [account, name]}}
        - {otherwise: true, writer: {ref: sql, url: "${env.DB}", table: small, columns: [account, name]}}
        - writer: {ref: jsonl, path: out.jsonl}`)
			master := w.run()
			eventually(t, "a commit", func() bool { return db.count("small") > 0 })
			if master.kill(); master.wait() != 0 {
				w.run().wait() // it is refused if the kill came just after the end
			}
			same(t, db.lines("select name from large order by account"), large)
			same(t, db.lines("select name from small order by account"), small)
			same(t, w.read("out.jsonl"), export)
		})
	}
}
