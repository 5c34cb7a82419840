package database

import (
	"fmt"
	"hash/crc32"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/plugins/property"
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

// ErrNoIndex is the error of an upsert whose key could match several rows.
func ErrNoIndex(table string) error {
	return property.Errorf("key", "the table %s has no primary key or unique index on exactly these columns", table)
}

// ScriptCommitted words the outcome of a script's commit, which is not repeated
// unasked if its answer is lost.
func ScriptCommitted(err error) error {
	if fault.Interrupted.Has(err) {
		return fault.Fatal.Errorf("the statements may or may not have been committed: %w", err)
	}
	return err
}

// states gives the class of a standard SQLSTATE, or else of its first two characters.
var states = map[string]fault.Class{
	"08":    fault.Interrupted, // connection exception
	"22":    fault.Parse,       // data exception
	"22001": fault.Constraint,  // text too long
	"22003": fault.Constraint,  // number out of range
	"23":    fault.Constraint,
	"23505": fault.Duplicate,
	"40":    fault.Deadlock,    // transaction rollback
	"40003": fault.Interrupted, // outcome unknown
	"44":    fault.Constraint,  // a view's check option
}

// ClassOfState returns the class of a SQLSTATE, by a database's own list or else by
// the standard. What neither lists is fatal.
func ClassOfState(code string, own map[string]fault.Class) fault.Class {
	for _, key := range []string{code, code[:min(len(code), 2)]} {
		for _, list := range []map[string]fault.Class{own, states} {
			if class, listed := list[key]; listed {
				return class
			}
		}
	}
	return fault.Fatal
}
