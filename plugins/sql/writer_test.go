package sql_test

import (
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
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable)
		w := f.writer(intoItems, itemsSchema)
		for _, size := range []int{3, 300} { // by INSERT and by COPY
			f.sql("delete from items")
			tx := w.begin(artifact.TxOptions{Owner: first})
			write := func(rows string) error { return tx.Write(f.Context(), batchOf(rows)) }
			one, two := series(1, size, "%d,one"), series(1001, 1000+size, "%d,two")

			f.refused(write(one+";0,bad"), fault.Constraint, f.pick("items_name_check", "items", "CHECK"))
			f.must(write(one))
			f.refused(write(two+";1,again"), fault.Duplicate, f.pick("(id)=(1)", "'1'", "items.id"))
			f.refused(write(two+";x,y"), fault.Parse, `column "id": value "x"`)
			f.must(write(two))
			f.equal(f.sql(allItems), "")
			f.must(tx.Commit(f.Context(), artifact.Commit{}))
			f.equal(f.sql(allItems), one+";"+two)
		}
	})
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
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable + "; alter table items add kept text; insert into items values (1, 'old', 'kept')")
		w := f.writer(upsertItems, itemsSchema)
		if !w.traits.Replaces || w.traits.Independent == (f.engine == sqlite) {
			f.Errorf("traits are %+v", w.traits)
		}
		f.must(w.write(batchOf("1,u;2,v;1,w;3,x;1,y;2,z")))
		f.equal(f.sql(allItems), "1,y,kept;2,z,NULL;3,x,NULL")
		f.must(w.write(batchOf("1,a;2,b;1,c;2,d;3,e;01,f")))
		f.equal(f.sql(allItems), "1,f,kept;2,d,NULL;3,e,NULL")

		err := w.write(batchOf("4,a;4,b;4,bad;4,c"))
		f.refused(err, fault.Constraint)
		f.equal(f.sql("select count(*) from items"), "3")

		keysOnly := upsertItems
		keysOnly.Columns = []string{"id"}
		f.must(f.writer(keysOnly, itemsSchema).write(batchOf("3,x;4,y;4,z")))
		f.equal(f.sql("select id, name from items where id > 2 order by id"), "3,e;4,NULL")
	})
}

func TestLateUpsertReplacesNothing(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable + "; insert into items values (1, 'newer')")
		w, err := f.tryBind(upsertItems, artifact.Setup{Schema: schemaOf(itemsSchema), Late: true})
		f.must(err)
		_, err = w.Claim(f.Context(), first)
		f.must(err)
		f.refused(w.write(batchOf("1,older")), fault.Duplicate, "master rerun --overwrite")
		f.must(w.write(batchOf("2,missed")))
		f.equal(f.sql(allItems), "1,newer;2,missed")
	})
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

func TestRowSecurityIsObeyed(t *testing.T) {
	f := setUp(t, itemsTable, `grant all on schema public to public; grant all on items to public;
		alter table items enable row level security; create policy own on items using (id > 0)`)
	_, url := f.account()
	w := f.writer(sql.WriterConfig{URL: url, Table: "items"}, itemsSchema)
	f.must(w.write(batchOf(series(1, 200, "%d,a"))))
	f.refused(w.write(batchOf("0,a")), fault.Fatal, "row-level security")
	f.equal(f.sql("select count(*) from items"), "200")
}

func TestRowMayNotReferToALaterOneOfItsChunk(t *testing.T) {
	f := setUp(t, "create table items (id int primary key, parent int references items)")
	w := f.writer(intoItems, "id:int parent:int")
	err := w.write(batchOf("1,NULL;2,3;3,1"))
	if item, _ := fault.ItemOf(err); item != 1 {
		t.Errorf("%v blames item %d, want 1", err, item)
	}
	f.must(w.write(batchOf("1,NULL;3,1;2,3")))
	f.equal(f.sql(allItems), "1,NULL;2,3;3,1")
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
