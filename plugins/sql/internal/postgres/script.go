package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// script implements database.Script.
type script struct {
	url        string
	statements []statement
}

var (
	transactionControl = regexp.MustCompile(`(?i)\A\s*(begin|start|commit|end|rollback|abort|prepare\s+transaction)\b`)
	toSavepoint        = regexp.MustCompile(`(?i)\A\s*rollback\s+(\w+\s+)?to\b`)
)

func (d *db) Script(templates []property.Template) (database.Script, error) {
	s := &script{url: d.url}
	for i, template := range templates {
		sql, args, err := bindVariables(template)
		switch {
		case err != nil:
		case strings.TrimSpace(sql) == "":
			err = errors.New("the statement is empty")
		case transactionControl.MatchString(sql) && !toSavepoint.MatchString(sql):
			err = errors.New("the statements run in one transaction, and must not begin or end one")
		}
		if err != nil {
			return nil, property.At(err, strconv.Itoa(i))
		}
		s.statements = append(s.statements, once(sql, args...))
	}
	return s, nil
}

// Run takes no connection of the pool, since statements may change their session.
func (s *script) Run(ctx context.Context, done func(index int, outcome string)) error {
	c, err := connect(ctx, s.url)
	if err != nil {
		return err
	}
	defer func() {
		c.close() // which rolls back
		// When ctx ends, the driver cancels the statement in the background.
		<-c.pg.CleanupDone()
	}()
	if _, err := c.run(ctx, once("begin")); err != nil {
		return err
	}
	for i, statement := range s.statements {
		tag, err := c.pg.ExecParams(ctx, statement.sql, statement.args, nil, nil, nil).Close()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case codeOf(err) == syntaxError && len(statement.args) > 0:
			return fmt.Errorf("statement %d: %w; %s", i+1, classify(err), onlyValues)
		case err != nil:
			return fmt.Errorf("statement %d: %w", i+1, classify(err))
		}
		done(i, tag.String())
	}
	// A commit is seen through, and is not repeated unasked if its answer is lost.
	_, err = c.run(context.WithoutCancel(ctx), once("commit"))
	if fault.Interrupted.Has(err) {
		return fault.Fatal.Errorf("the statements may or may not have been committed: %w", err)
	}
	return err
}
