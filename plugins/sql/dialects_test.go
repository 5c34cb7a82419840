package sql_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql"
)

// storing is a value that is written to a column of a type, and what is read back.
// A result that starts with ! is the class of the refusal.
type storing struct{ declared, value, result string }

func (f *fixture) checkStoring(cases []storing) {
	f.Helper()
	columns := []string{"id integer"}
	for i, c := range cases {
		columns = append(columns, fmt.Sprint("c", i, " ", c.declared))
	}
	f.sql("create table typed (" + strings.Join(columns, ", ") + ")")
	for i, c := range cases {
		name, batch := fmt.Sprint("c", i), batchOf(fmt.Sprint(i))
		batch = append(batch, record.Column{})
		batch[1].Append(c.value)
		var got string
		if err := f.writer(sql.WriterConfig{Table: "typed"}, "id:int "+name).write(batch); err != nil {
			got = "!" + fault.ClassOf(err).Name()
		} else {
			got = strings.TrimPrefix(f.all(f.read(beginning, 1, fmt.Sprint("select id, ", name, " from typed where id = ", i), "id")), fmt.Sprint(i, ","))
		}
		if want := strings.Replace(c.result, "=", c.value, 1); got != want {
			f.Errorf("%q in %s: got %q, want %q", c.value, c.declared, got, want)
		}
	}
}

func TestValuesComeBackOrAreRefused(t *testing.T) {
	const same, unfit, unread = "=", "!constraint", "!parse"
	everywhere(t, func(f *fixture) {
		blob, wall, instant := f.pick("bytea", "blob", "blob"), f.pick("timestamp", "datetime(6)", "datetime"), f.pick("timestamptz", "timestamp(6) null", "timestamp")
		f.checkStoring(append([]storing{
			{"bigint", "-9223372036854775808", same}, {"bigint", "9223372036854775808", unfit}, {"bigint", "1.5", unfit}, {"bigint", "x", unread},
			{"numeric(14,2)", "-12.5", "-12.50"}, {"numeric(14,2)", "999999999999.99", same}, {"numeric(14,2)", "1.259", unfit}, {"numeric(4,2)", "100", unfit},
			{"numeric(30,2)", "12345678901234567.89", f.pick(same, same, unfit)},
			{"double precision", "0.30000000000000004", same}, {"double precision", "9007199254740993", unfit},
			{"text", "007", same}, {"text", "", same}, {"text", `'\' "转账" 😀 ?`, same}, {"text", "\xff", unread},
			{"varchar(2)", "ab ", f.pick(unfit, unfit, same)}, {"boolean", "true", f.pick(same, "1", same)},
			{"date", "0001-01-01", same}, {"date", "2026-03-04T15:04:05", unfit}, {"date", "2026-02-30", unread},
			{wall, "2026-03-04T15:04:05.5", same}, {wall, "2026-03-04T15:04:05+08:00", unfit}, {wall, "2026-03-04T15:04:05.1234567", f.pick(unfit, unfit, same)},
			{instant, "2026-03-04T15:04:05.25+08:00", "2026-03-04T07:04:05.25Z"}, {"time(1)", "15:04:05.5", same},
			{blob, `\x00ff275c`, same}, {blob, `\x`, same}, {"json", `{"a": [1, "é"]}`, same},
		}, [][]storing{mariadb: {
			{"bigint unsigned", "18446744073709551615", same}, {"bigint unsigned", "-1", unfit}, {"tinyint", "128", unfit}, {"tinyint(1)", "7", same},
			{"bit(64)", "18446744073709551615", same}, {"bit(3)", "8", unfit}, {"year", "2155", same}, {"year", "26", unfit},
			{"float", "1.6777216e+07", "16777216"}, {"float", "0.1234567", same}, {"float", "16777217", unfit}, {"float(5,2)", "1.125", unfit}, {"double", "NaN", unfit},
			{"decimal(65,30)", strings.Repeat("9", 35) + "." + strings.Repeat("1", 30), same}, {"decimal(6,2) zerofill", "1.50", same},
			{"time", "-838:59:59", same}, {"time", "10:00:00.5", unfit}, {"time", "12", unread}, {"datetime", "2026-03-04T15:04:05.5", unfit},
			{"enum('it''s','2','b')", "it's", same}, {"enum('a','b')", "1", unfit}, {"enum('a','b')", "A", unfit}, {"set('a','b')", "a,b", same}, {"set('a','b')", "3", unfit},
			{"binary(2)", `\x01`, unfit}, {"tinyblob", `\x` + strings.Repeat("00", 256), unfit}, {"tinytext", strings.Repeat("a", 255) + " ", unfit},
			{"varchar(9) character set latin1", "转", unfit}, {"longtext", "a\x00b", same}, {"longtext", strings.Repeat("a", 300_000), unfit},
			{"date", "0000-00-00", ""}, // stored, and then a bad record
		}, sqlite: {
			{"uuid", "00000000-0000-0000-0000-000000000001", same}, {"string", "007", unfit}, {"string", "7", same}, {"json", "1.50", unfit},
			{"real", "NaN", unfit}, {"", "007", same}, {"text", "12345678901234567.89", same}, {"numeric", "0.0000001", same}, {"text", "a\x00b", same},
		}}[f.engine]...))
	})
}

func TestMariaDBUpsertChangesOnlyTheRowOfItsKey(t *testing.T) {
	f := setUpOn(t, mariadb)
	f.sql("create table items (id bigint auto_increment primary key, name varchar(9) unique, n integer); insert into items values (1, 'a', 0)")
	w := f.writer(upsertItems, "id:int name n:int")
	f.refused(w.write(batchOf("2,a,1")), fault.Duplicate, "another key")
	f.must(w.write(batchOf("1,a,2;0,zero,3")))
	f.equal(f.sql(allItems), "0,zero,3;1,a,2")
	_, err := f.tryBind(sql.WriterConfig{Table: "items", Mode: "upsert", Key: []string{"n"}}, artifact.Setup{Schema: schemaOf("id:int name n:int")})
	f.mistaken(err, "key", "no primary key or unique index")
}

func TestMariaDBRefusesWhatCannotRollBack(t *testing.T) {
	f := setUpOn(t, mariadb)
	f.sql("create table items (id bigint, name text) engine = MyISAM; create view seen as select * from items")
	for want, config := range map[string]sql.WriterConfig{"engine MyISAM": intoItems, "is a view": {Table: "seen"}, "cannot roll back": runs("delete from items where id = :id")} {
		_, err := f.tryBind(config, artifact.Setup{Schema: schemaOf(itemsSchema)})
		f.refused(err, fault.Fatal, want)
	}
}

func TestMariaDBSplitsAChunkToFitItsPackets(t *testing.T) {
	f := setUpOn(t, mariadb)
	f.sql(itemsTable)
	rows := series(1, 700, "%d,"+strings.Repeat("x", 1000))
	f.must(f.writer(intoItems, itemsSchema).write(batchOf(rows)))
	f.blames(f.writer(runs("update items set name = :name where id = :id"), itemsSchema).write(batchOf(rows+";701,none")), 700)
	f.equal(f.sql("select count(*) from items"), "700")
}

func TestMariaDBClaimAndEvictEndOnlyTheirOwnSessions(t *testing.T) {
	f := setUpOn(t, mariadb)
	f.sql(itemsTable)
	w, err := f.tryBind(intoItems, artifact.Setup{Schema: schemaOf(itemsSchema)})
	f.must(err)
	owners := []artifact.Owner{{Lane: 1, Epoch: 9, Ticket: 1}, {Lane: 1, Epoch: 10, Ticket: 1}, {Lane: 1, Epoch: 10, Ticket: 11}, {Lane: 11, Epoch: 9, Ticket: 1}}
	var staged []artifact.Tx
	for i, owner := range owners {
		staged = append(staged, w.stage(owner, fmt.Sprint(i, ",held")))
	}
	_, err = w.Claim(t.Context(), artifact.Owner{Lane: 1, Epoch: 10})
	f.must(errors.Join(err, w.Evict(t.Context(), owners[1])))
	impatient := w.begin(artifact.TxOptions{Owner: first, Impatient: true})
	f.must(impatient.Write(t.Context(), batchOf("0,free;1,free")))
	f.refused(impatient.Write(t.Context(), batchOf("2,locked")), fault.Contention)
	for _, tx := range staged[:2] {
		f.refused(tx.Commit(t.Context(), artifact.Commit{}), fault.Interrupted)
	}
	f.must(staged[3].Write(t.Context(), batchOf("4,alive")))
	f.must(errors.Join(staged[2].Commit(t.Context(), artifact.Commit{}), staged[3].Rollback(t.Context()), impatient.Rollback(t.Context())))
	f.equal(f.sql(allItems), "2,held")
}

func TestSQLiteChunkThatWaitsBlocksNobody(t *testing.T) {
	f := setUpOn(t, sqlite)
	f.sql(itemsTable)
	w := f.writer(intoItems, itemsSchema)
	tx := w.stage(first, "1,waits")
	f.sql("insert into items values (2, 'meanwhile')")
	f.must(tx.Commit(t.Context(), artifact.Commit{}))
	overtaken := w.stage(first, "3,waits")
	f.sql("insert into items values (3, 'meanwhile')")
	f.refused(overtaken.Commit(t.Context(), artifact.Commit{}), fault.Interrupted)
	f.equal(f.sql(allItems), "1,waits;2,meanwhile;3,meanwhile")
}

func TestSQLiteDropsNoRowAndDefersNoError(t *testing.T) {
	f := setUpOn(t, sqlite)
	f.sql("create table owners (name text primary key); create table items (id integer primary key on conflict ignore, " +
		"name text references owners deferrable initially deferred)")
	w := f.writer(intoItems, itemsSchema)
	f.refused(w.write(batchOf("1,NULL;1,NULL")), fault.Duplicate)
	f.refused(w.write(batchOf("1,nobody")), fault.Constraint, "FOREIGN KEY")
}

func TestSQLiteColumnsMayHoldAnything(t *testing.T) {
	f := setUpOn(t, sqlite)
	f.sql("create table mixed (k, n integer); insert into mixed values (2, 1), (2.5, 'x'), ('1', 3), ('a', 4)")
	cuts, err := f.read(beginning, 1, "select k, n, n + 1 as more from mixed", "k")
	f.equal(f.all(cuts, err), "2,1,2;1,3,4;a,4,5")
	f.refused(cuts[1].Bad[0].Error.Err(), fault.Parse, `column "n"`)
}

func TestMariaDBStopCancelsAStatement(t *testing.T) {
	f := setUpOn(t, mariadb)
	f.sql("create table t (id int)")
	h, err := f.batchlet("insert into t values (1)", "do sleep(60)")
	f.must(err)
	ended := make(chan error)
	go func() {
		_, err := h.Handle(f.Context(), artifact.Event{Moment: artifact.Run})
		ended <- err
	}()
	const asleep = "exists (select 1 from information_schema.processlist where db = database() and info = 'do sleep(60)')"
	f.await("if(" + asleep + ", 't', 'f')")
	_, err = h.Handle(f.Context(), artifact.Event{Moment: artifact.Stop})
	f.must(err)
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.await("if(" + asleep + ", 'f', 't')")
	f.equal(f.sql("select count(*) from t"), "0")
}

func TestMariaDBWrongPasswordIsFatalAndHidden(t *testing.T) {
	f := setUpOn(t, mariadb)
	_, err := f.tryBind(sql.WriterConfig{URL: strings.Replace(f.url, "root@", "root:Sesame42@", 1), Table: "items"}, artifact.Setup{})
	if f.refused(err, fault.Fatal, "Access denied"); strings.Contains(err.Error(), "Sesame42") {
		t.Errorf("%v shows the password", err)
	}
}
