package sql_test

import (
	"context"
	"errors"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql"
)

func (f *fixture) batchlet(statements ...string) (artifact.Hook, error) {
	config := sql.BatchletConfig{URL: f.url, Statement: []property.Template{}}
	for _, text := range statements {
		config.Statement = append(config.Statement, property.Code(text))
	}
	return create[artifact.Hook](f, plugins.RoleBatchlet, sql.Run(config))
}

func (f *fixture) runStatements(statements ...string) error {
	h, err := f.batchlet(statements...)
	if err == nil {
		_, err = h.Handle(f.Context(), artifact.Event{Moment: artifact.Run})
	}
	return err
}

func TestStatementsAreOneTransaction(t *testing.T) {
	f := setUp(t)
	f.variables = map[string]string{"name": "O'Neil; --", "table": "t", "env.KEY": "hunter2"}
	f.must(f.runStatements("create table t (id int primary key, name text);", "insert into t values (1, ${name})",
		"savepoint s", "delete from t", "rollback to s", "select * from t"))
	f.refused(f.runStatements("insert into t values (2, '')", "insert into t values (1, '')"), fault.Duplicate, "statement 2")
	f.refused(f.runStatements("delete from ${table}"), fault.Fatal, "can only be a value")
	f.refused(f.runStatements("insert into t values (${env.KEY}, '')"), fault.Parse, `"${env.KEY}"`)
	f.equal(f.sql("select * from t"), "1,O'Neil; --")

	f.mistaken(f.runStatements(), "statement", "at least one")
	f.mistaken(f.runStatements("select 1", "/* now */ COMMIT"), "statement.1", "one transaction")
	f.mistaken(f.runStatements("select 1; select 2"), "statement.0", "one statement")
	f.mistaken(f.runStatements("-- nothing"), "statement.0", "empty")
}

func TestAFinalSelectLeavesItsRowInTheContext(t *testing.T) {
	everywhere(t, func(f *fixture) {
		ask := func(statements ...string) string {
			f.Helper()
			h, err := f.batchlet(statements...)
			f.must(err)
			step := artifact.NewContext(artifact.State{}, nil)
			_, err = h.Handle(artifact.WithStep(f.Context(), step), artifact.Event{Moment: artifact.Run})
			f.must(err)
			return step.Data().String()
		}
		f.sql("create table t (id int, total decimal(9,2), seen " + f.pick("timestamp", "datetime(6)", "datetime") + ", note text)")
		f.variables = map[string]string{"id": "1"}
		f.equal(ask("insert into t values (1, 12.5, '2026-03-04 15:04:05.5', null)", "select * from t where id = ${id}"),
			"{id=1 note= seen=2026-03-04T15:04:05.5 total=12.50}")
		f.equal(ask("with c as (select count(*) as n from t) select n from c"), "{n=1}")
		f.equal(ask("select id from t where id = 2"), "{id=}")
		f.equal(ask("select id from t", "update t set note = 'a'"), "{}")

		f.refused(f.runStatements("insert into t (id) values (2)", "select id from t"), fault.Fatal, "statement 2", "one row")
		f.equal(f.sql("select count(*) from t"), "1")
		if f.engine == postgres {
			f.refused(f.runStatements("select 1 as n, 2 as n"), fault.Fatal, `two columns are named "n"`)
			f.refused(f.runStatements("select repeat('x', 70000)"), fault.Fatal, "64 KiB")
			f.refused(f.runStatements("select date 'infinity' as day"), fault.Parse, `"day"`)
		}
	})
}

func TestStopCancelsAStatement(t *testing.T) {
	f := setUp(t, "create table t (id int)")
	h, err := f.batchlet("insert into t values (1)", "select pg_sleep(60)")
	f.must(err)
	ended := make(chan error)
	go func() {
		_, err := h.Handle(f.Context(), artifact.Event{Moment: artifact.Run})
		ended <- err
	}()
	const asleep = "exists (select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep')"
	f.await(asleep)
	_, err = h.Handle(f.Context(), artifact.Event{Moment: artifact.Stop})
	f.must(err)
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.await("not " + asleep)
	f.equal(f.sql("select count(*) from t"), "0")
}
