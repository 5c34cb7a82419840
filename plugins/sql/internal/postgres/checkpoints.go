package postgres

import (
	"context"
	"fmt"
	"strconv"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

const createCheckpointsSQL = `create table %s (step text, lane integer, epoch bigint not null, ` +
	`position bigint not null, checkpoint bytea not null, primary key (step, lane))`

// claimSQL returns no row if the lane has a higher epoch. Its subquery sees the
// table as it was before.
const claimSQL = `
	insert into %[1]s as held (step, lane, epoch, position, checkpoint) values ($1, $2, $3, 0, '')
	on conflict (step, lane) do update set epoch = excluded.epoch where held.epoch <= excluded.epoch
	returning checkpoint, not exists (select from %[1]s where step = $1 and lane = $2)`

// compareAndSet is the fence on which exactly-once rests: a chunk commits only
// if its lane still has the owner's epoch and stands where the chunk starts.
const compareAndSet = `epoch = $3 and position = $4`

// advanceSQL divides by zero if the fence holds it back. That error keeps the
// COMMIT, which is sent along with it, from running. RETURNING types the fence's
// parameters, so that the statement stands whatever the fence uses.
const advanceSQL = `
	with moved as (
		update %s set position = $5, checkpoint = $6
		where step = $1 and lane = $2 and ` + compareAndSet + `
		returning $3::bigint, $4::bigint)
	select 1 / count(*) from moved`

// checkpoints is a step's rows in the checkpoint table, one for each lane. That
// table lies beside the one written, so no account's search path can hide it.
type checkpoints struct {
	pool       *connections
	name, step string
	advanceSQL string
}

func newCheckpoints(beside *table, step string) checkpoints {
	name := beside.schema + ".millrace_checkpoint"
	return checkpoints{pool: beside.pool, name: name, step: step, advanceSQL: fmt.Sprintf(advanceSQL, name)}
}

// claim raises a lane's epoch. It creates the table only if that is missing, so
// an account that may not create one can use one that was made for it.
func (c checkpoints) claim(ctx context.Context, owner artifact.Owner) (artifact.Claim, error) {
	raise := kept(fmt.Sprintf(claimSQL, c.name), c.step, strconv.Itoa(owner.Lane), number(owner.Epoch))
	found, err := c.pool.query(ctx, raise)
	if codeOf(err) == undefinedTable {
		if err = c.create(ctx); err == nil {
			found, err = c.pool.query(ctx, raise)
		}
	}
	if err != nil {
		return artifact.Claim{}, err
	}
	if len(found) == 0 {
		return artifact.Claim{}, database.ErrOvertaken(owner)
	}
	checkpoint, err := record.ParseBytes(found[0][0])
	return artifact.Claim{New: isTrue(found[0][1]), Checkpoint: checkpoint}, err
}

func (c checkpoints) create(ctx context.Context) error {
	ddl := fmt.Sprintf(createCheckpointsSQL, c.name)
	err := c.pool.createOnce(ctx, c.name, once(ddl))
	if codeOf(err) == insufficientPrivilege {
		return fmt.Errorf("%w; have an account that may do so run `%s`, and grant this one select, insert, update and delete on it", err, ddl)
	}
	return err
}

// advance returns the statement that moves a lane, and fails with divisionByZero
// if it may not.
func (c checkpoints) advance(owner artifact.Owner, commit artifact.Commit) statement {
	return kept(c.advanceSQL, c.step, strconv.Itoa(owner.Lane), number(owner.Epoch),
		number(commit.From), number(commit.To), string(record.AppendBytes(nil, commit.Checkpoint)))
}

// begun reports whether any lane has committed a record.
func (c checkpoints) begun(ctx context.Context) (bool, error) {
	found, err := c.pool.query(ctx, once("select from "+c.name+" where step = $1 and position > 0 limit 1", c.step))
	if codeOf(err) == undefinedTable {
		return false, nil
	}
	return len(found) > 0, err
}

func (c checkpoints) forget() statement {
	return once("delete from "+c.name+" where step = $1", c.step)
}
