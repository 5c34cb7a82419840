package sql

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/plugins/property"
)

func (d *databases) newBatchlet(ctx context.Context, config BatchletConfig) (artifact.Hook, error) {
	if len(config.Statement) == 0 {
		return nil, property.Errorf("statement", "give at least one statement")
	}
	db, secrets, err := d.at(ctx, config.URL)
	if err != nil {
		return nil, err
	}
	script, err := db.Script(config.Statement)
	if err != nil {
		return nil, property.At(err, "statement")
	}
	return hook.New(hook.Batchlet{Run: func(ctx context.Context) (string, error) {
		return "", secrets.Hide(script.Run(ctx, func(index int, outcome string) {
			artifact.Logger(ctx).Info("ran a statement", "statement", index+1, "outcome", outcome)
		}))
	}})
}
