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
	w.target, err = w.db.Own(ctx, own)
	return traits, err
}
