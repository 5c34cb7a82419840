package postgres

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// endSessionsSQL ends the sessions whose tag starts with $1 and whose epoch is
// below $2, and returns a row for each. The CASE keeps the cast away from other
// programs' names.
const endSessionsSQL = `
	select pg_terminate_backend(pid) from pg_stat_get_activity(null)
	where datid = (select oid from pg_database where datname = current_database())
		and case when starts_with(application_name, $1) then split_part(application_name, ' ', 4)::bigint < $2 end`

// sessions finds a step's open transactions in any process. Each bears its owner
// as application_name, which it drops only after its locks.
type sessions struct {
	pool *connections
	step string
}

// prefix returns the tag "millrace STEP LANE EPOCH TICKET ", or its start if given
// fewer numbers. STEP is 80 bits of the step's key, which leaves 34 digits of a
// name's 63 bytes to the numbers.
func (s sessions) prefix(numbers ...int64) string {
	words := []string{"millrace", fmt.Sprintf("%.16s", s.step)}
	for _, n := range numbers {
		words = append(words, number(n))
	}
	return strings.Join(words, " ") + " "
}

func (s sessions) tag(owner artifact.Owner) string {
	return s.prefix(int64(owner.Lane), owner.Epoch, owner.Ticket)
}

// endBefore ends the transactions of the lower epochs of owner's lane.
func (s sessions) endBefore(ctx context.Context, owner artifact.Owner) error {
	return s.end(ctx, s.prefix(int64(owner.Lane)), owner.Epoch)
}

// endOf ends the transactions of exactly this owner.
func (s sessions) endOf(ctx context.Context, owner artifact.Owner) error {
	return s.end(ctx, s.tag(owner), math.MaxInt64)
}

// endAll ends the transactions of the whole step.
func (s sessions) endAll(ctx context.Context) error { return s.end(ctx, s.prefix(), math.MaxInt64) }

// end returns once the sessions are gone, and their locks with them.
func (s sessions) end(ctx context.Context, prefix string, belowEpoch int64) error {
	err := database.AwaitSessions(ctx, func() (int, error) {
		remaining, err := s.pool.query(ctx, kept(endSessionsSQL, prefix, number(belowEpoch)))
		return len(remaining), err
	})
	switch {
	case codeOf(err) == insufficientPrivilege:
		return fmt.Errorf("end an earlier session of the step: %w; give master and slaves one account, or grant pg_signal_backend", err)
	case err != nil:
		return fmt.Errorf("end the step's earlier sessions: %w", database.NoRecord(err))
	}
	return nil
}
