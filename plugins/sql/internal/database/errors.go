package database

import (
	"fmt"
	"hash/crc32"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/suggest"
)

// NoRecord makes fatal an error that skip lists would blame on a record, for
// statements that concern none.
func NoRecord(err error) error {
	if fault.Any.Has(err) && !fault.Transient.Has(err) {
		return fault.Fatal.Wrap(err)
	}
	return err
}

// QueryFailed words the error of running a user's query. It returns nil for nil.
func QueryFailed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("query: %w", NoRecord(err))
}

// BadValue blames a record for a value that does not fit, if err is of class
// fault.Constraint, or else for one that cannot be read.
func BadValue(row int, column, value string, err error) error {
	if !fault.Constraint.Has(err) {
		err = fault.Parse.Wrap(err)
	}
	return fault.AtItem(row, &record.ValueError{Column: column, Value: value, Err: err})
}

// ErrNoRows blames a record for which a user's statement changed nothing.
func ErrNoRows(row int) error {
	return fault.AtItem(row, fault.Constraint.Errorf("the statement changed no row; set `allow-no-rows: true` if that is expected"))
}

// ErrNoTable suggests one of the tables that there are.
func ErrNoTable(name string, tables []string) error {
	if len(tables) == 0 {
		return fault.Fatal.Errorf("there is no table %s; create it first", name)
	}
	return fault.Fatal.Errorf("there is no table %s; %s", name, suggest.Hint(name, tables))
}

// ErrFenced is the error of a commit that the lane's row holds back.
func ErrFenced(commit artifact.Commit) error {
	return fault.Interrupted.Errorf("the lane has another owner, or no longer stands at record %d", commit.From)
}

// ErrOvertaken is the error of a claim that comes too late.
func ErrOvertaken(owner artifact.Owner) error {
	return fault.Interrupted.Errorf("lane %d is in the hands of an epoch after %d", owner.Lane, owner.Epoch)
}

// StagingName names the table in which a step collects the rows of an atomic load.
func StagingName(step, table string) string {
	return fmt.Sprintf("millrace_staging_%s_%08x", step, crc32.ChecksumIEEE([]byte(table)))
}

// CheckStaging fails if a staging table's presence is at odds with what the step
// has committed, since to go on would lose rows.
func CheckStaging(name string, wanted, exists, begun bool) error {
	const wayOut = "start over with --new"
	switch {
	case exists && !wanted:
		return fault.Fatal.Errorf("the step was begun with `atomic: true`; put that back, or %s", wayOut)
	case !exists && wanted && begun:
		return fault.Fatal.Errorf("the step has committed records that are not in %s: "+
			"it was begun without `atomic: true`, or that table was dropped; %s", name, wayOut)
	}
	return nil
}
