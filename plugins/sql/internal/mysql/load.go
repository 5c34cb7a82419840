package mysql

import (
	"context"
	"strconv"
	"sync"

	client "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
)

// scriptBytes is the length beyond which a statement gains no more speed.
const scriptBytes = 1 << 20

var scripts = sync.Pool{New: func() any { return new([]byte) }}

// packer sends records in scripts that fit the server's max_allowed_packet.
type packer struct {
	head, separator, tail string
	appendRow             func(dst []byte, batch record.Batch, row int) ([]byte, error)
	// send runs the script of the rows from first on.
	send func(ctx context.Context, c *generic.Conn, script string, first int) error
}

func (p packer) load(ctx context.Context, c *generic.Conn, batch record.Batch) (err error) {
	buffer, _ := scripts.Get().(*[]byte)
	script := *buffer
	defer func() {
		*buffer = script
		scripts.Put(buffer)
	}()
	for row := 0; row < batch.Len(); {
		first := row
		script = append(script[:0], p.head...)
		for ; row < batch.Len() && len(script) < len(p.head)+scriptBytes; row++ {
			end := len(script)
			if row > first {
				script = append(script, p.separator...)
			}
			if script, err = p.appendRow(script, batch, row); err != nil {
				return err
			}
			if size := len(script) + len(p.tail); size > c.MaxPacket && row == first {
				return fault.AtItem(row, fault.Constraint.Errorf("the record takes %d bytes to send, which the server's max_allowed_packet does not allow", size))
			} else if size > c.MaxPacket {
				script = script[:end]
				break
			}
		}
		script = append(script, p.tail...)
		if err := p.send(ctx, c, string(script), first); err != nil {
			return err
		}
	}
	return nil
}

// literal is a [generic.Value] with its encoder.
type literal struct {
	generic.Value
	encode encodeFunc
}

func literalsOf(values []generic.Value) []literal {
	literals := make([]literal, len(values))
	for i, value := range values {
		literals[i] = literal{value, encoderOf(value)}
	}
	return literals
}

func (l *literal) append(dst []byte, batch record.Batch, row int) ([]byte, error) {
	value, present := batch[l.Source].At(row)
	if !present {
		return append(dst, "null"...), nil
	}
	dst, err := l.encode(dst, value)
	if err != nil {
		return nil, database.BadValue(row, l.Name, value, err)
	}
	return dst, nil
}

// Inserter sends many rows in a statement. The server takes them one by one, so
// the later of two upserts wins, and no row can refer to one after it.
func (d dialect) Inserter(insert generic.Insert) generic.Loader {
	literals := literalsOf(insert.Values)
	return packer{
		head: "insert into " + insert.Head() + " values ", separator: ",", tail: d.OnConflict(insert),
		appendRow: func(dst []byte, batch record.Batch, row int) (_ []byte, err error) {
			for i := range literals {
				if dst, err = literals[i].append(append(dst, "(,"[min(i, 1)]), batch, row); err != nil {
					return nil, err
				}
			}
			return append(dst, ')'), nil
		},
		send: func(ctx context.Context, c *generic.Conn, script string, _ int) error { return c.Do(ctx, script) },
	}.load
}

// Runner has the server prepare the statement, and binds its parameters by way of
// session variables. Unlike the protocol's own way, that takes one round trip for many records.
func (dialect) Runner(ctx context.Context, c *generic.Conn, own database.Own, values []generic.Value) (generic.Loader, error) {
	sql := own.Statement.SQL(generic.Placeholder)
	head := appendQuoted([]byte("set @millrace_row = -1, @millrace_sql = "), sql)
	variables := make([]string, len(own.Statement.Parameters))
	for i, parameter := range own.Statement.Parameters {
		variables[i] = "@millrace" + strconv.Itoa(i)
		head = appendQuoted(append(head, ", "+variables[i]+" = "...), parameter.Value)
	}
	literals, execute := literalsOf(values), ";execute millrace using "+generic.Commas(variables)
	return packer{
		head: string(head) + "; prepare millrace from @millrace_sql",
		appendRow: func(dst []byte, batch record.Batch, row int) (_ []byte, err error) {
			dst = strconv.AppendInt(append(dst, ";set @millrace_row="...), int64(row), 10)
			for i := range literals {
				dst = append(append(append(dst, ','), variables[own.Fields[i].Target]...), '=')
				if dst, err = literals[i].append(dst, batch, row); err != nil {
					return nil, err
				}
			}
			return append(dst, execute...), nil
		},
		send: func(ctx context.Context, c *generic.Conn, script string, first int) error {
			result, err := c.Script(ctx, script)
			if err != nil {
				return blame(ctx, c, err)
			}
			if counted, ok := result.(client.Result); ok && own.MustChange {
				// Two statements open the script, and two serve each record.
				for i, counts := 3, counted.AllRowsAffected(); i < len(counts); i += 2 {
					if counts[i] == 0 {
						return database.ErrNoRows(first + (i-3)/2)
					}
				}
			}
			return nil
		},
	}.load, c.Check(ctx, sql)
}

// blame adds to the error of a user's statement which record it is about.
func blame(ctx context.Context, c *generic.Conn, err error) error {
	if found, _ := c.Rows(ctx, "select cast(@millrace_row as signed)"); len(found) > 0 && generic.Integer(found[0][0]) >= 0 {
		return fault.AtItem(generic.Integer(found[0][0]), err)
	}
	return err
}
