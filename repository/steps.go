package repository

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/wire"
)

func scanRecord[T any](rows *sql.Rows, into *T) error { return scanRecordAfter(rows, into) }

// scanRecordAfter scans a row whose last column is a record.
func scanRecordAfter[T any](rows *sql.Rows, into *T, columns ...any) error {
	var record sql.RawBytes
	if err := rows.Scan(append(columns, &record)...); err != nil {
		return err
	}
	return wire.Unmarshal(record, into)
}

// Step implements [job.Steps].
func (s *Store) Step(ctx context.Context, instance int64, name string) (job.StepState, []job.Lane, error) {
	return s.Lanes(ctx, job.LaneQuery{Instance: instance, Step: name})
}

// Rejects implements [job.Steps].
func (s *Store) Rejects(ctx context.Context, key string, from job.RejectID, limit int) ([]job.Reject, error) {
	rejects, err := collect(ctx, s.db, func(rows *sql.Rows, r *job.Reject) error {
		var record []byte
		if err := rows.Scan(&record, &r.Mended); err != nil {
			return err
		}
		r.Lane = from.Lane
		return wire.Unmarshal(record, &r.Reject)
	}, "select record, mended from millrace_reject where step = $1 and lane = $2 and number >= $3 order by number limit $4",
		key, from.Lane, from.Record, limit)
	return rejects, s.dialect.classify(err)
}

// Mend implements [job.Steps].
func (s *Store) Mend(ctx context.Context, mends []job.Mend) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, m := range mends {
			err := change(ctx, tx, job.ErrNotFound, "update millrace_reject set mended = $1 where step = $2 and lane = $3 and number = $4",
				m.Raw, m.Key, m.Lane, m.Record)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Apply implements [job.Steps].
func (s *Store) Apply(ctx context.Context, execution int64, c job.Changes) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if err := s.renew(ctx, tx, execution); err != nil {
			return err
		}
		w, key := &writer{tx: tx}, c.State.Key
		if c.Drop != "" {
			w.exec(ctx, "delete from millrace_step where key = $1", c.Drop)
		}
		w.upsert(ctx, "millrace_step_execution", "execution, sequence", ", name", []row{{[]any{execution, c.Step.Sequence, c.Step.Name}, &c.Step}})
		if key == "" {
			return w.err
		}
		w.upsert(ctx, "millrace_step", "key", ", instance, name, round", []row{{[]any{key, c.Instance, c.State.Name, c.State.Round}, &c.State}})
		w.upsert(ctx, "millrace_lane", "step, lane", ", status, rejects",
			rowsOf(c.Lanes, func(l *job.Lane) []any { return []any{key, l.Partition.Index, string(l.Status), l.HasRejects()} }))
		w.upsert(ctx, "millrace_run", "step, lane, execution, number", "",
			rowsOf(lastOfEach(c.Runs), func(r *job.Run) []any { return []any{key, r.Lane, r.Execution, r.Number} }))
		for _, r := range c.Rejects {
			w.exec(ctx, "delete from millrace_reject where step = $1 and lane = $2 and number >= $3", key, r.From.Lane, r.From.Record)
			w.upsert(ctx, "millrace_reject", "step, lane, number", "",
				rowsOf(r.Rejects, func(reject *chunk.Reject) []any { return []any{key, r.From.Lane, reject.Record} }))
		}
		return w.err
	})
}

// lastOfEach drops the start of a run whose end is there too: one statement
// cannot store a row twice.
func lastOfEach(runs []job.Run) []job.Run {
	var last []job.Run
	seen := make(map[[2]int]bool, len(runs))
	for _, r := range slices.Backward(runs) {
		if id := [2]int{r.Lane, r.Number}; !seen[id] {
			seen[id], last = true, append(last, r)
		}
	}
	return last
}

// writer runs statements until one fails.
type writer struct {
	tx  *sql.Tx
	err error
}

func (w *writer) exec(ctx context.Context, statement string, args ...any) {
	if w.err == nil {
		_, w.err = w.tx.ExecContext(ctx, statement, args...)
	}
}

// row is the values of a table's columns, and what goes into its record column.
type row struct {
	columns []any
	record  any
}

func rowsOf[T any](records []T, columns func(*T) []any) []row {
	rows := make([]row, len(records))
	for i := range records {
		rows[i] = row{columns(&records[i]), &records[i]}
	}
	return rows
}

// rowsPerStatement saves round trips, and keeps the statements few that a
// connection caches.
const rowsPerStatement = 32

// upsert stores rows whose columns are those of key, then others.
func (w *writer) upsert(ctx context.Context, table, key, others string, rows []row) {
	var sets []string
	for _, column := range strings.Split(others+", record", ", ")[1:] {
		sets = append(sets, column+" = excluded."+column)
	}
	for batch := range slices.Chunk(rows, rowsPerStatement) {
		var tuples []string
		var args []any
		for _, r := range batch {
			record, err := wire.Marshal(r.record)
			if err != nil {
				w.err = cmp.Or(w.err, err)
				return
			}
			var marks []string
			for _, value := range append(r.columns, record) {
				args = append(args, value)
				marks = append(marks, "$"+strconv.Itoa(len(args)))
			}
			tuples = append(tuples, "("+strings.Join(marks, ",")+")")
		}
		w.exec(ctx, fmt.Sprintf("insert into %s (%s%s, record) values %s on conflict (%[2]s) do update set %[5]s",
			table, key, others, strings.Join(tuples, ","), strings.Join(sets, ", ")), args...)
	}
}
