package postgres

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// minCopyRows is the batch from which COPY repays its cost of starting.
const minCopyRows = 50

// nullLength stands for NULL in binary rows and arrays.
const nullLength = -1

// loader turns batches into statements on one table. It has two ways, both in
// binary form: COPY, and an INSERT of one array for each column. The second does
// what COPY cannot, and is quicker for few rows.
type loader struct {
	columns []loadedColumn
	key     []int // indexes columns, in an upsert
	// into, followed by a SELECT and by onConflict, makes an INSERT.
	into, onConflict string
	insertSQL        string
	// copySQL is empty if COPY will not do.
	copySQL string
	// singly gives each record a statement of its own. Within one statement a
	// row may refer to a later one, which would succeed or fail by chunk size.
	singly bool
}

type loadedColumn struct {
	tableColumn
	encoder
	source int // in the batch
}

// newLoader returns a loader for the named table, which has the columns of t.
func newLoader(t *table, name string, load database.Load) *loader {
	l := &loader{key: load.Key, singly: t.recursive && name == t.name}
	canCopy := t.plain && len(load.Key) == 0
	var values []string
	for i, pair := range load.Columns {
		column := loadedColumn{tableColumn: t.columns[pair.Target], source: pair.Source}
		column.encoder = column.encoderOf(pair.Kind)
		l.columns = append(l.columns, column)
		if column.parsed {
			// A cast with the modifier would cut a value that the assignment refuses.
			canCopy, values = false, append(values, fmt.Sprintf("unnest($%d::text[])::%s", i+1, column.sql))
		} else {
			values = append(values, fmt.Sprintf("unnest($%d::%s[])", i+1, column.sql))
		}
	}
	list := name + " (" + commas(l.names()) + ")"
	l.into, l.onConflict = "insert into "+list+" overriding system value ", database.OnConflict(l.names(), load.Key)
	l.insertSQL = l.into + "select " + commas(values) + l.onConflict
	if canCopy {
		l.copySQL = "copy " + list + " from stdin (format binary)"
	}
	return l
}

// names returns the quoted names of the columns.
func (l *loader) names() []string {
	names := make([]string, len(l.columns))
	for i, column := range l.columns {
		names[i] = identifier(column.name)
	}
	return names
}

// appendCopy appends the input of copySQL.
func (l *loader) appendCopy(dst []byte, batch record.Batch) (_ []byte, err error) {
	dst = append(dst, "PGCOPY\n\xff\r\n\x00"+"\x00\x00\x00\x00"+"\x00\x00\x00\x00"...) // signature, flags, extension
	for row := range batch.Len() {
		dst = appendInt(dst, int64(len(l.columns)), 16)
		for i := range l.columns {
			if dst, err = l.columns[i].appendValue(dst, batch, row); err != nil {
				return nil, err
			}
		}
	}
	return appendInt(dst, -1, 16), nil
}

// distinctRuns returns the ends of the longest runs of rows in which no key repeats.
func (l *loader) distinctRuns(batch record.Batch) (ends []int) {
	last, start := map[string]int{}, 0
	var key []byte
	for row := range batch.Len() {
		key = key[:0]
		for _, column := range l.key {
			value, _ := batch[l.columns[column].source].At(row)
			key = append(append(key, value...), 0)
		}
		if earlier, seen := last[string(key)]; seen && earlier >= start {
			ends, start = append(ends, row), row
		}
		last[string(key)] = row
	}
	return append(ends, batch.Len())
}

// inserts returns an INSERT for each run of rows.
func (l *loader) inserts(batch record.Batch, ends []int) (_ []statement, err error) {
	statements, start := make([]statement, len(ends)), 0
	for i, end := range ends {
		if statements[i], err = l.insert(batch, start, end); err != nil {
			return nil, err
		}
		start = end
	}
	return statements, nil
}

// insert returns the INSERT of the rows from start up to end.
func (l *loader) insert(batch record.Batch, start, end int) (_ statement, err error) {
	s := statement{sql: l.insertSQL, args: make([][]byte, len(l.columns)), formats: []int16{pgtype.BinaryFormatCode}, keep: true}
	arrays := make([]byte, 0, len(l.columns)*(20+16*(end-start)))
	for i := range l.columns {
		column, from := &l.columns[i], len(arrays)
		element := column.oid
		if column.parsed {
			element = pgtype.TextOID
		}
		for _, field := range [...]int64{1, 0, int64(element), int64(end - start), 1} { // dimensions, flags, type, length, lower bound
			arrays = appendInt(arrays, field, 32)
		}
		for row := start; row < end; row++ {
			if arrays, err = column.appendValue(arrays, batch, row); err != nil {
				return s, err
			}
		}
		s.args[i] = arrays[from:]
	}
	return s, nil
}

// appendValue appends a length and that many bytes.
func (c *loadedColumn) appendValue(dst []byte, batch record.Batch, row int) ([]byte, error) {
	value, present := batch[c.source].At(row)
	if dst = appendInt(dst, nullLength, 32); !present {
		return dst, nil
	}
	out, err := c.encode(dst, value)
	if err != nil {
		return nil, database.BadValue(row, c.name, value, err)
	}
	binary.BigEndian.PutUint32(out[len(dst)-4:], uint32(len(out)-len(dst)))
	return out, nil
}

// copyLine finds the row in the context of an error, in most of the server's languages.
var copyLine = regexp.MustCompile(`(?m)^COPY .*?, \pL+ (\d+)`)

// blame adds to the server's refusal of a batch which record or value it is about.
func (l *loader) blame(err error, batch record.Batch) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !fault.Parse.Has(err) && !fault.Constraint.Has(err) {
		return err
	}
	if match := copyLine.FindStringSubmatch(refusal.Where); match != nil {
		line, _ := strconv.Atoi(match[1]) // digits
		return fault.AtItem(line-1, err)
	}
	if batch.Len() > 1 || !strings.HasPrefix(refusal.Code, "22") {
		return err
	}
	// The server quotes a value that it cannot parse, but does not name its column.
	for _, column := range l.columns {
		if value, _ := batch[column.source].At(0); column.parsed && strings.Contains(refusal.Message, `"`+value+`"`) {
			return &record.ValueError{Column: column.name, Value: value, Err: err}
		}
	}
	return err
}
