package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// own is a user's statement, to be run for each record.
type own struct {
	database.Own
	// template has the values of the variables, and the formats of all parameters.
	template statement
	encoders []encoder
}

func (d *db) Own(ctx context.Context, given database.Own) (database.Target, error) {
	o := &own{Own: given, template: kept(given.Statement.SQL(placeholder), given.Statement.Values()...)}
	var types []uint32
	var schema rows
	err := d.Call(ctx, func(c *conn) error {
		described, err := c.pg.Prepare(ctx, "", o.template.sql, nil)
		if err != nil {
			return classify(err)
		}
		results, err := c.run(ctx, kept("select current_schema()"))
		if types = described.ParamOIDs; err == nil {
			schema = results[0]
		}
		return err
	})
	switch {
	case strings.HasPrefix(codeOf(err), "42") && codeOf(err) != undefinedTable:
		return nil, property.At(err, "statement")
	case err != nil:
		return nil, fmt.Errorf("check the statement: %w", database.NoRecord(err))
	case schema[0][0] == "":
		return nil, fault.Fatal.Errorf("the search path has no schema in which to keep the checkpoints")
	}
	// Any table that the statement writes may have deferred constraints.
	t := &table{pool: d.connections, schema: identifier(schema[0][0]), defers: true}
	if known, ok := given.Table.(*table); ok {
		t.schema, t.columns = known.schema, known.columns
	}
	o.template.formats, o.encoders = make([]int16, len(types)), make([]encoder, len(types))
	for _, field := range given.Fields {
		parameter := columnType{oid: types[field.Target], modifier: -1}
		if column, assigned := given.Assigned[field.Target]; assigned {
			parameter = t.columns[column].columnType
		}
		o.encoders[field.Target] = parameter.encoderOf(field.Kind)
		if !o.encoders[field.Target].parsed {
			o.template.formats[field.Target] = pgtype.BinaryFormatCode
		}
	}
	return &target{table: t, sessions: sessions{d.connections, given.Step}, checkpoints: newCheckpoints(t, given.Step), own: o}, nil
}

// statements returns the statement of each record, which is to fill its tag.
func (o *own) statements(batch record.Batch, tags []pgconn.CommandTag) (statements []statement, err error) {
	values := make([]byte, 0, 16*len(o.Fields)*batch.Len()+1)
	for row := range batch.Len() {
		s := o.template
		s.args, s.tag = slices.Clone(s.args), &tags[row]
		for _, field := range o.Fields {
			value, present := batch[field.Source].At(row)
			if s.args[field.Target] = nil; !present {
				continue
			}
			start := len(values)
			if values, err = o.encoders[field.Target].encode(values, value); err != nil {
				return nil, database.BadValue(row, o.Statement.Parameters[field.Target].Field, value, err)
			}
			s.args[field.Target] = values[start:]
		}
		statements = append(statements, s)
	}
	return statements, nil
}

// runOwn sends the statements of all records in one round trip, or changes nothing.
func (t *tx) runOwn(ctx context.Context, o *own, batch record.Batch) error {
	tags := make([]pgconn.CommandTag, batch.Len())
	statements, err := o.statements(batch, tags)
	if err != nil {
		return err
	}
	if err := t.runEach(ctx, statements, nil); err != nil {
		return err
	}
	for row, tag := range tags {
		if o.MustChange && tag.RowsAffected() == 0 {
			return t.undoAfter(ctx, database.ErrNoRows(row))
		}
	}
	return t.close(ctx)
}
