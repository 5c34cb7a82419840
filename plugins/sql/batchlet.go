package sql

import (
	"context"
	"strconv"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

func (d *databases) newBatchlet(ctx context.Context, config BatchletConfig) (artifact.Hook, error) {
	if len(config.Statement) == 0 {
		return nil, property.Errorf("statement", "give at least one statement")
	}
	db, secrets, err := d.at(ctx, config.URL)
	if err != nil {
		return nil, err
	}
	script := make([]sqltext.Statement, len(config.Statement))
	for i, text := range config.Statement {
		if script[i], err = db.Syntax().Parse(text); err == nil {
			err = script[i].CheckInTransaction()
		}
		if err != nil {
			return nil, property.At(err, "statement", strconv.Itoa(i))
		}
	}
	return hook.New(hook.Batchlet{Run: func(ctx context.Context) (string, error) {
		answer, err := db.Run(ctx, script, func(index int, outcome string) {
			artifact.Logger(ctx).Info("ran a statement", "statement", index+1, "outcome", outcome)
		})
		if err != nil {
			return "", secrets.Hide(err)
		}
		var entries []executioncontext.Entry
		for name, value := range answer {
			entries = append(entries, executioncontext.Set(name, value))
		}
		artifact.StepOf(ctx).SetData(entries...)
		return "", nil
	}})
}
