package ledger

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"math"
	"os"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

const header = "id,account,booked,amount,currency,memo"

// ReaderConfig is the properties of [Reader].
type ReaderConfig struct {
	Path  property.Path `prop:"path,required" doc:"The file to read."`
	Start int64         `doc:"The first byte to read, from ledger-ranges."`
	End   int64         `doc:"The byte to stop before, from ledger-ranges. Left out, the end of the file."`
}

// Reader is the reader ledger-reader.
var Reader = plugins.Reader("ledger-reader", func(ctx context.Context, c ReaderConfig) (artifact.Reader, error) {
	if c.Start < 0 || c.End != 0 && c.End < c.Start {
		return nil, property.Errorf("start", "must be from 0 up to end")
	}
	if _, ranged := artifact.ScopeOf(ctx).Partition.Text("end"); ranged && c.End == 0 {
		return nil, property.At(errors.New("every partition would read the whole file; add start: ${partition.start} and end: ${partition.end}"))
	}
	return item.NewReader(&reader{ReaderConfig: c, sum: crc32.NewIEEE()})
}).WithDoc("Reads a ledger in CSV, or a range of its bytes.")

// reader is an item.Stream. Its checkpoint is how many bytes it has read, with
// their checksum, so it never resumes in a file that was replaced.
type reader struct {
	ReaderConfig
	file   *os.File
	rows   *csv.Reader
	origin int64 // where rows began
	sum    hash.Hash32
	summed int64 // where sum ends
	lines  int   // before origin, once a bad record has needed them
}

func (r *reader) Open(_ context.Context, checkpoint executioncontext.Context) (err error) {
	if r.file, err = os.Open(string(r.Path)); err != nil {
		return fault.Fatal.Wrap(err)
	}
	r.origin, r.summed = r.Start+executioncontext.Get[int64](checkpoint, "bytes"), r.Start
	if err := r.sumUpTo(r.origin); err != nil {
		return err
	}
	if int64(r.sum.Sum32()) != executioncontext.Get[int64](checkpoint, "sum") {
		return errChanged(r.Path)
	}
	r.rows = rowsOf(section(r.file, r.origin, cmp.Or(r.End, math.MaxInt64)))
	if r.origin > 0 {
		return nil
	}
	names, err := r.rows.Read()
	if err != nil || strings.TrimPrefix(strings.Join(names, ","), "\ufeff") != header {
		return fault.Fatal.Errorf("%s:1: the first line must be %s", r.Path, header)
	}
	return nil
}

func (r *reader) Read(context.Context) (Entry, error) {
	from := r.offset()
	row, err := r.rows.Read()
	if err != nil {
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return Entry{}, r.badRecord(from, malformed.StartLine, malformed.Err)
		}
		return Entry{}, err
	}
	entry, err := parse(row)
	if err != nil {
		line, _ := r.rows.FieldPos(0)
		return Entry{}, r.badRecord(from, line, err)
	}
	return entry, nil
}

func (r *reader) Checkpoint(context.Context) (executioncontext.Context, error) {
	err := r.sumUpTo(r.offset())
	return executioncontext.New(
		executioncontext.Set("bytes", r.offset()-r.Start),
		executioncontext.Set("sum", int64(r.sum.Sum32())),
	), err
}

func (r *reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

func (r *reader) offset() int64 { return r.origin + r.rows.InputOffset() }

func (r *reader) sumUpTo(end int64) error {
	n, err := io.Copy(r.sum, section(r.file, r.summed, end))
	r.summed += n
	return fault.Fatal.Wrap(err)
}

// badRecord returns the error of the record that was just read.
func (r *reader) badRecord(from int64, line int, reason error) error {
	if r.lines == 0 {
		before := bufio.NewReader(section(r.file, 0, r.origin))
		for b, err := before.ReadByte(); err == nil; b, err = before.ReadByte() {
			if b == '\n' {
				r.lines++
			}
		}
	}
	raw, err := io.ReadAll(section(r.file, from, r.offset()))
	if err != nil {
		return fault.Fatal.Wrap(err)
	}
	return item.BadRecord(fmt.Sprintf("%s:%d", r.Path, r.lines+line), string(bytes.Trim(raw, "\r\n")), reason)
}

func parse(row []string) (e Entry, err error) {
	e = Entry{Account: row[1], Currency: row[4], Memo: row[5]}
	if e.ID, err = record.ParseInt(row[0]); err != nil {
		return e, &record.ValueError{Column: "id", Value: row[0], Err: err}
	}
	if e.Booked, err = record.ParseDate(row[2]); err != nil {
		return e, &record.ValueError{Column: "booked", Value: row[2], Err: err}
	}
	if e.Amount, err = decimal.Parse(row[3]); err != nil {
		return e, &record.ValueError{Column: "amount", Value: row[3], Err: err}
	}
	return e, nil
}

func rowsOf(text io.Reader) *csv.Reader {
	rows := csv.NewReader(bufio.NewReaderSize(text, 64<<10))
	rows.FieldsPerRecord, rows.ReuseRecord = strings.Count(header, ",")+1, true
	return rows
}

func section(file *os.File, start, end int64) io.Reader {
	return io.NewSectionReader(file, start, end-start)
}

func errChanged(path property.Path) error {
	return fault.Fatal.Errorf("%s has changed in a part that is committed; restore it, or start over with --new", path)
}
