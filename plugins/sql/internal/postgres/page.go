package postgres

import (
	"bytes"
	"context"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

func (s *sorted) Page(ctx context.Context, within database.Range, size database.Size, into record.Batch) (database.Page, error) {
	where, args := s.where(within)
	// One row more shows whether the page ends in a tie, and whether it is the last.
	fetch := once("select "+s.columns+s.from+where+" order by "+commas(s.order)+" limit "+strconv.Itoa(size.Rows+1), args...)
	b := pageBuilder{sorted: s, size: size, page: database.Page{Batch: into}}
	err := s.pool.call(ctx, func(c *conn) error {
		result := c.pg.ExecParams(ctx, fetch.sql, fetch.args, nil, nil, nil)
		refusal := b.read(result)
		if _, err := result.Close(); err != nil {
			return s.failed(classify(err))
		}
		return refusal
	})
	return b.page, err
}

// pageBuilder turns a result into a page.
type pageBuilder struct {
	*sorted
	size database.Size

	page               database.Page
	bytes              int
	previous, identity []byte
}

func (b *pageBuilder) read(result *pgconn.ResultReader) error {
	for i, field := range result.FieldDescriptions() {
		if i < len(b.fields) && field.DataTypeOID != b.fields[i].DataTypeOID {
			return errRetyped(b.schema[i])
		}
	}
	for row := 0; result.NextRow(); row++ {
		values := result.Values()
		if err := b.checkKey(values); err != nil {
			return err
		}
		if b.page.More = row == b.size.Rows || b.bytes >= b.size.Bytes; b.page.More {
			break
		}
		b.append(row, values)
	}
	return nil
}

func (b *pageBuilder) checkKey(values [][]byte) error {
	for _, column := range b.key {
		if values[column] == nil {
			return b.errNullKey()
		}
	}
	b.previous, b.identity = b.identity, b.previous[:0]
	for _, column := range b.sorted.identity {
		b.identity = append(append(b.identity, values[column]...), 0)
	}
	if !bytes.Equal(b.identity, b.previous) {
		return nil
	}
	tie := make([]string, len(b.key))
	for i, column := range b.key {
		tie[i] = string(values[column])
	}
	return fault.Fatal.Errorf("two rows have the key (%s) = (%.200s), so paging could miss one; "+
		"add a column to `key` that tells them apart", b.keyNames(), commas(tie))
}

func (b *pageBuilder) append(row int, values [][]byte) {
	for i := range b.page.Batch {
		column, value, decode := &b.page.Batch[i], values[i], b.decoders[i].decode
		b.bytes += len(value)
		switch {
		case value == nil:
			column.AppendNull()
		case decode == nil:
			column.AppendBuilt(append(column.Buffer(), value...))
		default:
			spelled, err := decode(column.Buffer(), value)
			if err != nil {
				spelled = append(column.Buffer(), value...)
				b.refuse(row, &record.ValueError{Column: b.schema[i].Name, Value: string(value), Err: err})
			}
			column.AppendBuilt(spelled)
		}
	}
}

// refuse notes the first error of a row.
func (b *pageBuilder) refuse(row int, err error) {
	if b.page.Bad == nil {
		b.page.Bad = map[int]error{}
	}
	if b.page.Bad[row] == nil {
		b.page.Bad[row] = fault.Parse.Wrap(err)
	}
}
