package generic

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// maxPrepared bounds the statements that a connection keeps.
const maxPrepared = 32

// Driver is what is needed of a driver's connection.
type Driver interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
}

type prepared interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// Conn is a connection with its prepared statements. An error of class
// fault.Interrupted closes it.
type Conn struct {
	Driver Driver
	// ID is the server's name for it, and MaxPacket the longest script that it takes.
	ID        string
	MaxPacket int

	classify func(error) error
	prepared map[string]prepared
	named    []driver.NamedValue
	closed   bool
}

// NewConn wraps a driver's connection, whose errors classify gives their class.
func NewConn(conn driver.Conn, classify func(error) error) *Conn {
	full, _ := conn.(Driver) // both drivers' are
	return &Conn{Driver: full, classify: classify, prepared: map[string]prepared{}}
}

// Lost implements [pool.Conn].
func (c *Conn) Lost() bool { return c.closed }

// Reusable implements [pool.Conn].
func (*Conn) Reusable() bool { return true }

// Close rolls back what is open.
func (c *Conn) Close() {
	if !c.closed {
		c.closed = true
		c.forgetPrepared()
		_ = c.Driver.Close() // nothing is left to lose
	}
}

func (c *Conn) forgetPrepared() {
	for _, statement := range c.prepared {
		_ = statement.Close() // it only frees memory
	}
	clear(c.prepared)
}

var errClosed = fault.Interrupted.Errorf("the connection to the database was lost")

func (c *Conn) failed(err error) error {
	if err == nil {
		return nil
	}
	if err = c.classify(err); fault.Interrupted.Has(err) {
		c.Close()
	}
	return err
}

// Script runs statements that have no parameters, in one round trip.
func (c *Conn) Script(ctx context.Context, sql string) (driver.Result, error) {
	if c.closed {
		return nil, errClosed
	}
	result, err := c.Driver.ExecContext(ctx, sql, nil)
	return result, c.failed(err)
}

// Do is [Conn.Script] without the result.
func (c *Conn) Do(ctx context.Context, sql string) error {
	_, err := c.Script(ctx, sql)
	return err
}

// Check has the database parse a statement.
func (c *Conn) Check(ctx context.Context, sql string) error {
	if c.prepared[sql] != nil {
		c.forgetPrepared() // the tables may have changed
	}
	_, err := c.prepare(ctx, sql, nil)
	return err
}

func (c *Conn) prepare(ctx context.Context, sql string, args []any) (prepared, error) {
	if c.closed {
		return nil, errClosed
	}
	c.named = c.named[:0]
	for i, arg := range args {
		c.named = append(c.named, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	if statement := c.prepared[sql]; statement != nil {
		return statement, nil
	}
	if len(c.prepared) == maxPrepared {
		c.forgetPrepared()
	}
	statement, err := c.Driver.PrepareContext(ctx, sql)
	if err != nil {
		return nil, c.failed(err)
	}
	c.prepared[sql], _ = statement.(prepared) // both drivers' are
	return c.prepared[sql], nil
}

// Exec runs one statement, and returns the number of rows that it matched.
func (c *Conn) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	statement, err := c.prepare(ctx, sql, args)
	if err != nil {
		return 0, err
	}
	result, err := statement.ExecContext(ctx, c.named)
	if err != nil {
		return 0, c.failed(err)
	}
	return result.RowsAffected()
}

// Query passes a result to read. Its values are valid until the next row.
func (c *Conn) Query(ctx context.Context, sql string, args []any, read func(*Result) error) error {
	statement, err := c.prepare(ctx, sql, args)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(ctx, c.named)
	if err != nil {
		return c.failed(err)
	}
	result := &Result{Rows: rows, Values: make([]driver.Value, len(rows.Columns()))}
	refusal := read(result)
	return cmp.Or(c.failed(cmp.Or(result.err, rows.Close())), refusal)
}

// Result is the rows of a query.
type Result struct {
	Rows   driver.Rows
	Values []driver.Value
	err    error
}

// Next fills Values with the next row, if there is one.
func (r *Result) Next() bool {
	err := r.Rows.Next(r.Values)
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return err == nil
}

// TypeName returns the driver's name for the type of a column.
func (r *Result) TypeName(column int) string {
	typed, _ := r.Rows.(driver.RowsColumnTypeDatabaseTypeName) // both drivers' are
	return typed.ColumnTypeDatabaseTypeName(column)
}

// Rows returns a small result in text, where NULL is empty.
func (c *Conn) Rows(ctx context.Context, sql string, args ...any) (found [][]string, err error) {
	err = c.Query(ctx, sql, args, func(result *Result) error {
		for result.Next() {
			row := make([]string, len(result.Values))
			for i, value := range result.Values {
				row[i] = string(AppendValue(nil, value))
			}
			found = append(found, row)
		}
		return nil
	})
	return found, err
}

// Catalog runs queries about one table, and returns nil if the first finds nothing.
func (c *Conn) Catalog(ctx context.Context, queries []string, args ...any) (results [][][]string, err error) {
	for _, sql := range queries {
		found, err := c.Rows(ctx, sql, args...)
		if results = append(results, found); err != nil || len(results[0]) == 0 {
			return nil, err
		}
	}
	return results, nil
}

// AppendValue appends a driver's value: a number in digits, and text or bytes as they are.
func AppendValue(dst []byte, value driver.Value) []byte {
	switch value := value.(type) {
	case []byte:
		return append(dst, value...)
	case string:
		return append(dst, value...)
	case int64:
		return strconv.AppendInt(dst, value, 10)
	case float64:
		return record.AppendFloat(dst, value, 64)
	case float32:
		return record.AppendFloat(dst, float64(value), 32)
	case nil:
		return dst
	default:
		return fmt.Append(dst, value)
	}
}

// Integer reads a number that the database has spelled.
func Integer(text string) int {
	n, _ := strconv.Atoi(text) // NULL is 0
	return n
}
