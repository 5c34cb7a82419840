package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

// parseStatement reads the statement that a writer runs for each record.
func parseStatement(syntax *sqltext.Syntax, text property.Template) (sqltext.Statement, error) {
	s, err := syntax.ParseWithFields(text)
	switch {
	case err != nil:
		return s, err
	case !s.CountsRows() && !s.Starts("call", "select", "with"):
		return s, errors.New("expected one INSERT, UPDATE, DELETE, MERGE, REPLACE, CALL or SELECT")
	case !slices.ContainsFunc(s.Parameters, func(p sqltext.Parameter) bool { return p.Field != "" }):
		return s, errors.New("the statement uses no field of the records; name one as :id, without quotes")
	}
	return s, nil
}

func (w *writer) bindStatement(ctx context.Context, setup artifact.Setup) (traits artifact.Traits, err error) {
	traits.Independent = w.config.Independent && w.db.Concurrent()
	traits.Replaces = !w.config.Independent && !w.statement.OnlyInserts()
	if setup.Late && traits.Replaces {
		return traits, fault.Fatal.Errorf("the statement may change rows that are newer than these records; " +
			"only `master rerun --overwrite` runs it")
	}
	own := database.Own{Step: setup.Step, Statement: w.statement, MustChange: w.statement.CountsRows() && !w.config.AllowNoRows}
	for i, parameter := range w.statement.Parameters {
		if parameter.Field == "" {
			continue
		}
		source, err := setup.Schema.Find(parameter.Field)
		if err != nil {
			return traits, property.At(fmt.Errorf("in the records: %w", err), "statement")
		}
		own.Fields = append(own.Fields, database.Column{Source: source, Kind: setup.Schema[source].Kind, Target: i})
	}
	if err := w.findAssignments(ctx, &own); err != nil {
		return traits, err
	}
	w.target, err = w.db.Own(ctx, own)
	return traits, err
}

// findAssignments lets the fields that go straight into a column be checked against it.
func (w *writer) findAssignments(ctx context.Context, own *database.Own) error {
	name, columns := w.statement.Assignments()
	if name == "" {
		return nil
	}
	table, err := w.db.Table(ctx, name)
	if fault.Interrupted.Has(err) || fault.Transient.Has(err) {
		return err
	}
	if table == nil { // the database has the last word on the statement
		return nil
	}
	own.Table, own.Assigned = table, map[int]int{}
	for parameter, column := range columns {
		if at, err := table.Columns().Find(column); err == nil {
			own.Assigned[parameter] = at
		}
	}
	return nil
}
