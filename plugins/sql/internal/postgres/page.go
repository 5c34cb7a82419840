package postgres

import (
	"bytes"
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

func (s *sorted) Page(ctx context.Context, within database.Range, size database.Size) (database.Page, error) {
	// One row more shows whether the page ends in a tie, and whether it is the last.
	fetch := s.pageStatement(within, size.Rows+1)
	b := pageBuilder{sorted: s, size: size}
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

func (s *sorted) pageStatement(within database.Range, limit int) statement {
	args := s.args
	conditions := []string{"true"}
	switch {
	case within.After != nil:
		after := make([]string, len(within.After))
		for i, value := range within.After {
			after[i] = args.add(value)
		}
		conditions[0] = "(" + commas(s.order) + ") > (" + commas(after) + ")"
	case within.From != nil:
		conditions[0] = s.order[0] + " >= " + args.add(*within.From)
	}
	if within.Below != nil {
		conditions = append(conditions, s.order[0]+" < "+args.add(*within.Below))
	}
	return once("select "+s.columns+s.from+" where "+strings.Join(conditions, " and ")+
		" order by "+commas(s.order)+" limit "+strconv.Itoa(limit), args...)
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
		if row == 0 {
			b.allocate(values)
		}
		b.append(row, values)
	}
	return nil
}

// allocate makes room for a page of rows like its first.
func (b *pageBuilder) allocate(values [][]byte) {
	const maxGuess = 1 << 20 // bytes of one column, lest one huge value mislead
	b.page.Batch = make(record.Batch, len(b.schema))
	for i := range b.page.Batch {
		b.page.Batch[i] = record.NewColumn(b.size.Rows, min(b.size.Rows*(len(values[i])+2), maxGuess))
	}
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
