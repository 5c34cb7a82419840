package sql

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/secret"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// writer implements artifact.TxWriter.
type writer struct {
	config  WriterConfig
	upserts bool
	db      database.Database
	secrets secret.Set

	target database.Target
	late   bool // upserts that may not replace anything
}

func (d *databases) newWriter(ctx context.Context, config WriterConfig) (artifact.Writer, error) {
	w := &writer{config: config, upserts: config.Mode == "upsert"}
	switch {
	case w.upserts && len(config.Key) == 0:
		return nil, property.Errorf("mode", "upsert needs a `key`: the columns by which a record finds its row")
	case !w.upserts && len(config.Key) > 0:
		return nil, property.Errorf("key", "only `mode: upsert` takes a key")
	}
	var err error
	w.db, w.secrets, err = d.at(ctx, config.URL)
	return w, err
}

func (w *writer) Bind(ctx context.Context, setup artifact.Setup) (artifact.Traits, error) {
	table, err := w.db.Table(ctx, w.config.Table)
	if err != nil {
		return artifact.Traits{}, w.secrets.Hide(err)
	}
	load, err := w.plan(setup, table.Columns())
	if err != nil {
		return artifact.Traits{}, w.secrets.Hide(err)
	}
	if w.late = w.upserts && setup.Late; w.late {
		load.Key = nil
	}
	w.target, err = table.Target(ctx, load)
	return artifact.Traits{Independent: !table.Ordered(), Replaces: w.upserts}, w.secrets.Hide(err)
}

// plan pairs the records' columns with the table's.
func (w *writer) plan(setup artifact.Setup, table record.Schema) (database.Load, error) {
	load := database.Load{Step: setup.Step, Atomic: w.config.Atomic}
	names := w.config.Columns
	if len(names) == 0 {
		names = setup.Schema.Names()
	}
	sources, err := findColumns(setup.Schema, "the records", "columns", names)
	if err != nil {
		return load, err
	}
	targets, err := findColumns(table, "the table "+w.config.Table, "columns", names)
	if err != nil && len(w.config.Columns) == 0 {
		err = property.Errorf("table", "%w (list the `columns` to write only some)", errors.Unwrap(err))
	}
	if err != nil {
		return load, err
	}
	written := make(record.Schema, len(names))
	for i, source := range sources {
		written[i] = table[targets[i]]
		load.Columns = append(load.Columns, database.Column{Source: source, Kind: setup.Schema[source].Kind, Target: targets[i]})
	}
	load.Key, err = findColumns(written, "the columns that are written", "key", w.config.Key)
	return load, err
}

func (w *writer) Claim(ctx context.Context, owner artifact.Owner) (artifact.Claim, error) {
	claim, err := w.target.Claim(ctx, owner)
	return claim, w.secrets.Hide(err)
}

func (w *writer) Begin(ctx context.Context, options artifact.TxOptions) (artifact.Tx, error) {
	inner, err := w.target.Begin(ctx, options)
	if err != nil {
		return nil, w.secrets.Hide(err)
	}
	return tx{inner, w}, nil
}

func (w *writer) Evict(ctx context.Context, owner artifact.Owner) error {
	return w.secrets.Hide(w.target.Evict(ctx, owner))
}

func (w *writer) Publish(ctx context.Context) error { return w.secrets.Hide(w.target.Publish(ctx)) }
func (w *writer) Forget(ctx context.Context) error  { return w.secrets.Hide(w.target.Forget(ctx)) }

// tx words the errors of a database's transaction.
type tx struct {
	inner  artifact.Tx
	writer *writer
}

func (t tx) Write(ctx context.Context, batch record.Batch) error {
	err := t.inner.Write(ctx, batch)
	if t.writer.late && fault.Duplicate.Has(err) {
		err = fmt.Errorf("%w; that row may be newer than this record, so only `master rerun --overwrite` replaces it", err)
	}
	return t.writer.secrets.Hide(err)
}

func (t tx) Commit(ctx context.Context, commit artifact.Commit) error {
	return t.writer.secrets.Hide(t.inner.Commit(ctx, commit))
}

func (t tx) Rollback(ctx context.Context) error { return t.writer.secrets.Hide(t.inner.Rollback(ctx)) }
