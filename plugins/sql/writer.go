package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/secret"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

// writer implements artifact.TxWriter and artifact.Joiner.
type writer struct {
	config    WriterConfig
	upserts   bool
	statement sqltext.Statement
	db        database.Database
	secrets   secret.Set

	target database.Target
	late   bool // upserts that may not replace anything

	// leader is the writer whose transactions this one uses: itself, unless it was joined.
	leader *writer
	joined []*writer
}

func (d *databases) newWriter(ctx context.Context, config WriterConfig) (artifact.Writer, error) {
	w := &writer{config: config, upserts: config.Mode == "upsert"}
	w.leader = w
	err := w.checkConfig()
	if err == nil {
		w.db, w.secrets, err = d.at(ctx, config.URL)
	}
	if err == nil && config.Table == "" {
		w.statement, err = parseStatement(w.db.Syntax(), config.Statement)
		err = property.At(err, "statement")
	}
	return w, err
}

func (w *writer) checkConfig() error {
	switch c, own := w.config, w.config.Statement.String() != ""; {
	case !own && c.Table == "":
		return property.Errorf("table", "give the `table` to write, or a `statement` to run for each record")
	case own && (c.Table != "" || len(c.Columns) > 0 || w.upserts || len(c.Key) > 0 || c.Atomic):
		return property.Errorf("statement", "a statement takes no `table`, `columns`, `mode`, `key` or `atomic`")
	case !own && c.Independent:
		return property.Errorf("independent", "only a `statement` takes this; a table's catalog entry says whether order matters")
	case !own && c.AllowNoRows:
		return property.Errorf("allow-no-rows", "only a `statement` takes this")
	case w.upserts && len(c.Key) == 0:
		return property.Errorf("mode", "upsert needs a `key`: the columns by which a record finds its row")
	case !w.upserts && len(c.Key) > 0:
		return property.Errorf("key", "only `mode: upsert` takes a key")
	}
	return nil
}

func (w *writer) Bind(ctx context.Context, setup artifact.Setup) (artifact.Traits, error) {
	bind := w.bindTable
	if w.config.Table == "" {
		bind = w.bindStatement
	}
	traits, err := bind(ctx, setup)
	if err == nil {
		w.leader.link()
	}
	return traits, w.secrets.Hide(err)
}

func (w *writer) bindTable(ctx context.Context, setup artifact.Setup) (artifact.Traits, error) {
	table, err := w.db.Table(ctx, w.config.Table)
	if err != nil {
		return artifact.Traits{}, err
	}
	load, err := w.plan(setup, table.Columns())
	if err != nil {
		return artifact.Traits{}, err
	}
	if w.late = w.upserts && setup.Late; w.late {
		load.Key = nil
	}
	w.target, err = table.Target(ctx, load)
	return artifact.Traits{Independent: !table.Ordered() && w.db.Concurrent(), Replaces: w.upserts}, err
}

// plan pairs the records' columns with the table's.
func (w *writer) plan(setup artifact.Setup, table record.Schema) (database.Load, error) {
	load := database.Load{Step: setup.Step, Atomic: w.config.Atomic}
	names := w.config.Columns
	if len(names) == 0 {
		names = setup.Schema.Names()
	}
	if len(names) == 0 {
		return load, property.Errorf("columns", "the records have no columns to write")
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

// Publish shows the tables of all joined writers together, whichever is asked first.
func (w *writer) Publish(ctx context.Context) error {
	return w.secrets.Hide(w.leading().Publish(ctx))
}

func (w *writer) Forget(ctx context.Context) error { return w.secrets.Hide(w.leading().Forget(ctx)) }

// leading returns the target that answers for this writer's.
func (w *writer) leading() database.Target {
	if leader := w.leader; leader.target != nil && !slices.ContainsFunc(leader.joined, func(j *writer) bool { return j.target == nil }) {
		return leader.target
	}
	return w.target
}

// word explains the error of a write.
func (w *writer) word(err error) error {
	if w.late && fault.Duplicate.Has(err) {
		err = fmt.Errorf("%w; that row may be newer than this record, so only `master rerun --overwrite` replaces it", err)
	}
	return w.secrets.Hide(err)
}

// tx words the errors of a database's transaction.
type tx struct {
	inner  database.Tx
	writer *writer
}

func (t tx) Write(ctx context.Context, batch record.Batch) error {
	_, err := t.inner.WriteAll(ctx, []database.Share{{Target: t.writer.target, Batch: batch}})
	return t.writer.word(err)
}

func (t tx) Commit(ctx context.Context, commit artifact.Commit) error {
	return t.writer.secrets.Hide(t.inner.Commit(ctx, commit))
}

func (t tx) Rollback(ctx context.Context) error { return t.writer.secrets.Hide(t.inner.Rollback(ctx)) }
