package sql_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/sql"
)

func TestShortLanesShareAConnection(t *testing.T) {
	f := setUp(t, "create table items (id int, pid int default pg_backend_pid())")
	for range 30 {
		f.must(f.writer(intoItems, "id:int").write(batchOf("1")))
	}
	// A stalled machine may let the idle connection expire.
	f.equal(f.sql("select count(*), count(distinct pid) <= 3 from items"), "30,t")
}

func TestImpatientTransactionGivesUpOnAConnection(t *testing.T) {
	for name, limit := range map[string]func(*fixture) string{
		"of the pool": func(f *fixture) string { return f.url + "&pool_max_conns=1" },
		"of the server": func(f *fixture) string {
			role, url := f.account()
			f.sql(fmt.Sprintf("alter role %s connection limit 1; grant all on items to %[1]s; grant all on schema public to %[1]s", role))
			return url
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, itemsTable)
			w := f.writer(sql.WriterConfig{URL: limit(f), Table: "items"}, itemsSchema)
			holder := w.stage(first, "1,a")
			patient := make(chan error)
			go func() {
				tx, err := w.Begin(t.Context(), artifact.TxOptions{Owner: first})
				if err == nil {
					err = tx.Rollback(t.Context())
				}
				patient <- err
			}()
			_, err := w.Begin(t.Context(), artifact.TxOptions{Owner: first, Impatient: true})
			f.refused(err, fault.Contention)
			f.must(holder.Rollback(t.Context()))
			f.must(<-patient)
		})
	}
}

func TestOneLostConnectionClearsThePool(t *testing.T) {
	f := setUp(t, itemsTable)
	w := f.writer(intoItems, itemsSchema)
	staged := []artifact.Tx{w.stage(first, "1,a"), w.stage(first, "2,a"), w.stage(first, "3,a")}
	for _, tx := range staged[1:] {
		f.must(tx.Rollback(t.Context()))
	}
	f.await("count(pg_terminate_backend(pid)) = 0 from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()")
	f.refused(staged[0].Write(t.Context(), batchOf("4,a")), fault.Interrupted)
	f.must(staged[0].Rollback(t.Context()))
	f.must(w.write(batchOf("5,a")))
	f.equal(f.sql(allItems), "5,a")
}

func TestServerErrorsHaveTheirClass(t *testing.T) {
	f := setUp(t, `create table items (code text);
		create function fail() returns trigger language plpgsql as $$ begin raise using errcode = new.code; end $$;
		create trigger fail before insert on items for each row execute function fail()`)
	w := f.writer(intoItems, "code")
	for code, class := range map[string]fault.Class{
		"deadlock_detected": fault.Deadlock, "serialization_failure": fault.Deadlock,
		"lock_not_available": fault.Transient, "query_canceled": fault.Transient,
		"disk_full": fault.Fatal, "undefined_table": fault.Fatal, "read_only_sql_transaction": fault.Fatal,
		"foreign_key_violation": fault.Constraint, "numeric_value_out_of_range": fault.Constraint,
		"invalid_text_representation": fault.Parse, "admin_shutdown": fault.Interrupted,
	} {
		f.refused(w.write(batchOf(code)), class, code)
	}
}

func TestConnectErrorsHaveTheirClassAndNoSecret(t *testing.T) {
	f := setUp(t, itemsTable)
	port, err := testserver.FreePort()
	f.must(err)
	const secret = "Sesame42"
	for url, class := range map[string]fault.Class{
		fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/db", secret, port): fault.Interrupted,
		strings.Replace(f.url, "postgres@", secret+":"+secret+"@", 1):       fault.Fatal,
		strings.Replace(f.url, "=disable", "=require", 1):                   fault.Fatal,
		strings.Replace(f.url, "?", "${env.SECRET}?", 1):                    fault.Fatal,
	} {
		f.variables = map[string]string{"env.SECRET": secret}
		writer, err := create[artifact.Writer](f, plugins.RoleWriter, sql.Write(sql.WriterConfig{URL: url, Table: "items"}))
		f.must(err)
		_, err = writer.Bind(t.Context(), artifact.Setup{Schema: schemaOf(itemsSchema), Step: f.stepKey})
		if f.refused(err, class, "connect to PostgreSQL"); strings.Contains(err.Error(), secret) {
			t.Errorf("%q shows the secret", err)
		}
	}
}

func TestWrongPasswordIsFatal(t *testing.T) {
	t.Parallel()
	rules := filepath.Join(os.TempDir(), "millrace-hba-"+rand.Text()) // the server's user cannot enter t.TempDir
	f := fixtureAt(t, "")
	f.must(os.WriteFile(rules, []byte("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"), 0o644))
	defer os.Remove(rules)
	f.url = testserver.NewPostgres(t, "hba_file="+rules).URL("postgres")
	f.sql("create role guarded login password 'right'")
	f.url = strings.Replace(f.url, "postgres@", "guarded:wrong@", 1)
	_, err := f.read(beginning, 1, "select 1 as id", "id")
	f.refused(err, fault.Fatal, "password authentication failed")
}

func TestMalformedURLIsNeverQuoted(t *testing.T) {
	f := fixtureAt(t, "")
	for _, f.url = range []string{
		"Sesame42", "oracle://u:Sesame42@127.0.0.1/db", "mysql://u:Sesame42%zz@127.0.0.1/db", "mysql://u:a@Sesame42@127.0.0.1/db",
		"mysql://u@127.0.0.1/db?Sesame42", "mysql://u:Sesame42@127.0.0.1", "sqlite:x.db?Sesame42",
		"postgres://u:Sesame42%zz@127.0.0.1/db", "postgres://u:a@Sesame42@127.0.0.1/db",
		"postgres://u:12/Sesame42@127.0.0.1/db", "postgres://u@127.0.0.1/db?sslmode=Sesame42", "postgres://u@127.0.0.1/db?pool_max_conns=Sesame42",
	} {
		_, err := f.tryReader("select 1 as id", "id")
		if f.mistaken(err, "url", ""); strings.Contains(fmt.Sprint(err), "Sesame42") {
			t.Errorf("%q shows the secret", err)
		}
	}
}

func TestValuesFromTheEnvironmentAreHidden(t *testing.T) {
	f := setUp(t, itemsTable)
	f.variables = map[string]string{"env.TOKEN": "Sesame42", "env.SHORT": "id"}
	_, err := f.read(beginning, 1, "select * from items where id = ${env.TOKEN}", "id")
	f.refused(err, fault.Fatal, `bigint: "${env.TOKEN}"`)
	_, err = f.read(beginning, 1, "select * from items where id = ${env.SHORT}", "id")
	f.refused(err, fault.Fatal, `invalid input syntax for type bigint: "${env.SHORT}"`)
	_, err = f.read(beginning, 1, "select * from items", "${env.TOKEN}")
	f.mistaken(err, "key.0", `unknown column "${env.TOKEN}"`)
}
