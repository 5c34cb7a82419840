package testserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres is a PostgreSQL cluster whose superuser is postgres. It trusts
// every connection, so a URL may hold any password.
type Postgres struct {
	process
	Port      int
	databases atomic.Int64
}

// StartPostgres makes and starts a cluster. Each setting is name=value.
func StartPostgres(settings ...string) (*Postgres, error) {
	initdb, err := findInitdb()
	if err != nil {
		return nil, err
	}
	p := &Postgres{}
	if p.Port, err = p.reserve("postgres"); err != nil {
		return nil, err
	}
	command, err := unprivileged(p.dir)
	if err != nil {
		return nil, err
	}
	data := filepath.Join(p.dir, "data")
	if out, err := command(initdb, "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	args := []string{"-D", data, "-p", strconv.Itoa(p.Port), "-h", "127.0.0.1", "-k", ""}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	p.command = func() *exec.Cmd { return command(filepath.Join(filepath.Dir(initdb), "postgres"), args...) }
	p.ready = func(ctx context.Context) error { return Exec(ctx, p.URL("postgres"), "select") }
	return p, p.Start()
}

func findInitdb() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.EvalSymlinks(path)
	}
	// Debian keeps the server's programs off the PATH.
	if paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(paths) > 0 {
		return paths[len(paths)-1], nil
	}
	return "", &NotInstalledError{"PostgreSQL", "postgresql"}
}

// NewPostgres starts a cluster for one test, which may crash it.
func NewPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	p, err := StartPostgres(settings...)
	Require(t, err)
	t.Cleanup(p.Close)
	return p
}

// URL returns the address of a database.
func (p *Postgres) URL(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", p.Port, database)
}

// NewDatabase makes an empty database, runs the statements in it and returns its URL.
func (p *Postgres) NewDatabase(ctx context.Context, statements ...string) (string, error) {
	name := fmt.Sprint("db", p.databases.Add(1))
	if err := Exec(ctx, p.URL("postgres"), "create database "+name); err != nil {
		return "", err
	}
	return p.URL(name), Exec(ctx, p.URL(name), statements...)
}

// Crash stops the server without a checkpoint or a flush of its log, so it
// forgets commits that did not wait for the disk. Start recovers it.
func (p *Postgres) Crash() { p.stop(syscall.SIGQUIT) }

// Close ends the server and deletes its data.
func (p *Postgres) Close() {
	p.Crash()
	_ = os.RemoveAll(p.dir)
}

// Exec runs statements on a connection of their own.
func Exec(ctx context.Context, url string, statements ...string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

// SharedPostgres is one cluster for a package's tests, started by the first
// that needs it. TestMain closes it.
type SharedPostgres struct {
	once   sync.Once
	server *Postgres
	err    error
}

// Database is [Postgres.NewDatabase] for a test.
func (s *SharedPostgres) Database(t testing.TB, statements ...string) string {
	t.Helper()
	s.once.Do(func() { s.server, s.err = StartPostgres("fsync=off", "max_connections=300") })
	Require(t, s.err)
	url, err := s.server.NewDatabase(t.Context(), statements...)
	Require(t, err)
	return url
}

// Close ends the cluster, if one was started.
func (s *SharedPostgres) Close() {
	if s.server != nil {
		s.server.Close()
	}
}
