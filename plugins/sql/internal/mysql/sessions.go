package mysql

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
	"github.com/millrace/millrace/plugins/sql/internal/pool"
)

// lockName returns SQL for the named lock by which a connection bears a tag. Such
// locks cannot be listed, but sessions can, and each is asked for its own.
func lockName(tag, id string) string {
	sum := sha256.Sum256([]byte(tag))
	return fmt.Sprintf("concat('millrace %x ', %s)", sum[:16], id)
}

func (dialect) Begin(ctx context.Context, c *generic.Conn, session generic.Session) error {
	wait := "default"
	if session.Impatient {
		wait = fmt.Sprint(pool.Impatience.Seconds())
	}
	locks := []string{"0"}
	// The narrowest tag comes first, so that a session that is to be spared is never seen without it.
	for _, tag := range slices.Backward(session.Tags) {
		locks = append(locks, "get_lock("+lockName(tag, c.ID)+", 0)")
	}
	err := c.Do(ctx, "set innodb_lock_wait_timeout = "+wait+"; do "+generic.Commas(locks)+"; start transaction")
	if err != nil {
		c.Close()
	}
	return err
}

func (dialect) End(ctx context.Context, c *generic.Conn, commit bool) error {
	verb := "rollback"
	if commit {
		verb = "commit"
	}
	err := c.Do(ctx, verb+" and no chain no release; do release_all_locks()")
	if err != nil {
		c.Close()
	}
	// Whatever the error, it may have come after the commit.
	return fault.Interrupted.Wrap(err)
}

func (dialect) EndSessions(ctx context.Context, c *generic.Conn, tag, spared string) error {
	const sessions = "select id from information_schema.processlist where "
	found, err := c.Rows(ctx, sessions+"is_used_lock("+lockName(tag, "id")+") = id and is_free_lock("+lockName(spared, "id")+")")
	if err != nil || len(found) == 0 {
		return err
	}
	ids := slices.Concat(found...)
	for _, id := range ids {
		switch err := c.Do(ctx, "kill "+id); {
		case codeOf(err) == killDenied:
			return fmt.Errorf("%w; give master and slaves one account", err)
		case err != nil && codeOf(err) != noSuchThread:
			return err
		}
	}
	return database.AwaitSessions(ctx, func() (int, error) {
		remaining, err := c.Rows(ctx, sessions+"id in ("+generic.Commas(ids)+")")
		return len(remaining), err
	})
}

// Cancel has no error to give: the server also ends the statement once it finds its client gone.
func (d dialect) Cancel(c *generic.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if other, err := d.Connect(ctx, false); err == nil {
		_ = other.Do(ctx, "kill "+c.ID)
		other.Close()
	}
}
