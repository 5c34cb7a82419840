package sql_test

import (
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql"
)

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
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable + "; insert into items values (1, 'old'), (2, 'old')")
		config := upsertItems
		config.Atomic = true
		w := f.writer(config, itemsSchema)
		f.must(w.write(batchOf("2,a;3,a;3,b")))
		f.must(w.write(batchOf("2,c")))
		f.equal(f.sql(allItems), "1,old;2,old")
		f.must(w.Publish(f.Context()))
		f.equal(f.sql(allItems), "1,old;2,c;3,b")
	})
}

func TestAtomicLoadThatCannotBePublishedShowsNothing(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable)
		w := f.writer(sql.WriterConfig{Table: "items", Atomic: true}, itemsSchema)
		f.must(w.write(batchOf("1,a;2,b")))
		f.sql("insert into items values (2, 'meanwhile')")
		f.refused(w.Publish(f.Context()), fault.Fatal, "publish")
		f.equal(f.sql(allItems), "2,meanwhile")
		f.sql("delete from items")
		f.must(w.Publish(f.Context()))
		f.equal(f.sql(allItems), "1,a;2,b")
	})
}

func TestAtomicLoadRefusesToLoseStagedRows(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable)
		w := f.writer(sql.WriterConfig{Table: "items", Atomic: true}, itemsSchema)
		f.must(w.stage(first, "1,a").Commit(f.Context(), artifact.Commit{To: 1}))

		direct, err := f.tryBind(intoItems, artifact.Setup{Schema: schemaOf(itemsSchema)})
		f.must(err)
		_, err = direct.Claim(f.Context(), first)
		f.refused(err, fault.Fatal, "begun with `atomic: true`")

		f.sql("drop table " + f.sql(f.pick(
			"select tablename from pg_tables where tablename",
			"select table_name from information_schema.tables where table_schema = database() and table_name",
			"select name from sqlite_schema where name")+" like 'millrace_staging%'"))
		_, err = w.Claim(f.Context(), first)
		f.refused(err, fault.Fatal, "dropped")
		f.refused(w.Publish(f.Context()), fault.Fatal, "dropped")
	})
}

func TestAtomicLoadReachesTriggersOnceAndInOrder(t *testing.T) {
	f := setUp(t, `create table items (id bigint, name text, seen bigint not null) partition by range (id);
		create table part partition of items default;
		create sequence sightings;
		create function see() returns trigger language plpgsql as $$ begin new.seen = nextval('sightings'); return new; end $$;
		create trigger see before insert on items for each row execute function see()`)
	w := f.writer(sql.WriterConfig{Table: "items", Atomic: true}, itemsSchema)
	f.must(w.write(batchOf("3,a;1,b")))
	f.must(w.write(batchOf("2,c")))
	f.must(w.Publish(t.Context()))
	f.equal(f.sql(allItems), "1,b,2;2,c,3;3,a,1")
}
