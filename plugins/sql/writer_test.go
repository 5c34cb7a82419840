package sql_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql"
)

const (
	itemsTable  = "create table items (id bigint primary key, name text check (name <> 'bad'))"
	itemsSchema = "id:int name"
	allItems    = "select * from items order by id"
)

var (
	intoItems   = sql.WriterConfig{Table: "items"}
	upsertItems = sql.WriterConfig{Table: "items", Mode: "upsert", Key: []string{"id"}}
)

func TestFailedWriteLeavesTheTransactionAsItWas(t *testing.T) {
	f := setUp(t, itemsTable)
	w := f.writer(intoItems, itemsSchema)
	for _, size := range []int{3, 300} { // by INSERT and by COPY
		f.sql("truncate items")
		tx := w.begin(artifact.TxOptions{Owner: first})
		write := func(rows string) error { return tx.Write(t.Context(), batchOf(rows)) }
		one, two := series(1, size, "%d,one"), series(1001, 1000+size, "%d,two")

		f.refused(write(one+";0,bad"), fault.Constraint, "items_name_check")
		f.must(write(one))
		f.refused(write(two+";1,again"), fault.Duplicate, "(id)=(1)")
		f.refused(write(two+";x,y"), fault.Parse, `column "id": value "x"`)
		f.must(write(two))
		f.equal(f.sql(allItems), "")
		f.must(tx.Commit(t.Context(), artifact.Commit{}))
		f.equal(f.sql(allItems), one+";"+two)
	}
}

func TestCopyNamesTheRecordToBlame(t *testing.T) {
	f := setUp(t, itemsTable, "insert into items values (0, 'held')")
	w := f.writer(intoItems, itemsSchema)
	for _, bad := range []string{"0,duplicate", "1000,bad", "NULL,no key", "1.5,half"} {
		err := w.write(batchOf(series(1, 150, "%d,a") + ";" + bad + ";" + series(151, 200, "%d,b")))
		if item, named := fault.ItemOf(err); !named || item != 150 {
			t.Errorf("%s: %v blames item %d, want 150", bad, err, item)
		}
	}
}

func TestLaterUpsertWinsAndEveryRecordIsJudged(t *testing.T) {
	f := setUp(t, itemsTable, "alter table items add kept text", "insert into items values (1, 'old', 'kept')")
	w := f.writer(upsertItems, itemsSchema)
	if !w.traits.Replaces || !w.traits.Independent {
		t.Errorf("traits are %+v", w.traits)
	}
	f.must(w.write(batchOf("1,a;2,b;1,c;2,d;3,e;01,f")))
	f.equal(f.sql(allItems), "1,f,kept;2,d,NULL;3,e,NULL")

	err := w.write(batchOf("4,a;4,b;4,bad;4,c"))
	f.refused(err, fault.Constraint)
	f.equal(f.sql("select count(*) from items"), "3")

	keysOnly := upsertItems
	keysOnly.Columns = []string{"id"}
	f.must(f.writer(keysOnly, itemsSchema).write(batchOf("3,x;4,y;4,z")))
	f.equal(f.sql("select id, name from items where id > 2 order by id"), "3,e;4,NULL")
}

func TestLateUpsertReplacesNothing(t *testing.T) {
	f := setUp(t, itemsTable, "insert into items values (1, 'newer')")
	w, err := f.tryBind(upsertItems, artifact.Setup{Schema: schemaOf(itemsSchema), Late: true})
	f.must(err)
	_, err = w.Claim(t.Context(), first)
	f.must(err)
	f.refused(w.write(batchOf("1,older")), fault.Duplicate, "(id)=(1)", "master rerun --overwrite")
	f.must(w.write(batchOf("2,missed")))
	f.equal(f.sql(allItems), "1,newer;2,missed")
}

func TestTablesOnWhichOrderMattersAreNotIndependent(t *testing.T) {
	f := setUp(t, itemsTable, `
		create function shout() returns trigger language plpgsql as $$ begin
			if new.name = 'no' then raise exception 'not that one'; end if;
			new.name = upper(new.name); return new; end $$;
		create table child (id bigint references items, name text);
		create table tree (id bigint primary key, name text, parent bigint references tree);
		create table triggered (like items);
		create trigger shout before insert on triggered for each row execute function shout();
		create table parted (like items) partition by range (id);
		create table part partition of parted default;
		create trigger shout before insert on part for each row execute function shout();
		create table ruled (like items);
		create rule away as on insert to ruled do instead insert into triggered values (new.id, new.name);
		create table behind (like items);
		create view seen as select * from behind`)
	for _, c := range []struct {
		table, holder, name string
		independent         bool
	}{
		{"items", "items", "a", true}, {"child", "child", "a", true}, {"tree", "tree", "a", false},
		{"parted", "part", "A", false}, {"ruled", "triggered", "A", false}, {"seen", "behind", "a", false},
	} {
		w := f.writer(sql.WriterConfig{Table: c.table}, itemsSchema)
		if w.traits.Independent != c.independent {
			t.Errorf("%s: Independent is %v", c.table, w.traits.Independent)
		}
		f.must(w.write(batchOf(series(1, 200, "%d,a"))))
		f.equal(f.sql("select count(*), min(name) from "+c.holder), "200,"+c.name)
	}
	f.refused(f.writer(sql.WriterConfig{Table: "triggered"}, itemsSchema).write(batchOf("1,no")), fault.Constraint, "not that one")
}

func TestDeferredConstraintFailsTheWriteAndNotTheCommit(t *testing.T) {
	f := setUp(t, itemsTable, "create table child (id bigint references items deferrable initially deferred)")
	f.refused(f.writer(sql.WriterConfig{Table: "child"}, "id:int").write(batchOf("7")), fault.Constraint, "(id)=(7)")
}

func TestNamesAreQuoted(t *testing.T) {
	f := setUp(t, `create schema "Sales %s"; create table "Sales %s"."order; ""x"".y" ("Line No" int generated always as identity, "a""b" text);
		create table lower (line_no int, "a""b" text)`)
	for table, inSQL := range map[string]string{`Sales %s."order; ""x"".y"`: `"Sales %s"."order; ""x"".y"`, "Public.LOWER": "lower"} {
		w := f.writer(sql.WriterConfig{Table: table}, `line_no:int a"b`)
		f.must(w.write(batchOf("7,x")))
		f.must(w.write(batchOf(series(8, 200, "%d,x"))))
		f.equal(f.sql("select * from "+inSQL+" order by 1"), series(7, 200, "%d,x"))
	}
}

func TestWriterMistakes(t *testing.T) {
	f := setUp(t, itemsTable, "create table derived (id int, name text generated always as ('x') stored)")
	bind := func(config sql.WriterConfig, schema string) error {
		_, err := f.tryBind(config, artifact.Setup{Schema: schemaOf(schema)})
		return err
	}
	upsertBy := func(key ...string) sql.WriterConfig {
		return sql.WriterConfig{Table: "items", Mode: "upsert", Key: key}
	}
	only := func(names ...string) sql.WriterConfig { return sql.WriterConfig{Table: "items", Columns: names} }

	f.mistaken(bind(only("id", "nane"), itemsSchema), "columns.1", `in the records: unknown column "nane"; did you mean "name"?`)
	f.mistaken(bind(only("id", "nane"), "id nane"), "columns.1", `in the table items: unknown column "nane"; did you mean "name"?`)
	f.mistaken(bind(only("id", "ID"), itemsSchema), "columns.1", "twice")
	f.mistaken(bind(intoItems, "id name extra"), "table", "list the `columns`")
	f.mistaken(bind(upsertBy("idd"), itemsSchema), "key.0", `did you mean "id"?`)
	f.mistaken(bind(upsertBy("name"), itemsSchema), "key", "no primary key or unique index")
	f.mistaken(bind(upsertBy(), itemsSchema), "mode", "needs a `key`")
	f.mistaken(bind(sql.WriterConfig{Table: "items", Key: []string{"id"}}, itemsSchema), "key", "mode: upsert")
	f.mistaken(bind(sql.WriterConfig{Table: "derived"}, itemsSchema), "columns", `"name"`)
	f.mistaken(bind(sql.WriterConfig{Table: "a.b.c"}, itemsSchema), "table", "schema.name")
	f.refused(bind(sql.WriterConfig{Table: "itmes"}, itemsSchema), fault.Fatal, `no table itmes; did you mean "items"?`)
	f.equal(f.sql("select to_regclass('millrace_checkpoint')"), null)
}

func TestAtomicLoadAppearsOnceAtPublish(t *testing.T) {
	f := setUp(t, itemsTable, `create table owners (id int primary key); insert into owners values (1);
		alter table items add serial serial, add owner int references owners; insert into items values (0, 'held')`)
	config := sql.WriterConfig{Table: "items", Atomic: true}
	const schema, loaded = "id:int name owner:int", "select count(*), max(serial) > 0 from items where id > 0"
	w := f.writer(config, schema)
	f.must(w.stage(first, series(1, 300, "%d,a,1")).Commit(t.Context(), artifact.Commit{To: 300}))

	tx := w.stage(first, "301,b,1")
	f.refused(tx.Write(t.Context(), batchOf("0,in the table,1")), fault.Duplicate)
	f.refused(tx.Write(t.Context(), batchOf("1,staged before,1")), fault.Duplicate)
	f.refused(tx.Write(t.Context(), batchOf("302,no owner,2")), fault.Constraint)
	f.must(tx.Commit(t.Context(), artifact.Commit{From: 300, To: 304}))
	f.equal(f.sql(loaded), "0,NULL")

	stray := w.stage(first, "999,never committed,1")
	for range 2 {
		f.must(f.writer(config, schema).Publish(t.Context()))
		f.equal(f.sql(loaded), "301,t")
	}
	f.refused(stray.Commit(t.Context(), artifact.Commit{From: 304, To: 305}), fault.Interrupted)
	for range 2 {
		f.must(w.Forget(t.Context()))
		f.must(w.Publish(t.Context()))
	}
	f.equal(f.sql("select count(*) from pg_class where relname like 'millrace_staging%'"), "0")
	f.equal(f.sql(loaded), "301,t")
}

func TestAtomicUpsert(t *testing.T) {
	f := setUp(t, itemsTable, "insert into items values (1, 'old'), (2, 'old')")
	config := upsertItems
	config.Atomic = true
	w := f.writer(config, itemsSchema)
	f.must(w.write(batchOf("2,a;3,a;3,b")))
	f.must(w.write(batchOf("2,c")))
	f.equal(f.sql(allItems), "1,old;2,old")
	f.must(w.Publish(t.Context()))
	f.equal(f.sql(allItems), "1,old;2,c;3,b")
}

func TestAtomicLoadThatCannotBePublishedShowsNothing(t *testing.T) {
	f := setUp(t, itemsTable)
	w := f.writer(sql.WriterConfig{Table: "items", Atomic: true}, itemsSchema)
	f.must(w.write(batchOf("1,a;2,b")))
	f.sql("insert into items values (2, 'meanwhile')")
	f.refused(w.Publish(t.Context()), fault.Fatal, "(id)=(2)")
	f.equal(f.sql(allItems+"; delete from items returning *"), "2,meanwhile")
	f.must(w.Publish(t.Context()))
	f.equal(f.sql(allItems), "1,a;2,b")
}

func TestAtomicLoadRefusesToLoseStagedRows(t *testing.T) {
	f := setUp(t, itemsTable)
	w := f.writer(sql.WriterConfig{Table: "items", Atomic: true}, itemsSchema)
	f.must(w.stage(first, "1,a").Commit(t.Context(), artifact.Commit{To: 1}))

	direct, err := f.tryBind(intoItems, artifact.Setup{Schema: schemaOf(itemsSchema)})
	f.must(err)
	_, err = direct.Claim(t.Context(), first)
	f.refused(err, fault.Fatal, "begun with `atomic: true`")

	f.sql("drop table millrace_staging_" + stepKey)
	_, err = w.Claim(t.Context(), first)
	f.refused(err, fault.Fatal, "dropped")
	f.refused(w.Publish(t.Context()), fault.Fatal, "dropped")
}

func TestValuesAreStoredExactlyOrRefused(t *testing.T) {
	f := setUp(t, "create type mood as enum ('glad'); create domain price as numeric(4,2) check (value >= 0); create domain code as varchar(2)")
	const parse, constraint = "!parse", "!constraint"
	// Each column has pairs of a value and what the table then holds.
	for column, cases := range map[string][]string{
		"smallint":       {"-32768", "-32768", " 12.00 ", "12", "32768", constraint, "7.9", constraint, "x", parse, "", parse},
		"int":            {"2147483647", "2147483647", "-2147483649", constraint},
		"bigint":         {"-9223372036854775808", "-9223372036854775808", "9223372036854775808", constraint},
		"numeric(10,2)":  {"1.259", constraint, "1.2500", "1.25", "-0.00", "0.00", "0012345678.9", "12345678.90", "123456789", constraint, "1e2", "100.00", "-.5", "-0.50", "NaN", parse, "-", parse},
		"numeric(3,-1)":  {"1230", "1230", "1231", constraint, "0", "0", "10000", constraint},
		"numeric":        {"-123456789012345678901234567890.000000000100", "-123456789012345678901234567890.000000000100", "0.00001", "0.00001", "10000", "10000"},
		"real":           {"0.1", "0.1", "16777217", constraint, "1e-50", constraint, "1e50", constraint, "+Inf", "Infinity"},
		"float8":         {"0.10000000000000001", "0.1", "9007199254740993", constraint, "1.5e+20", "1.5e+20", "NaN", "NaN", "x", parse},
		"bool":           {"true", "t", "N", "f", "maybe", parse},
		"text":           {"", "", "\\N\t\n转账", "\\N\t\n转账", "a\x00", constraint, "\xff", parse, null, null},
		"varchar(2)":     {"转账", "转账", "abc", constraint, "ab ", constraint},
		"char(2)":        {"a", "a ", "ab ", "ab", "abc", constraint},
		"name":           {strings.Repeat("n", 64), constraint},
		"date":           {"0001-01-01", "0001-01-01", "2026-03-04T00:00:00", "2026-03-04", "2026-03-04T00:00:01", constraint, "03/04/2026", parse, "today", parse, "infinity", "infinity"},
		"timestamp(3)":   {"1999-03-04T15:04:05.5", "1999-03-04 15:04:05.5", "2026-03-04T15:04:05.0001", constraint, "2026-03-04T15:04:05+08:00", constraint, "-infinity", "-infinity"},
		"timestamptz":    {"2026-03-04T15:04:05+08:00", "2026-03-04 07:04:05+00", "2026-03-04 15:04", "2026-03-04 15:04:00+00", "2026-03-04T15:04:05.1234567Z", constraint, "now", parse},
		"time(0)":        {"15:04:05.0", "15:04:05", "15:04:05.5", constraint, "25:61", parse},
		"interval":       {"90 minutes", "01:30:00", "0.0000001 seconds", constraint},
		"money":          {"1.25", "$1.25", "1.259", constraint},
		"bytea":          {`\x00ff`, `\x00ff`, "00ff", parse},
		"uuid":           {"A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0ee", parse},
		"json":           {`{"a":  1.10}`, `{"a":  1.10}`, "{", parse},
		"jsonb":          {`{"a":  1.10}`, `{"a": 1.10}`},
		"mood":           {"glad", "glad", "sad", parse, null, null},
		"price":          {"1.5", "1.50", "1.555", constraint},
		"code":           {"abc", constraint},
		"numeric(4,1)[]": {"{1.5,NULL}", "{1.5,NULL}", "{1.5,1.55}", constraint},
	} {
		t.Run(column, func(t *testing.T) {
			f := f.in(t)
			f.sql("drop table if exists typed; create table typed (v " + column + ")")
			w := f.writer(sql.WriterConfig{URL: f.url + "&timezone=UTC", Table: "typed"}, "v")
			for i := 0; i < len(cases); i += 2 {
				checkValue(w, cases[i], cases[i+1])
			}
		})
	}
}

// checkValue writes a value alone and many times over, which take different ways.
func checkValue(w target, value, want string) {
	w.f.Helper()
	one := batchOf(null)
	if value != null {
		one[0].Truncate(0)
		one[0].Append(value)
	}
	aloneErr, manyErr := w.write(one), w.write(one.Select(make([]int32, 200)))
	if class, refused := strings.CutPrefix(want, "!"); refused {
		w.f.refused(aloneErr, fault.Class{class}, `column "v": value "`)
		w.f.refused(manyErr, fault.Class{class})
		return
	}
	w.f.must(aloneErr)
	w.f.must(manyErr)
	w.f.equal(w.f.sql("set timezone = 'UTC'; delete from typed returning v"), want+strings.Repeat(";"+want, 200))
}
