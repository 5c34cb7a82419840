package sql_test

import (
	"context"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql"
)

const allLanes = "select lane, epoch, position from millrace_checkpoint order by step, lane"

func TestClaimReturnsTheLastCommit(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable)
		w, err := f.tryBind(intoItems, artifact.Setup{Schema: schemaOf(itemsSchema)})
		f.must(err)
		claims := func(epoch int64, isNew bool, checkpoint string) {
			f.Helper()
			claim, err := w.Claim(f.Context(), artifact.Owner{Epoch: epoch})
			if err != nil || claim.New != isNew || string(claim.Checkpoint) != checkpoint {
				f.Errorf("epoch %d claimed %+v, %v", epoch, claim, err)
			}
		}
		claims(1, true, "")
		claims(1, false, "")
		f.must(w.stage(first, "1,a").Commit(f.Context(), artifact.Commit{To: 1, Checkpoint: []byte("\x00one")}))
		claims(3, false, "\x00one")

		closing := w.begin(artifact.TxOptions{Owner: artifact.Owner{Epoch: 3}})
		f.must(closing.Commit(f.Context(), artifact.Commit{From: 1, To: 1, Checkpoint: []byte("done"), Durable: true}))
		claims(4, false, "done")

		_, err = w.Claim(f.Context(), artifact.Owner{Epoch: 2})
		f.refused(err, fault.Interrupted)
		f.equal(f.sql(allLanes), "0,4,1")
	})
}

func TestCommitIsFencedByEpochAndPosition(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable)
		w := f.writer(intoItems, itemsSchema)
		successor := artifact.Owner{Epoch: 2}
		_, err := w.Claim(f.Context(), successor)
		f.must(err)
		f.must(w.stage(successor, "1,a").Commit(f.Context(), artifact.Commit{To: 1}))

		for name, c := range map[string]struct {
			owner artifact.Owner
			from  int64
		}{
			"an owner that woke up after the claim": {first, 1},
			"a chunk that is committed already":     {successor, 0},
			"a chunk after a forgotten commit":      {successor, 2},
			"a lane that nobody claimed":            {artifact.Owner{Lane: 1, Epoch: 2}, 0},
		} {
			f.Log(name)
			f.refused(w.stage(c.owner, "2,b").Commit(f.Context(), artifact.Commit{From: c.from, To: c.from + 1}), fault.Interrupted)
			f.equal(f.sql(allItems), "1,a")
			f.equal(f.sql(allLanes), "0,2,1")
		}
	})
}

func TestClaimAndEvictEndOnlyTheirOwnSessions(t *testing.T) {
	f := setUp(t, itemsTable)
	w := f.writer(intoItems, itemsSchema)
	process := fixtureAt(t, f.url)
	process.stepKey = f.stepKey
	slave := process.writer(intoItems, itemsSchema)
	otherStep, err := f.tryBind(intoItems, artifact.Setup{Schema: schemaOf(itemsSchema), Step: strings.Repeat("z", 26)})
	f.must(err)
	staged := []artifact.Tx{
		slave.stage(artifact.Owner{Lane: 1, Epoch: 9, Ticket: 1}, "1,lower epoch"),
		slave.stage(artifact.Owner{Lane: 1, Epoch: 10, Ticket: 1}, "2,evicted"),
		slave.stage(artifact.Owner{Lane: 1, Epoch: 10, Ticket: 11}, "3,other ticket"),
		slave.stage(artifact.Owner{Lane: 11, Epoch: 9, Ticket: 1}, "4,other lane"),
		otherStep.stage(artifact.Owner{Lane: 1, Epoch: 9, Ticket: 1}, "5,other step"),
	}
	const locks = "select count(*) from pg_locks l, pg_database d where relation = 'items'::regclass and database = d.oid and datname = current_database()"
	_, err = w.Claim(t.Context(), artifact.Owner{Lane: 1, Epoch: 10})
	f.must(err)
	f.equal(f.sql(locks), "4")
	f.must(w.Evict(t.Context(), artifact.Owner{Lane: 1, Epoch: 10, Ticket: 1}))
	f.equal(f.sql(locks), "3")

	for _, tx := range staged[:2] {
		f.refused(tx.Commit(t.Context(), artifact.Commit{To: 1}), fault.Interrupted)
	}
	for _, tx := range staged[2:] {
		f.must(tx.Rollback(t.Context()))
	}
}

func TestImpatientTransactionGivesUpOnALock(t *testing.T) {
	f := setUp(t, itemsTable)
	w := f.writer(intoItems, itemsSchema)
	later := w.stage(first, "1,later")
	impatient := w.begin(artifact.TxOptions{Owner: first, Impatient: true})
	f.refused(impatient.Write(t.Context(), batchOf("1,earlier")), fault.Contention)
	f.must(later.Rollback(t.Context()))
	f.must(impatient.Write(t.Context(), batchOf("1,earlier")))
	f.must(impatient.Commit(t.Context(), artifact.Commit{To: 1}))
	f.equal(f.sql(allItems), "1,earlier")
}

func TestCancelledWriteIsInterrupted(t *testing.T) {
	f := setUp(t, itemsTable)
	w := f.writer(intoItems, itemsSchema)
	holder, waiter := w.stage(first, "1,holder"), w.begin(artifact.TxOptions{Owner: first})
	ctx, cancel := context.WithCancel(t.Context())
	written := make(chan error)
	go func() { written <- waiter.Write(ctx, batchOf(series(1, 200, "%d,waiter"))) }()
	f.await("exists (select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock')")
	cancel()
	f.refused(<-written, fault.Interrupted)
	f.must(waiter.Rollback(t.Context()))
	f.must(holder.Commit(t.Context(), artifact.Commit{To: 1}))
	f.equal(f.sql(allItems), "1,holder")
}

func TestOnlyDurableCommitsWaitForTheDisk(t *testing.T) {
	f := setUp(t, itemsTable, `create table waits (n serial, setting text);
		create function note() returns trigger language plpgsql as $$ begin
			insert into waits (setting) values (current_setting('synchronous_commit')); return new; end $$`)
	f.url += "&synchronous_commit=off"
	w := f.writer(intoItems, itemsSchema)
	f.sql("create trigger note after update on millrace_checkpoint for each row execute function note()")
	f.must(w.stage(first, "1,a").Commit(t.Context(), artifact.Commit{To: 1}))
	f.must(w.stage(first, "2,a").Commit(t.Context(), artifact.Commit{From: 1, To: 2, Durable: true}))
	_, err := w.Claim(t.Context(), artifact.Owner{Epoch: 2})
	f.must(err)
	f.equal(f.sql("select setting from waits order by n"), "off;on;on")
}

func TestLanesRaceToCreateTheirTables(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql(itemsTable)
		var lanes errgroup.Group
		for lane := range 8 {
			w, err := f.tryBind(sql.WriterConfig{Table: "items", Atomic: true}, artifact.Setup{Schema: schemaOf(itemsSchema)})
			f.must(err)
			lanes.Go(func() error {
				_, err := w.Claim(f.Context(), artifact.Owner{Lane: lane, Epoch: 1})
				return err
			})
		}
		f.must(lanes.Wait())
		f.equal(f.sql(allLanes), series(0, 7, "%d,1,0"))
	})
}

func TestAccountThatMayCreateNothing(t *testing.T) {
	f := setUp(t, itemsTable, "revoke create on schema public from public")
	role, url := f.account()
	config := sql.WriterConfig{URL: url, Table: "items"}
	_, err := f.tryBind(config, artifact.Setup{Schema: schemaOf(itemsSchema)})
	f.refused(err, fault.Fatal, "permission denied")

	f.sql("grant insert on items to " + role)
	w, err := f.tryBind(config, artifact.Setup{Schema: schemaOf(itemsSchema)})
	f.must(err)
	f.must(w.Forget(t.Context()))
	_, err = w.Claim(t.Context(), first)
	f.refused(err, fault.Fatal, "create table")

	f.sql(strings.Split(err.Error(), "`")[1] + "; grant select, insert, update, delete on millrace_checkpoint to " + role)
	f.sql("insert into millrace_checkpoint values ('another step', 5, 6, 7, '')")
	f.must(f.writer(config, itemsSchema).write(batchOf("1,a")))
	f.must(w.Forget(t.Context()))
	f.equal(f.sql(allItems), "1,a")
	f.equal(f.sql(allLanes), "5,6,7")
}
