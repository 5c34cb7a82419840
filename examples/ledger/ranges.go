package ledger

import (
	"context"
	"encoding/csv"
	"errors"
	"hash/crc32"
	"io"
	"os"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// RangesConfig is the properties of [Ranges].
type RangesConfig struct {
	Path property.Path `prop:"path,required" doc:"The file to split."`
}

// Ranges is the partitioner ledger-ranges. Each partition has the values start
// and end, for the properties of [Reader].
var Ranges = plugins.Partitioner("ledger-ranges", func(_ context.Context, c RangesConfig) (artifact.Partitioner, error) {
	return ranges(c), nil
}).WithDoc("Splits a ledger into ranges of bytes that hold whole records.")

type ranges RangesConfig

// Partition makes ranges of about equal size.
func (r ranges) Partition(ctx context.Context, gridSize int) ([]executioncontext.Context, error) {
	info, err := os.Stat(string(r.Path))
	if err != nil {
		return nil, fault.Fatal.Wrap(err)
	}
	share := info.Size() / int64(max(gridSize, 1))
	return r.split(ctx, func(index int, bytes, _ int64) bool { return index < gridSize-1 && bytes >= share })
}

// Relocate finds the ranges again after a line was mended, which moves the
// bytes behind it but leaves each range its number of records.
func (r ranges) Relocate(ctx context.Context, plan []artifact.Planned) ([]executioncontext.Context, error) {
	now, err := r.split(ctx, func(index int, _, records int64) bool {
		return index < len(plan)-1 && records == executioncontext.Get[int64](plan[index].Values, "records")
	})
	if err != nil {
		return nil, err
	}
	sum := func(values executioncontext.Context) int64 { return executioncontext.Get[int64](values, "sum") }
	for i, planned := range plan {
		if i >= len(now) || planned.Done && sum(now[i]) != sum(planned.Values) {
			return nil, errChanged(r.Path)
		}
	}
	return now, nil
}

// split ends a range with each record at which it is full. It parses the whole
// file, because a line break may be part of a memo.
func (r ranges) split(ctx context.Context, full func(index int, bytes, records int64) bool) ([]executioncontext.Context, error) {
	file, err := os.Open(string(r.Path))
	if err != nil {
		return nil, fault.Fatal.Wrap(err)
	}
	defer file.Close()

	var all []executioncontext.Context
	var start, records int64
	for rows, atEnd := rowsOf(file), false; !atEnd; {
		_, err := rows.Read()
		_, malformed := errors.AsType[*csv.ParseError](err) // for the reader to report
		if atEnd = errors.Is(err, io.EOF); err != nil && !atEnd && !malformed {
			return nil, fault.Fatal.Wrap(err)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !atEnd {
			records++
		}
		if end := rows.InputOffset(); records > 0 && (atEnd || full(len(all), end-start, records)) {
			sum := crc32.NewIEEE()
			if _, err := io.Copy(sum, section(file, start, end)); err != nil {
				return nil, fault.Fatal.Wrap(err)
			}
			all = append(all, executioncontext.New(
				executioncontext.Set("start", start), executioncontext.Set("end", end),
				executioncontext.Set("records", records), executioncontext.Set("sum", int64(sum.Sum32())),
			))
			start, records = end, 0
		}
	}
	return all, nil
}
