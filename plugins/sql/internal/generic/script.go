package generic

import (
	"cmp"
	"context"
	"fmt"

	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

// Run takes no connection of the pool, since statements may change their session.
func (d *db) Run(ctx context.Context, statements []sqltext.Statement, done func(index int, outcome string)) (answer database.Answer, _ error) {
	c, err := d.dialect.Connect(ctx, true)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if err := d.dialect.Begin(ctx, c, Session{}); err != nil {
		return nil, err
	}
	for i, statement := range statements {
		var changed int64
		if i == len(statements)-1 && statement.Selects() {
			answer, err = d.query(statement).answer(ctx, c)
		} else {
			changed, err = c.Exec(ctx, statement.SQL(Placeholder), Variables(statement, d.traits.Bare)...)
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			if ctx.Err() != nil {
				d.dialect.Cancel(c)
			}
			_ = d.dialect.End(ctx, c, false) // closing rolls back too
			return nil, fmt.Errorf("statement %d: %w", i+1, err)
		}
		outcome := "done"
		if statement.CountsRows() {
			outcome = fmt.Sprint(changed, " rows")
		}
		done(i, outcome)
	}
	return answer, database.ScriptCommitted(d.dialect.End(context.WithoutCancel(ctx), c, true))
}

// answer reads the query's row on c, with the types that a reader would give it.
func (q *query) answer(ctx context.Context, c *Conn) (database.Answer, error) {
	fields, err := q.dialect.Describe(ctx, c, q.from, q.args)
	var b database.AnswerBuilder
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i], err = "q."+Quote(field.Name), cmp.Or(err, b.Column(field.Name, field.Decoder))
	}
	if err != nil {
		return nil, err
	}
	err = c.Query(ctx, q.selection(columns...)+q.from, q.args, func(result *Result) error {
		return result.each(func(spelled [][]byte) (bool, error) { return true, b.Row(spelled) })
	})
	return b.Answer, err
}
