// Package sqlite is the SQLite part of the sql artifacts.
package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	client "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
	"github.com/millrace/millrace/plugins/sql/internal/pool"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

// settings wait for a lock until the context ends, and leave the file's journal mode alone.
const settings = "_pragma=busy_timeout(2000000000)&_pragma=foreign_keys(1)&mode="

// SQLite has no queue for its lock: who waits tries again every 100 ms, and may
// always come at a bad time. So once in each period of the clock, which all
// processes of a host share, our writers leave the lock free for longer than that.
const (
	period   = 3 * time.Second
	courtesy = 120 * time.Millisecond
)

// dialect implements generic.Dialect.
type dialect struct {
	path string
	// turn queues this process's transactions, and guards began.
	turn *semaphore.Weighted
	// began is the period in which the last of them began.
	began time.Time
}

// Open returns the database in the file at an absolute path, and does not open it yet.
func Open(path string) database.Database {
	return generic.New(&dialect{path: path, turn: semaphore.NewWeighted(1)}, generic.Traits{
		Syntax: sqltext.SQLite, Limit: pool.DefaultLimit, OneWriter: true, SeeksRows: true, MaxKey: math.MaxInt, Bare: numberOrText,
		// The sign hides a column's declared type, by which the driver would convert dates.
		Selected: "+%s", Keys: "select * from (values %s)",
		TablesSQL: "select name from sqlite_schema where type = 'table' and name not like 'sqlite%' order by 1 limit 10000",
		Serial:    "integer primary key",
	})
}

func (d *dialect) Connect(ctx context.Context, script bool) (*generic.Conn, error) {
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(d.path), RawQuery: settings + "rwc"}
	if !script {
		address.RawQuery = settings + "rw"
		if _, err := os.Stat(d.path); err != nil {
			return nil, fault.Fatal.Errorf("open the SQLite database: %w", err)
		}
	}
	connector, err := client.NewConnector(address.String())
	if err != nil {
		return nil, fault.Fatal.Wrap(err)
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", d.path, database.NoRecord(classify(err)))
	}
	return generic.NewConn(conn, classify), nil
}

func (*dialect) Crowded(error) bool { return false }

func (d *dialect) Begin(ctx context.Context, c *generic.Conn, session generic.Session) error {
	waiting := ctx
	if session.Impatient {
		var cancel func()
		waiting, cancel = context.WithTimeout(ctx, pool.Impatience)
		defer cancel()
	}
	err := fault.Interrupted.Wrap(d.turn.Acquire(waiting, 1))
	if err == nil {
		if err = d.lock(waiting, c); err != nil {
			d.turn.Release(1)
		}
	}
	if err != nil && ctx.Err() == nil && waiting.Err() != nil && !c.Lost() {
		return generic.Locked.Errorf("another transaction holds the lock of %s", d.path)
	}
	return err
}

func (d *dialect) lock(ctx context.Context, c *generic.Conn) error {
	if err := c.Do(ctx, "begin immediate"); err != nil {
		return err
	}
	last := d.began
	if d.began = time.Now().Truncate(period); !d.began.Equal(last.Add(period)) {
		return nil
	}
	if err := c.Do(ctx, "rollback"); err != nil {
		c.Close()
		return err
	}
	time.Sleep(courtesy)
	return c.Do(ctx, "begin immediate")
}

func (d *dialect) End(ctx context.Context, c *generic.Conn, commit bool) (err error) {
	defer d.turn.Release(1)
	if commit {
		if err = c.Do(ctx, "commit"); err == nil {
			return nil
		}
	}
	// The savepoint begins a transaction if an error has ended ours, so this has one to end.
	if undoErr := c.Do(context.WithoutCancel(ctx), "savepoint last; rollback"); undoErr != nil {
		c.Close()
		return cmp.Or(err, fault.Interrupted.Wrap(undoErr))
	}
	return err
}

// EndSessions has nothing to do: a transaction that waits lets go of the lock by
// itself, and that of a dead process ends with it.
func (*dialect) EndSessions(context.Context, *generic.Conn, string, string) error { return nil }

func (*dialect) Cancel(*generic.Conn) {}

// classes gives the class of an extended result code, or else of its primary one.
var classes = map[int]fault.Class{
	codes.SQLITE_BUSY:                  generic.Locked,
	codes.SQLITE_INTERRUPT:             fault.Interrupted,
	codes.SQLITE_CONSTRAINT:            fault.Constraint,
	codes.SQLITE_CONSTRAINT_PRIMARYKEY: fault.Duplicate,
	codes.SQLITE_CONSTRAINT_ROWID:      fault.Duplicate,
	codes.SQLITE_CONSTRAINT_UNIQUE:     fault.Duplicate,
	codes.SQLITE_MISMATCH:              fault.Constraint,
	codes.SQLITE_TOOBIG:                fault.Constraint,
}

func classify(err error) error {
	refusal, answered := errors.AsType[*client.Error](err)
	switch {
	case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return fault.Interrupted.Wrap(err)
	case !answered:
		return fault.Fatal.Wrap(err)
	case refusal.Code() == codes.SQLITE_ERROR && strings.Contains(err.Error(), "syntax error"):
		return generic.Misspelled.Wrap(err)
	}
	for _, code := range []int{refusal.Code(), refusal.Code() & 0xff} {
		if class, listed := classes[code]; listed {
			return class.Wrap(err)
		}
	}
	return fault.Fatal.Wrap(err)
}
