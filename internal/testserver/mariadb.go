package testserver

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	_ "github.com/go-sql-driver/mysql" // the driver of Connect
)

// MySQLVariable names the environment variable that may hold the path of MySQL's
// mysqld, which [StartMariaDB] then starts in MariaDB's place.
const MySQLVariable = "MILLRACE_TEST_MYSQLD"

// MariaDB is a MariaDB server whose superuser is root, with no password.
type MariaDB struct {
	process
	Port      int
	databases atomic.Int64
}

// StartMariaDB makes and starts a server. Each setting is name=value.
func StartMariaDB(settings ...string) (*MariaDB, error) {
	server, install, err := findMariaDB()
	if err != nil {
		return nil, err
	}
	m := &MariaDB{}
	if m.Port, err = m.reserve("mariadb"); err != nil {
		return nil, err
	}
	command, err := unprivileged(m.dir)
	if err != nil {
		return nil, err
	}
	// Servers that share a folder for temporary tables delete each other's.
	args := []string{"--no-defaults", "--datadir=" + filepath.Join(m.dir, "data"), "--tmpdir=" + m.dir}
	if out, err := command(install[0], append(args, install[1:]...)...).CombinedOutput(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w\n%s", install[0], err, out), os.RemoveAll(m.dir))
	}
	args = append(args, "--port="+strconv.Itoa(m.Port), "--bind-address=127.0.0.1", "--socket="+filepath.Join(m.dir, "socket"),
		"--character-set-server=utf8mb4", "--loose-mysqlx=off")
	for _, setting := range settings {
		args = append(args, "--"+setting)
	}
	m.command = func() *exec.Cmd { return command(server, args...) }
	m.ready = func(ctx context.Context) error { return m.exec(ctx, "", "do 0") }
	return m, m.Start()
}

// findMariaDB returns the server's program, and the command that makes its data folder.
func findMariaDB() (server string, install []string, err error) {
	if mysqld := os.Getenv(MySQLVariable); mysqld != "" {
		return mysqld, []string{mysqld, "--initialize-insecure"}, nil
	}
	// Debian keeps the server off the PATH of all but root.
	for _, name := range []string{"mariadbd", "/usr/sbin/mariadbd"} {
		if server, err := exec.LookPath(name); err == nil {
			return server, []string{"mariadb-install-db", "--auth-root-authentication-method=normal", "--skip-test-db",
				"--innodb-flush-log-at-trx-commit=0"}, nil
		}
	}
	return "", nil, &NotInstalledError{"MariaDB", "mariadb-server"}
}

// URL returns the address of a database.
func (m *MariaDB) URL(database string) string {
	return fmt.Sprintf("mysql://root@127.0.0.1:%d/%s", m.Port, database)
}

// Connect returns a client of a database, which takes several statements in a call.
func (m *MariaDB) Connect(database string) (*sql.DB, error) {
	return sql.Open("mysql", fmt.Sprintf("root@tcp(127.0.0.1:%d)/%s?multiStatements=true", m.Port, database))
}

func (m *MariaDB) exec(ctx context.Context, database string, statements ...string) error {
	db, err := m.Connect(database)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// NewDatabase makes an empty database, runs the statements in it and returns its name.
func (m *MariaDB) NewDatabase(ctx context.Context, statements ...string) (string, error) {
	name := fmt.Sprint("db", m.databases.Add(1))
	if err := m.exec(ctx, "", "create database "+name); err != nil {
		return "", err
	}
	return name, m.exec(ctx, name, statements...)
}

// Close ends the server and deletes its data.
func (m *MariaDB) Close() {
	m.stop(syscall.SIGKILL)
	_ = os.RemoveAll(m.dir)
}

// SharedMariaDB is one server for a package's tests, started by the first that
// needs it. TestMain closes it.
type SharedMariaDB struct {
	// Settings are added to the server's.
	Settings []string

	once   sync.Once
	server *MariaDB
	err    error
}

// Database is [MariaDB.NewDatabase] for a test. It returns the URL and a client.
func (s *SharedMariaDB) Database(t testing.TB, statements ...string) (string, *sql.DB) {
	t.Helper()
	s.once.Do(func() {
		s.server, s.err = StartMariaDB(append(s.Settings, "innodb-flush-log-at-trx-commit=0", "max-connections=300")...)
	})
	Require(t, s.err)
	name, err := s.server.NewDatabase(t.Context(), statements...)
	Require(t, err)
	db, err := s.server.Connect(name)
	Require(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return s.server.URL(name), db
}

// Close ends the server, if one was started.
func (s *SharedMariaDB) Close() {
	if s.server != nil {
		s.server.Close()
	}
}
