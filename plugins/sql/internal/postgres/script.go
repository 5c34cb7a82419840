package postgres

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

// Run takes no connection of the pool, since statements may change their session.
func (d *db) Run(ctx context.Context, statements []sqltext.Statement, done func(index int, outcome string)) error {
	c, err := connect(ctx, d.url)
	if err != nil {
		return err
	}
	defer func() {
		c.Close() // which rolls back
		// When ctx ends, the driver cancels the statement in the background.
		<-c.pg.CleanupDone()
	}()
	if _, err := c.run(ctx, once("begin")); err != nil {
		return err
	}
	for i, text := range statements {
		statement := once(text.SQL(placeholder), text.Values()...)
		tag, err := c.pg.ExecParams(ctx, statement.sql, statement.args, nil, nil, nil).Close()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case codeOf(err) == syntaxError && len(statement.args) > 0:
			return fmt.Errorf("statement %d: %w; %s", i+1, classify(err), sqltext.OnlyValues)
		case err != nil:
			return fmt.Errorf("statement %d: %w", i+1, classify(err))
		}
		done(i, tag.String())
	}
	_, err = c.run(context.WithoutCancel(ctx), once("commit"))
	return database.ScriptCommitted(err)
}
