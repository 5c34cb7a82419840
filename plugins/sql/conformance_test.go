package sql_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql"
)

func runs(statement string) sql.WriterConfig {
	return sql.WriterConfig{Statement: property.Code(statement)}
}

func (f *fixture) blames(err error, record int) {
	f.Helper()
	if item, named := fault.ItemOf(err); !named || item != record {
		f.Errorf("%v blames record %d, want %d", err, item, record)
	}
}

func TestOwnStatement(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql("create table items (id bigint primary key, name text check (name <> 'bad'), note text, price numeric(6,2))")
		f.fill("items (id)", 4, "%d")
		const note, schema = `it's \ '); drop table items; --`, "id:int name price:decimal"
		f.variables = map[string]string{"note": note}
		config := runs("update items set name = :Name, note = ${note}, price = :price /* :no */ where id = :id" + f.pick("::bigint", "", "") + " and ':no' <> '' -- :no")
		w := f.writer(config, schema)
		if w.traits.Independent || !w.traits.Replaces {
			f.Errorf("traits are %+v", w.traits)
		}
		tx := w.stage(first, "1,a,1.5;1,b,1.5;1,b,1.5")
		for rows, want := range map[string]string{"2,c,1;9,d,1": "changed no row", "2,c,1;3,bad,1": "", "2,c,1;3,d,1.259": "would round"} {
			err := tx.Write(f.Context(), batchOf(rows))
			f.refused(err, fault.Constraint, want)
			f.blames(err, 1)
		}
		f.must(tx.Write(f.Context(), batchOf("4,,NULL")))
		f.must(tx.Commit(f.Context(), artifact.Commit{}))
		f.equal(f.sql("select id, name, note from items where note is not null order by id"), "1,b,"+note+";4,,"+note)

		_, err := f.tryBind(config, artifact.Setup{Schema: schemaOf(schema), Late: true})
		f.refused(err, fault.Fatal, "--overwrite")
		config.AllowNoRows, config.Independent = true, true
		w = f.writer(config, schema)
		f.must(w.write(batchOf("9,d,1")))
		f.equal(fmt.Sprint(w.traits.Independent), f.pick("true", "true", "false"))
		f.refused(f.writer(runs("insert into items (id, note, price) values (:id, lower(:name), :price)"), schema).write(batchOf("7,a,0.001")), fault.Constraint, "would round")

		for statement, want := range map[string]string{
			"delete from items where id = :idd": `did you mean "id"`, "delete from items": "no field",
			"drop table :id": "expected one", "delete from items where idd = :id": "idd",
		} {
			_, err := f.tryBind(runs(statement), artifact.Setup{Schema: schemaOf(schema)})
			f.mistaken(err, "statement", want)
		}
	})
}

func TestJoinedWritersCommitAndPublishTogether(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable + "; create table parts (id bigint primary key, item bigint, foreign key (item) references items (id))")
		for _, atomic := range []bool{false, true} {
			f.sql("delete from parts; delete from items")
			items, err := f.tryBind(sql.WriterConfig{Table: "items", Atomic: atomic}, artifact.Setup{Schema: schemaOf(itemsSchema)})
			f.must(err)
			parts, err := f.tryBind(sql.WriterConfig{Table: "parts", Atomic: atomic}, artifact.Setup{Schema: schemaOf("id:int item:int")})
			f.must(err)
			joiner, _ := items.TxWriter.(artifact.Joiner)
			f.must(joiner.Join(parts.TxWriter))
			_, err = items.Claim(f.Context(), first)
			f.must(err)
			tx := items.begin(artifact.TxOptions{Owner: first})
			write := func(one, two string) (int, error) {
				return joiner.WriteAll(f.Context(), tx, []artifact.Share{{Writer: items.TxWriter, Batch: batchOf(one)}, {Writer: parts.TxWriter, Batch: batchOf(two)}})
			}
			for _, id := range []string{"1", "2"} {
				failed, err := write(id+",a", "7,"+id+";7,"+id)
				f.refused(err, fault.Duplicate)
				f.equal(fmt.Sprint(failed), "1")
				_, err = write(id+",b", id+","+id)
				f.must(err)
			}
			f.must(tx.Commit(f.Context(), artifact.Commit{To: 2}))
			const both = "select name, p.id from items i left join parts p on item = i.id order by 2"
			f.equal(fmt.Sprint(f.sql(both) == ""), fmt.Sprint(atomic))
			f.equal(f.sql(allLanes), "0,1,2")
			f.must(errors.Join(parts.Publish(f.Context()), items.Publish(f.Context()), items.Forget(f.Context()), parts.Forget(f.Context())))
			f.equal(f.sql(both), "b,1;b,2")
			f.equal(f.sql(allLanes), "")
		}
	})
}

func TestAtomicLoadJudgesRecordsEarlyAndShowsThemOnce(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable + "; insert into items values (0, 'held')")
		w := f.writer(sql.WriterConfig{Table: "items", Atomic: true}, itemsSchema)
		f.must(w.write(batchOf("1,a")))
		f.refused(w.write(batchOf("0,in the table")), fault.Duplicate)
		f.refused(w.write(batchOf("1,staged before")), fault.Duplicate)
		f.refused(w.write(batchOf("2,bad")), fault.Constraint)
		f.equal(f.sql(allItems), "0,held")
		f.must(errors.Join(w.Publish(f.Context()), w.Publish(f.Context()), w.Forget(f.Context()), w.Publish(f.Context())))
		f.equal(f.sql(allItems), "0,held;1,a")
	})
}

func TestFindAndGroups(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql("create table rates (code varchar(9), day date, n bigint, rate numeric(6,2))")
		f.sql("insert into rates values ('usd', '2026-01-01', 9007199254740993, 1.5), ('USD', '2026-01-01', 9007199254740992, 2), ('usd', '2026-01-02', 3, 3), ('eur', '2026-01-02', 3, 4)")
		const query = "select * from rates"
		f.equal(f.find(query, "usd,2026-01-01;eur,2026-01-02;x'y,2026-01-01", 0, 1), "eur,2026-01-02,3,4.00;usd,2026-01-01,9007199254740993,1.50")
		f.equal(f.find(query, "9007199254740993;5", 2), "usd,2026-01-01,9007199254740993,1.50")
		f.equal(f.find(query, "4.0;7", 3), "eur,2026-01-02,3,4.00")
		_, err := f.read(beginning, 1, query)
		f.mistaken(err, "key", "needs a `key`")

		splitter, err := create[artifact.GroupPartitioner](f, plugins.RoleReader, f.reads(query, "day", "rate"))
		f.must(err)
		partitions, err := splitter.PartitionBy(f.Context(), 4, []string{"Day"})
		f.must(err)
		f.equal(fmt.Sprint(len(partitions)), "2")
		_, err = splitter.PartitionBy(f.Context(), 4, []string{"rate"})
		f.mistaken(err, "key", "must start with the group's columns (rate)")
	})
}

func TestPagingAndPartitionsByEveryKindOfKey(t *testing.T) {
	everywhere(t, func(f *fixture) {
		for declared, format := range map[string]string{
			"bigint": "90071992547409%02d", "varchar(20)": "'%02d'", "text": "'''k%02d'", "numeric(30,2)": "1.%02d", "float4": "0.%02d1",
			"date": "'2026-01-%02d'", f.pick("timestamptz", "timestamp(3) null", "timestamp"): "'2026-01-01 00:00:00.%02d'", "time(2)": "'00:00:%02d.5'",
			f.pick("bytea", "varbinary(4)", "blob"):      f.pick(`'\xff%02d'`, "x'ff%02d'", "x'ff%02d'"),
			f.pick("numeric", "bigint unsigned", "text"): "'184467440737095515%02d'",
		} {
			f.sql("drop table if exists source; create table source (k " + declared + ", sub integer, n integer)")
			f.fill("source", 9, format+", 2, 2 * %[1]d")
			f.fill("source", 9, format+", 1, 2 * %[1]d - 1")
			const query = "select n, k, sub from source"
			numbers := func(cuts []artifact.Cut, err error) string {
				return regexp.MustCompile(",[^;]*").ReplaceAllString(f.all(cuts, err), "")
			}
			cuts, err := f.read(beginning, 3, query, "k", "sub")
			f.equal(declared+numbers(cuts, err), declared+series(1, 18, "%d"))
			f.equal(declared+numbers(f.read(artifact.Start{Position: cuts[2].Position}, 1, query, "k", "sub")), declared+series(10, 18, "%d"))
			partitions := f.partition(3, query, "k", "sub")
			f.equal(fmt.Sprint(declared, len(partitions), numbers(f.readPartitions(partitions, 2, query, "k", "sub"), nil)), declared+"3"+series(1, 18, "%d"))
		}
	})
}

func TestTiesUnderACollationAndNullKeysAreFatal(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql("create table source (n integer, k " + f.pick("numeric", "varchar(9) collate utf8mb4_general_ci", "text collate nocase") + ")")
		f.sql("insert into source values " + f.pick("(1, 1), (2, 2.0), (2, 2.00), (null, 3)", "(1, 'a'), (2, 'b'), (2, 'B'), (null, 'c')", "(1, 'a'), (2, 'b'), (2, 'B'), (null, 'c')"))
		for _, records := range []int{1, 2, 100} {
			for _, key := range []string{"k", "n"} {
				_, err := f.read(beginning, records, "select * from source where n > 0", key)
				f.refused(err, fault.Fatal, "two rows have the key")
			}
			_, err := f.read(beginning, records, "select * from source", "k", "n")
			f.refused(err, fault.Fatal, "NULL")
		}
	})
}

func TestBatchletBindsVariablesAndRollsBack(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.variables = map[string]string{"n": "7", "name": `O'Neil\'; --`}
		f.must(f.runStatements(itemsTable, "insert into items values (1, ${name})"))
		f.refused(f.runStatements("insert into items values (2, '')", "insert into items values (1, '')"), fault.Duplicate, "statement 2")
		f.equal(f.all(f.read(beginning, 9, "select * from items where name = '${name}' and id + 7 > ${n} or id = 2", "id")), `1,O'Neil\'; --`)
	})
}

// flawed is a writer whose third commit succeeds, and says that it does not know.
type flawed struct {
	artifact.TxWriter
	commits *int
}

type flawedTx struct {
	artifact.Tx
	commits *int
}

func (w flawed) Begin(ctx context.Context, options artifact.TxOptions) (artifact.Tx, error) {
	tx, err := w.TxWriter.Begin(ctx, options)
	return flawedTx{tx, w.commits}, err
}

func (t flawedTx) Commit(ctx context.Context, commit artifact.Commit) error {
	err := t.Tx.Commit(ctx, commit)
	if *t.commits++; *t.commits == 3 {
		return fault.Interrupted.Errorf("the answer was lost")
	}
	return err
}

type flawedArtifacts struct {
	chunk.Artifacts
	commits int
}

func (a *flawedArtifacts) Writer(ctx context.Context, partition executioncontext.Context) (artifact.Writer, error) {
	writer, err := a.Artifacts.Writer(ctx, partition)
	sound, _ := writer.(artifact.TxWriter)
	return flawed{sound, &a.commits}, err
}

func TestCommitWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql("create table source (id integer); create table copied (id integer)")
		f.fill("source", 60, "%d")
		step, j := f.step(10, f.reads("select id from source", "id"), f.writes(sql.WriterConfig{Table: "copied"})), &journal{}
		step.Artifacts = &flawedArtifacts{Artifacts: step.Artifacts}
		done := f.complete(chunk.Lane{Step: step, Executor: threads(3), Journal: j})
		f.equal(fmt.Sprint(done.Checkpoint.Counts.Written, j.epoch), "60 2")
		f.equal(f.sql("select id from copied order by id"), series(1, 60, "%d"))
	})
}

// SQLite has no deadlocks, but a trigger can roll its whole transaction back as one does.
func TestTransactionOutlivesADeadlock(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable)
		w := f.writer(intoItems, itemsSchema)
		if f.engine == sqlite {
			f.sql("create trigger veto before insert on items when new.id = 2 begin select raise(rollback, 'no'); end")
			tx := f.writer(intoItems, itemsSchema).stage(first, "1,a")
			f.refused(tx.Write(f.Context(), batchOf("2,a")), fault.Constraint)
			f.must(tx.Write(f.Context(), batchOf("3,a")))
			f.must(tx.Commit(f.Context(), artifact.Commit{}))
			f.equal(f.sql(allItems), "1,a;3,a")
			return
		}
		f.sql("create table locks (id bigint primary key, n integer); insert into locks values (1, 0), (2, 0)")
		locker := f.writer(runs("update locks set n = n + 1 where id = :id"), "id:int")
		joiner, _ := w.TxWriter.(artifact.Joiner)
		f.must(joiner.Join(locker.TxWriter))
		var racers errgroup.Group
		var holding sync.WaitGroup
		holding.Add(2)
		deadlocks := make(chan error, 2)
		for lane := range 2 {
			owner := artifact.Owner{Lane: lane, Epoch: 1}
			_, err := w.Claim(f.Context(), owner)
			f.must(err)
			tx := w.stage(owner, fmt.Sprint(lane, ",kept"))
			lock := func(id int) error {
				_, err := joiner.WriteAll(f.Context(), tx, []artifact.Share{{Writer: locker.TxWriter, Batch: batchOf(fmt.Sprint(id))}})
				return err
			}
			racers.Go(func() error {
				err := lock(1 + lane)
				holding.Done()
				holding.Wait()
				if err = cmp.Or(err, lock(2-lane)); fault.Deadlock.Has(err) {
					deadlocks <- err
					err = nil
				}
				return cmp.Or(err, tx.Commit(f.Context(), artifact.Commit{}))
			})
		}
		f.must(racers.Wait())
		f.equal(fmt.Sprint(len(deadlocks), " ", f.sql("select sum(n) from locks")), "1 3")
		f.equal(f.sql(allItems), "0,kept;1,kept")
	})
}
