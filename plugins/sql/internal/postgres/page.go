package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

func (s *sorted) Page(ctx context.Context, within database.Range, size database.Size, into record.Batch) (database.Page, error) {
	where, args := s.where(within)
	// One row more shows whether the page ends in a tie, and whether it is the last.
	fetch := once("select "+s.columns+s.rank+s.from+where+" order by "+commas(s.order)+" limit "+strconv.Itoa(size.Rows+1), args...)
	b := database.PageBuilder{Shape: &s.Shape, Size: size, Page: database.Page{Batch: into}}
	err := s.fetch(ctx, fetch, &b, b.Next)
	return b.Page, database.QueryFailed(err)
}

// fetch passes rows to take, a method of b, until the page is full.
func (s *sorted) fetch(ctx context.Context, query statement, b *database.PageBuilder, take func([][]byte) error) error {
	return s.pool.Call(ctx, func(c *conn) (refusal error) {
		result := c.pg.ExecParams(ctx, query.sql, query.args, nil, nil, nil)
		for i, field := range result.FieldDescriptions() {
			if i < len(s.fields) && field.DataTypeOID != s.fields[i].DataTypeOID {
				refusal = database.ErrRetyped(s.Shape.Schema[i])
			}
		}
		for refusal == nil && !b.Page.More && result.NextRow() {
			refusal = take(result.Values())
		}
		if _, err := result.Close(); err != nil {
			return classify(err)
		}
		return refusal
	})
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// element spells a value within an array.
func element(value string) string { return `"` + arrayEscapes.Replace(value) + `"` }

func (s *sorted) Find(ctx context.Context, keys, into record.Batch) (database.Page, error) {
	args, arrays := s.args, s.keyArrays(keys)
	var typed, lists, texts []string
	for i, array := range arrays {
		// ANY gives the parameter the type of the column, and lets an index serve.
		placeholder := args.add(array)
		typed = append(typed, s.order[i]+" = any ("+placeholder+")")
		lists, texts = append(lists, placeholder), append(texts, s.order[i]+"::text")
	}
	if len(arrays) > 1 {
		typed = append(typed, "("+commas(s.order)+") in (select * from unnest("+commas(lists)+"))")
	}
	b := database.PageBuilder{Shape: &s.Shape, Page: database.Page{Batch: into}}
	selection := "select " + s.columns + s.from + " where "
	err := s.fetch(ctx, once(selection+strings.Join(typed, " and "), args...), &b, b.Append)
	if fault.Parse.Has(err) && into.Len() == 0 {
		// A key is no value of its column's type, such as an enum, and so matches nothing.
		condition := fmt.Sprintf("(%s) in (select * from unnest(%s::text[]))", commas(texts), strings.Join(lists, "::text[], "))
		err = s.fetch(ctx, once(selection+condition, args...), &b, b.Append)
	}
	return b.Page, database.QueryFailed(err)
}

// keyArrays returns an array for each column of keys, less the keys that no row can have.
func (s *sorted) keyArrays(keys record.Batch) []string {
	var scratch []byte
	impossible := make([]bool, keys.Len())
	for i, column := range s.Key {
		encode := columnType{oid: s.fields[column].DataTypeOID, modifier: -1}.encoderOf(s.Shape.Schema[column].Kind).encode
		for row := range impossible {
			value, _ := keys[i].At(row)
			var err error
			if scratch, err = encode(scratch[:0], value); err != nil {
				impossible[row] = true
			}
		}
	}
	arrays := make([]string, len(keys))
	for i := range keys {
		elements := make([]string, 0, len(impossible))
		for row, skip := range impossible {
			if value, _ := keys[i].At(row); !skip {
				elements = append(elements, element(value))
			}
		}
		arrays[i] = "{" + strings.Join(elements, ",") + "}"
	}
	return arrays
}
