// Package generic is the part of the sql artifacts that is the same for the
// databases which are reached through database/sql/driver: MySQL and SQLite.
package generic

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/pool"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

// Dialect is what differs between those databases.
type Dialect interface {
	// Connect opens a connection. One for a script may create the database.
	Connect(ctx context.Context, script bool) (*Conn, error)
	// Crowded reports whether Connect failed because the server is full.
	Crowded(err error) bool

	// Describe returns the columns of a query, which is given as a FROM clause.
	Describe(ctx context.Context, c *Conn, from string, args []any) ([]Field, error)

	// LookUp returns nil if there is no such table. An empty schema is the current one.
	LookUp(ctx context.Context, c *Conn, schema, name string) (*Table, error)
	// Verb starts an INSERT into a table.
	Verb(table *Table) string
	// OnConflict returns the clause that makes an INSERT of these columns an upsert.
	OnConflict(insert Insert) string
	// Inserter returns what runs an INSERT.
	Inserter(insert Insert) Loader
	// Runner checks a user's statement, and returns what runs it for each record.
	Runner(ctx context.Context, c *Conn, own database.Own, values []Value) (Loader, error)

	// Begin starts a transaction. If it succeeds, End is called, even on a lost connection.
	Begin(ctx context.Context, c *Conn, session Session) error
	End(ctx context.Context, c *Conn, commit bool) error
	// EndSessions ends the transactions that have tag and lack spared, in any process,
	// and returns once their locks are gone.
	EndSessions(ctx context.Context, c *Conn, tag, spared string) error
	// Cancel stops the statement that a closed connection may have left running.
	Cancel(c *Conn)
}

// Traits is the part of a dialect that is data.
type Traits struct {
	Syntax   *sqltext.Syntax
	Password string
	// Limit bounds the open transactions, and apart from them the other calls.
	Limit int
	// OneWriter means that a transaction locks all others out.
	OneWriter bool
	// SeeksRows means that an index serves the condition (a, b) > (?, ?).
	SeeksRows bool
	// Bare, unless nil, makes the parameter of a variable that is not in quotes.
	Bare func(value string) any
	// MaxKey is the bytes of a key's column by which the database sorts.
	MaxKey int
	// Selected is the format of a column in the outermost select list, and Keys
	// that of the rows after IN.
	Selected, Keys string
	// TablesSQL lists the tables of the current schema.
	TablesSQL string
	// Serial defines a key that numbers rows as they come, and Options ends a CREATE TABLE.
	Serial, Options string
}

// Session describes a transaction.
type Session struct {
	// Tags lets [Dialect.EndSessions] find it.
	Tags []string
	// Impatient is artifact.TxOptions.Impatient.
	Impatient bool
}

// Loader writes a batch within a transaction. Its caller undoes what a failure leaves.
type Loader func(ctx context.Context, c *Conn, batch record.Batch) error

// Value is where a statement gets one value for each record.
type Value struct {
	// Name is for messages.
	Name   string
	Source int
	Kind   record.Kind
	// Column is nil if the value goes to none that is known.
	Column *Column
}

// Insert describes an INSERT into a table, or into its staging table.
type Insert struct {
	Table *Table
	// Into is quoted.
	Into   string
	Values []Value
	// Key holds indexes into Values for an upsert.
	Key []int
}

// Names returns the quoted names of the columns.
func (i Insert) Names() []string {
	names := make([]string, len(i.Values))
	for at, value := range i.Values {
		names[at] = Quote(value.Column.Name)
	}
	return names
}

// Head returns the table with its list of columns.
func (i Insert) Head() string { return i.Into + " (" + Commas(i.Names()) + ")" }

// db implements database.Database.
type db struct {
	*pool.Pool[*Conn]
	dialect Dialect
	traits  Traits
}

// New returns a database that has not connected yet.
func New(dialect Dialect, traits Traits) database.Database {
	connect := func(ctx context.Context) (*Conn, error) { return dialect.Connect(ctx, false) }
	return &db{Pool: pool.New(traits.Limit, connect, dialect.Crowded), dialect: dialect, traits: traits}
}

func (d *db) Password() string        { return d.traits.Password }
func (d *db) Syntax() *sqltext.Syntax { return d.traits.Syntax }
func (d *db) Concurrent() bool        { return !d.traits.OneWriter }

// rows runs a query with a small result.
func (d *db) rows(ctx context.Context, sql string, args ...any) (found [][]string, err error) {
	err = d.Call(ctx, func(c *Conn) error {
		found, err = c.Rows(ctx, sql, args...)
		return err
	})
	return found, err
}

// transact commits what work does on c, unless it fails.
func (d *db) transact(ctx context.Context, c *Conn, session Session, work func() error) error {
	if err := d.dialect.Begin(ctx, c, session); err != nil {
		return err
	}
	err := work()
	return cmp.Or(err, d.dialect.End(ctx, c, err == nil))
}

// Placeholder is that of every parameter.
func Placeholder(int) string { return "?" }

// Variables returns the value of each of a statement's parameters.
func Variables(statement sqltext.Statement, bare func(string) any) []any {
	args := make([]any, len(statement.Parameters))
	for i, parameter := range statement.Parameters {
		if args[i] = parameter.Value; bare != nil && !parameter.Quoted {
			args[i] = bare(parameter.Value)
		}
	}
	return args
}

// Quote quotes a name. SQLite takes a name in double quotes for a text if it does not know it.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Commas joins the items of a list.
func Commas(items []string) string { return strings.Join(items, ", ") }

// Repeated returns a list of so many equal items.
func Repeated(item string, count int) string { return Commas(slices.Repeat([]string{item}, count)) }
