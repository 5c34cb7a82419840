package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

// Run takes no connection of the pool, since statements may change their session.
func (d *db) Run(ctx context.Context, statements []sqltext.Statement, done func(index int, outcome string)) (answer database.Answer, _ error) {
	c, err := connect(ctx, d.url)
	if err != nil {
		return nil, err
	}
	defer func() {
		c.Close() // which rolls back
		// When ctx ends, the driver cancels the statement in the background.
		<-c.pg.CleanupDone()
	}()
	if _, err := c.run(ctx, once("begin")); err != nil {
		return nil, err
	}
	for i, text := range statements {
		statement := once(text.SQL(placeholder), text.Values()...)
		result := c.pg.ExecParams(ctx, statement.sql, statement.args, nil, nil, nil)
		var refusal error
		if i == len(statements)-1 && text.Selects() {
			answer, refusal = answerOf(result)
		}
		tag, err := result.Close()
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case codeOf(err) == syntaxError && len(statement.args) > 0:
			return nil, fmt.Errorf("statement %d: %w; %s", i+1, classify(err), sqltext.OnlyValues)
		case err != nil || refusal != nil:
			return nil, fmt.Errorf("statement %d: %w", i+1, cmp.Or(classify(err), refusal))
		}
		done(i, tag.String())
	}
	_, err = c.run(context.WithoutCancel(ctx), once("commit"))
	return answer, database.ScriptCommitted(err)
}

func answerOf(result *pgconn.ResultReader) (_ database.Answer, err error) {
	var b database.AnswerBuilder
	for _, field := range result.FieldDescriptions() {
		err = cmp.Or(err, b.Column(field.Name, decoderOf(field.DataTypeOID)))
	}
	for err == nil && result.NextRow() {
		err = b.Row(result.Values())
	}
	return b.Answer, err
}
