//go:build linux

package e2e

import (
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver pgx
	_ "modernc.org/sqlite"             // the driver sqlite

	"github.com/millrace/millrace/internal/testserver"
)

// python is Debian's, for which its packages are installed.
const python = "/usr/bin/python3"

// report is more of a summary.
type report struct {
	counts
	Execution, Attempt, Retries                int64
	Status, ExitStatus, ReasonCode, ReasonText string
	Totals                                     map[string]string
	Messages                                   []struct{ Text string }
	Steps                                      []stepReport
}

type stepReport struct {
	counts
	Name, Status, Waiting string
}

func (r report) step(name string) stepReport {
	for _, s := range r.Steps {
		if s.Name == name {
			return s
		}
	}
	return stepReport{}
}

// plainWorld has the plain binaries, and no job.
func plainWorld(t *testing.T, m mode) *world {
	w := bareWorld(t, m, toFile)
	w.master, w.slave = []string{filepath.Join(bin, "master")}, []string{filepath.Join(bin, "slave")}
	return w
}

// exampleWorld is a copy of an example's folder, with the Python library beside it.
func exampleWorld(t *testing.T, name string, m mode) *world {
	if exec.Command(python, "-c", "import grpc, msgpack").Run() != nil {
		testserver.Require(t, &testserver.NotInstalledError{Program: "Python with gRPC", Package: "python3-grpcio python3-msgpack"})
	}
	w := plainWorld(t, m)
	for _, folder := range []string{name, "python"} {
		w.check(os.CopyFS(w.path(folder), os.DirFS(filepath.Join("../../examples", folder))))
	}
	w.dir = w.path(name)
	return w
}

// elsewhere returns the world as another host sees it, which cannot tell that a master here has died.
func (w *world) elsewhere() *world {
	other := *w
	other.env = slices.Concat(w.env, plainWorld(w.t, sequential).env)
	return &other
}

func (w *world) gunzip(name string) string {
	w.t.Helper()
	reader, err := gzip.NewReader(strings.NewReader(w.read(name)))
	w.check(err)
	text, err := io.ReadAll(reader)
	w.check(err)
	return string(text)
}

// database is one that a job reaches through a variable.
type database struct {
	*sql.DB
	w   *world
	url string
}

// newDatabase makes one of the kind postgres, mariadb or sqlite, and runs a script in it.
func (w *world) newDatabase(kind, variable, script string) database {
	w.t.Helper()
	d := database{w: w}
	var err error
	switch kind {
	case "postgres":
		d.url = postgres.Database(w.t)
		d.DB, err = sql.Open("pgx", d.url)
	case "mariadb":
		d.url, d.DB = mariadb.Database(w.t)
	default:
		d.url = "sqlite:" + w.path(variable+".db")
		d.DB, err = sql.Open("sqlite", w.path(variable+".db")+"?_pragma=busy_timeout(20000)")
	}
	w.check(err)
	w.t.Cleanup(func() { _ = d.Close() })
	if w.env = append(w.env, variable+"="+d.url); script != "" {
		d.do(script)
	}
	return d
}

func (d database) do(script string) {
	d.w.t.Helper()
	_, err := d.ExecContext(d.w.t.Context(), script)
	d.w.check(err)
}

// lines returns a line for each value of a query's one column.
func (d database) lines(query string) string {
	d.w.t.Helper()
	rows, err := d.QueryContext(d.w.t.Context(), query)
	d.w.check(err)
	defer rows.Close()
	var text strings.Builder
	for rows.Next() {
		var line string
		d.w.check(rows.Scan(&line))
		text.WriteString(line + "\n")
	}
	d.w.check(rows.Err())
	return text.String()
}

func (d database) count(from string) (n int) {
	d.w.t.Helper()
	d.w.check(d.QueryRowContext(d.w.t.Context(), "select count(*) from "+from).Scan(&n))
	return n
}

// obstruct inserts a row without committing it, which holds up whoever writes its key.
func (d database) obstruct(insert string) (release func()) {
	d.w.t.Helper()
	tx, err := d.BeginTx(d.w.t.Context(), nil)
	d.w.check(err)
	_, err = tx.ExecContext(d.w.t.Context(), insert)
	d.w.check(err)
	return func() { d.w.check(tx.Rollback()) }
}

// fixed spells a number of hundredths, thousandths or the like.
func fixed(units int64, places int) string {
	if units < 0 {
		return "-" + fixed(-units, places)
	}
	digits := fmt.Sprintf("%0*d", places+1, units)
	return digits[:len(digits)-places] + "." + digits[len(digits)-places:]
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// The first block of each README makes databases, for which the test stands in.
func TestTheCommandsInTheExamplesREADMEsWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ databases, printed []string }{
		"billing":   {[]string{"BILLING_DB"}, []string{"\nT000000", "HOLD", "exit code 3"}},
		"intake":    {[]string{"INTAKE_DB"}, []string{"Bäckerei Süß", "orders-south.csv:3,", "the amount must be positive", "NO_FILES"}},
		"warehouse": {[]string{"SHOP_DB", "WAREHOUSE_DB"}, []string{"orders-00003.jsonl.gz"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := exampleWorld(t, name, sequential)
			for _, variable := range c.databases {
				w.newDatabase("postgres", variable, "")
			}
			port, err := testserver.FreePort()
			w.check(err)
			w.env = append(w.env, "MILLRACE_JSON=false", "PATH="+bin+":"+os.Getenv("PATH"), fmt.Sprintf("RISK_URL=http://127.0.0.1:%d/", port))
			script := "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
			for _, block := range shellBlock.FindAllStringSubmatch(w.read("README.md"), -1)[1:] {
				script += block[1]
			}
			start(t, w.dir, w.env, "bash", "-ec", script).expect(0, c.printed...)
		})
	}
}
