// Package database is what the sql artifacts ask of each kind of
// database. Every error that is no property.Error has its class of package fault.
package database

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

// Database is the connections to one URL. It is safe for concurrent use. It
// connects on demand and drops what is idle, so it needs no closing.
type Database interface {
	// Password returns the password in use, so that messages can be kept free of it.
	Password() string
	// Syntax is that of the database's SQL.
	Syntax() *sqltext.Syntax
	// Concurrent reports whether two transactions can write at the same time.
	Concurrent() bool
	// Query takes a SELECT, without connecting.
	Query(text sqltext.Statement) Query
	// Table looks a table up.
	Table(ctx context.Context, name string) (Table, error)
	// Own checks a user's statement, and changes nothing.
	Own(ctx context.Context, own Own) (Target, error)
	// Run runs statements in one transaction, and calls done with the database's word
	// on each. If ctx ends first, it cancels the statement and commits nothing.
	// If the last one [sqltext.Statement.Selects], its result is the answer.
	Run(ctx context.Context, statements []sqltext.Statement, done func(index int, outcome string)) (Answer, error)
}

// Query is a user's SELECT.
type Query interface {
	// Schema describes the result without running the query.
	Schema(ctx context.Context) (record.Schema, error)
	// Sorted returns the columns that schema names, ordered by those at key.
	Sorted(ctx context.Context, schema record.Schema, key []int) (Rows, error)
}

// Rows is a query's result in the order of its key. Each call runs the query anew.
type Rows interface {
	// Page returns the first rows of a range, in the empty batch that it is given.
	// It fails if a row has the same key as the next, even one beyond the page.
	Page(ctx context.Context, within Range, size Size, into record.Batch) (Page, error)
	// Find returns the rows that have one of the keys, in the empty batch that it is given.
	Find(ctx context.Context, keys, into record.Batch) (Page, error)
	// RefuseNullKeys fails if any row has NULL in a column of its key.
	RefuseNullKeys(ctx context.Context) error
	// Extremes returns the least and greatest value of the key's first column,
	// which is a whole number. Both are empty if the range is.
	Extremes(ctx context.Context, within Range) (least, greatest string, err error)
	// Quantiles returns the ascending values of the key's first column that
	// divide the rows into at most so many parts of like size.
	Quantiles(ctx context.Context, parts int) ([]string, error)
}

// Range selects rows by key. What is nil sets no bound.
type Range struct {
	// From, inclusive, and Below bound the key's first column.
	From, Below *string
	// After is a whole key, as a Page spelled it.
	After []string
}

// Size bounds a Page.
type Size struct {
	Rows int
	// Bytes ends the page with the row that reaches it.
	Bytes int
}

// Page is consecutive rows.
type Page struct {
	Batch record.Batch
	// Keys, unless nil, has the key of each row as Range.After wants it. Else that is as in Batch.
	Keys record.Batch
	// Bad holds the error of each row that has a value with no canonical
	// spelling. Batch has such a value as the database spells it.
	Bad map[int]error
	// More means that rows follow within the range.
	More bool
}

// Table is a table as it was when it was looked up.
type Table interface {
	// Columns names the columns, and gives them no kinds.
	Columns() record.Schema
	// Ordered reports whether writing a row may depend on the rows before it.
	Ordered() bool
	// Target checks that the load is possible, and changes nothing.
	Target(ctx context.Context, load Load) (Target, error)
}

// Load is what a step writes to a table.
type Load struct {
	// Step is artifact.Setup.Step.
	Step    string
	Columns []Column
	// Key holds indexes into Columns for an upsert, and none for an insert.
	Key []int
	// Atomic keeps the rows out of the table until they are published.
	Atomic bool
}

// Column pairs a column of the records with one of [Table.Columns].
type Column struct {
	Source, Target int
	// Kind is that of the source.
	Kind record.Kind
}

// Own is a user's statement that a step runs for each record.
type Own struct {
	// Step is artifact.Setup.Step.
	Step      string
	Statement sqltext.Statement
	// Fields pairs columns of the records with the statement's parameters.
	Fields []Column
	// Table, unless nil, is the one that the statement writes. Assigned has, by the
	// index of a parameter, the column of it to which that alone is assigned.
	Table    Table
	Assigned map[int]int
	// MustChange refuses a record for which the statement changes no row.
	MustChange bool
}

// Tx is an [artifact.Tx] that writes to several targets.
type Tx interface {
	// WriteAll keeps the contract of [artifact.Joiner.WriteAll].
	WriteAll(ctx context.Context, shares []Share) (failed int, err error)
	Commit(ctx context.Context, commit artifact.Commit) error
	Rollback(ctx context.Context) error
}

// Share is the records for the target that began a transaction, or for one that it leads.
type Share struct {
	Target Target
	Batch  record.Batch
}

// Target is a bound [artifact.TxWriter], whose contract it keeps.
type Target interface {
	// Lead makes Claim, Begin, Evict, Publish and Forget serve other targets of the
	// same database too.
	Lead(others []Target)
	Claim(ctx context.Context, owner artifact.Owner) (artifact.Claim, error)
	Begin(ctx context.Context, options artifact.TxOptions) (Tx, error)
	Evict(ctx context.Context, owner artifact.Owner) error
	Publish(ctx context.Context) error
	Forget(ctx context.Context) error
}
