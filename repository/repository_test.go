package repository

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/testserver"
)

var postgres testserver.SharedPostgres

func TestMain(m *testing.M) {
	defer postgres.Close()
	m.Run()
}

// everywhere runs a test on each database, at a location that nobody has opened.
func everywhere(t *testing.T, test func(t *testing.T, location string)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "a b?#%41", "jobs.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, postgres.Database(t)) })
}

// conform runs a test on a new repository in each database.
func conform(t *testing.T, test func(t *testing.T, s *Store)) {
	everywhere(t, func(t *testing.T, location string) { test(t, open(t, location)) })
}

func open(t *testing.T, location string) *Store {
	t.Helper()
	s, err := Open(t.Context(), location)
	is(t, err, nil)
	t.Cleanup(func() { is(t, s.Close(), nil) })
	return s
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func proposal(name, identity string, serial int64) job.Execution {
	return job.Execution{Serial: serial, Attempt: 1, Call: job.Call{Name: name, Identity: identity}}
}

func successor(e job.Execution) job.Execution {
	return job.Execution{Instance: e.Instance, Attempt: e.Attempt + 1, Call: e.Call}
}

func launch(t *testing.T, s *Store, e job.Execution) job.Execution {
	t.Helper()
	id, err := s.Launch(t.Context(), job.Launch{Execution: e})
	is(t, err, nil)
	return read(t, s, id)
}

func read(t *testing.T, s *Store, id int64) job.Execution {
	t.Helper()
	e, err := s.Execution(t.Context(), id)
	is(t, err, nil)
	return e
}

// race returns how many of 8 simultaneous calls succeed. The others must meet ErrConflict.
func race(t *testing.T, call func(i int) error) (winners int) {
	t.Helper()
	errs, start := make([]error, 8), make(chan struct{})
	var all sync.WaitGroup
	for i := range errs {
		all.Go(func() {
			<-start
			errs[i] = call(i)
		})
	}
	close(start)
	all.Wait()
	for _, err := range errs {
		if err == nil {
			winners++
		} else {
			is(t, err, job.ErrConflict)
		}
	}
	return winners
}

func TestSimultaneousFirstOpensAgreeOnOneLaunch(t *testing.T) {
	everywhere(t, func(t *testing.T, location string) {
		equal(t, "winners", race(t, func(int) error {
			s, err := Open(t.Context(), location)
			if err != nil {
				return err
			}
			defer s.Close()
			_, err = s.Launch(t.Context(), job.Launch{Execution: proposal("bill", "monday", 1)})
			return err
		}), 1)
	})
}

func TestOneOfSimultaneousRestartsAndAbandonsWins(t *testing.T) {
	everywhere(t, func(t *testing.T, location string) {
		stores := []*Store{open(t, location), open(t, location), open(t, location)}
		e := launch(t, stores[0], proposal("bill", "monday", 1))
		is(t, stores[0].End(t.Context(), e.ID, failed), nil)
		equal(t, "winners", race(t, func(i int) error {
			s := stores[i%len(stores)]
			if i%4 == 0 {
				return s.Abandon(t.Context(), e)
			}
			_, err := s.Launch(t.Context(), job.Launch{Execution: successor(e)})
			return err
		}), 1)
	})
}

func TestReopeningKeepsHistoryAndRefusesANewerFormat(t *testing.T) {
	everywhere(t, func(t *testing.T, location string) {
		s := open(t, location)
		e := launch(t, s, proposal("bill", "monday", 1))
		equal(t, "call", read(t, open(t, location), e.ID).Call, e.Call)

		_, err := s.db.ExecContext(t.Context(), "insert into "+versionTable+" (version_id, is_applied) values (9999, true)")
		is(t, err, nil)
		if _, err := Open(t.Context(), location); err == nil || !strings.Contains(err.Error(), "format 9999") {
			t.Fatalf("got %v, want a refusal of the format", err)
		}
	})
}

func TestANewSQLiteFileIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no permission bits")
	}
	path := filepath.Join(t.TempDir(), "a b?#%41.db")
	open(t, path)
	info, err := os.Stat(path)
	is(t, err, nil)
	equal(t, "is the database", info.Size() > 0, true)
	equal(t, "permissions", info.Mode().Perm(), 0o600)
}

func TestAMalformedURLIsNotQuoted(t *testing.T) {
	if _, err := Open(t.Context(), "postgres://user:secret@127.0.0.1:port/db"); err == nil || strings.Contains(err.Error(), "secret") {
		t.Fatalf("got %v, want an error without the password", err)
	}
}

func TestACrashOfPostgresInterruptsAndLosesNothing(t *testing.T) {
	t.Parallel()
	server := testserver.NewPostgres(t, "fsync=off", "synchronous_commit=off", "wal_writer_delay=10s")
	s := open(t, server.URL("postgres"))
	e := launch(t, s, proposal("bill", "monday", 1))
	server.Crash()
	for range 2 { // on the broken connection, then on a refused one
		if err := s.Apply(t.Context(), e.ID, job.Changes{}); !fault.Interrupted.Has(err) {
			t.Fatalf("got %v, want an interruption", err)
		}
	}
	is(t, server.Start(), nil)
	equal(t, "status", read(t, s, e.ID).Status, job.Started)
}
