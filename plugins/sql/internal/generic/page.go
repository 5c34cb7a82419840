package generic

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

func (s *sorted) Page(ctx context.Context, within database.Range, size database.Size, into record.Batch) (database.Page, error) {
	if err := s.checkOrder(); err != nil {
		return database.Page{}, err
	}
	where, args := s.where(within)
	// One row more shows whether the page ends in a tie, and whether it is the last.
	rest := s.from + where + " order by " + Commas(s.order) + " limit " + strconv.Itoa(size.Rows+1)
	sql := s.selection(s.columns...) + rest
	if s.shape.Identity[0] == len(s.columns) {
		// Only the database knows that a ties with A in some collations. It ranks
		// just the page, or else it would go through all the rows that follow.
		order := " order by " + Commas(s.order)
		sql = s.selection(s.columns...) + ", rank() over (" + order + ") from (select " + Commas(s.columns) + rest + ") q" + order
	}
	b := database.PageBuilder{Shape: &s.shape, Size: size, Page: database.Page{Batch: into, Keys: make(record.Batch, len(s.order))}}
	err := s.fetch(ctx, sql, args, func(values []driver.Value, spelled [][]byte) (bool, error) {
		if err := b.Next(spelled); err != nil || b.Page.More {
			return false, err
		}
		for i, column := range s.shape.Key {
			if len(spelled[column]) > s.traits.MaxKey {
				return false, fault.Fatal.Errorf("the key's column %q has a value of more than %d bytes, "+
					"which the database may not sort in full; choose another key", s.shape.Schema[column].Name, s.traits.MaxKey)
			}
			keys := &b.Page.Keys[i]
			keys.AppendBuilt(s.types[i].SpellKey(keys.Buffer(), values[column]))
		}
		return true, nil
	})
	return b.Page, err
}

// fetch passes each row to take, as the driver gives it and in bytes, until that wants no more.
func (s *sorted) fetch(ctx context.Context, sql string, args []any, take func([]driver.Value, [][]byte) (more bool, err error)) error {
	return database.QueryFailed(s.Call(ctx, func(c *Conn) error {
		return c.Query(ctx, sql, args, func(result *Result) error {
			return result.each(func(spelled [][]byte) (bool, error) { return take(result.Values, spelled) })
		})
	}))
}

// each passes each row to take in bytes, with nil for NULL, until that wants no more.
func (r *Result) each(take func([][]byte) (more bool, err error)) (err error) {
	spelled, scratch := make([][]byte, len(r.Values)), make([]byte, 0, 1<<10)
	for more := true; more && err == nil && r.Next(); {
		scratch = scratch[:0]
		for i, value := range r.Values {
			start := len(scratch)
			scratch = AppendValue(scratch, value)
			if spelled[i] = scratch[start:]; value == nil {
				spelled[i] = nil
			}
		}
		more, err = take(spelled)
	}
	return err
}

func (s *sorted) Find(ctx context.Context, keys, into record.Batch) (database.Page, error) {
	var compared, parameters []string
	for i, t := range s.types {
		compared, parameters = append(compared, fmt.Sprintf(t.Compared, s.order[i])), append(parameters, fmt.Sprintf(t.Compared, t.Parameter))
	}
	args := slices.Clone(s.args)
	for row := range keys.Len() {
		for i, t := range s.types {
			value, _ := keys[i].At(row)
			args = append(args, t.Sought(value))
		}
	}
	list := fmt.Sprintf(s.traits.Keys, Repeated("("+Commas(parameters)+")", keys.Len()))
	b := database.PageBuilder{Shape: &s.shape, Page: database.Page{Batch: into}}
	err := s.fetch(ctx, s.selection(s.columns...)+s.from+" where ("+Commas(compared)+") in ("+list+")", args,
		func(_ []driver.Value, spelled [][]byte) (bool, error) { return true, b.Append(spelled) })
	return b.Page, err
}

// DecodeBytes is the [database.Decoder.Decode] of a column of raw bytes.
func DecodeBytes(dst, value []byte) ([]byte, error) { return record.AppendBytes(dst, value), nil }
