package chunk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
)

// work is one chunk in a worker's hands. It implements [Prepared].
type work struct {
	*Processor
	chunk Chunk

	live      rows      // the records that are still on their way to the writer
	failures  []failure // of the others that were not filtered, in any order
	retries   int64
	rollbacks int64
	// decoded is kept only for listeners that wait for skips.
	decoded rows

	// sheet has the notes that stand unless their record is rejected, and written
	// those of the writes, which stand or fall with the transaction.
	sheet   recap.Sheet
	written []recap.Note

	tx           artifact.Tx
	encoded      *[]byte
	contribution StepContribution
}

// rows is some of a chunk's records.
type rows struct {
	batch record.Batch
	// origins holds each record's index in the cut, ascending. It is nil while
	// that is the record's own index.
	origins []int32
}

func (r rows) origin(row int) int {
	if r.origins == nil {
		return row
	}
	return int(r.origins[row])
}

// originsOf returns the origins of some rows; nil stands for all of them.
func (r rows) originsOf(picked []int32) []int32 {
	switch {
	case picked == nil:
		return r.origins
	case r.origins == nil:
		return picked
	}
	origins := make([]int32, len(picked))
	for i, row := range picked {
		origins[i] = r.origins[row]
	}
	return origins
}

func (r rows) slice(start, end int) rows {
	part := rows{r.batch.Slice(start, end), make([]int32, end-start)}
	for i := range part.origins {
		part.origins[i] = int32(r.origin(start + i))
	}
	return part
}

// failure is a record's final error.
type failure struct {
	index int // in the cut
	phase artifact.Phase
	err   error
	fate  fate
}

type fate uint8

const (
	fatal fate = iota
	skipped
	parked
)

func (s *Step) fateOf(err error) fate {
	switch {
	case s.Skip.Matches(err):
		return skipped
	case s.Park && fault.Any.Has(err) && !fault.Transient.Has(err):
		return parked
	}
	return fatal
}

// fail notes a record's error. It returns the error if that is no fault of the record.
func (w *work) fail(index int, phase artifact.Phase, err error) error {
	if fault.Interrupted.Has(err) || fault.Contention.Has(err) {
		return err
	}
	w.failures = append(w.failures, failure{index, phase, err, w.step.fateOf(err)})
	return nil
}

// doomed returns the index of the record at which the chunk must fail, given
// the skips that are left, and false if there is none.
func (w *work) doomed(skips int64) (int, bool) {
	slices.SortFunc(w.failures, func(a, b failure) int { return a.index - b.index })
	var used int64
	for _, f := range w.failures {
		if f.fate == skipped {
			used++
		}
		if f.fate == fatal || skips != fault.Unlimited && used > skips {
			return f.index, true
		}
	}
	return 0, false
}

// dropDoomed leaves out the records after the one at which the chunk must fail.
// Those before it go on, since the step must fail at its first bad record in
// input order, whichever phase finds that one.
func (w *work) dropDoomed(skips int64) bool {
	index, doomed := w.doomed(skips)
	if doomed {
		w.live = w.live.slice(0, sort.Search(w.live.batch.Len(), func(row int) bool { return w.live.origin(row) > index }))
	}
	return doomed
}

func (w *work) decode(ctx context.Context) error {
	cut := &w.chunk.Cut
	w.live.batch = cut.Batch
	bad := failuresOf(*cut)
	if cut.Format != nil {
		decoder, err := w.decoder(ctx)
		if err != nil {
			return err
		}
		if w.live.batch, bad, err = decoder.Decode(ctx, w.step.Schema, cut.Format, cut.Raw); err != nil {
			return fmt.Errorf("decode: %w", err)
		}
	}
	if err := w.live.batch.Fits(w.step.Schema); err != nil {
		return fault.Fatal.Wrap(err)
	}
	if found := w.live.batch.Len() + len(bad); found != cut.Count {
		return fault.Fatal.Errorf("%s: %d records were cut, but %d decoded", placeOf(w.partition, w.chunk.First), cut.Count, found)
	}
	if err := w.hooks.Tell(ctx, artifact.Event{Moment: artifact.Read, Schema: w.step.Schema, Batch: w.live.batch, Failures: bad, End: w.chunk.Last}); err != nil {
		return err
	}
	if len(bad) == 0 {
		return nil
	}
	w.live.origins = make([]int32, 0, w.live.batch.Len())
	for index := range cut.Count {
		if len(bad) == 0 || bad[0].Index != index {
			w.live.origins = append(w.live.origins, int32(index))
			continue
		}
		if err := w.fail(index, artifact.PhaseRead, bad[0].Error.Err()); err != nil {
			return err
		}
		bad = bad[1:]
	}
	if len(bad) > 0 {
		return fault.Fatal.Errorf("the reader's bad records are out of order")
	}
	w.dropDoomed(w.step.Skip.Limit)
	return nil
}

// TimedOut is the class of the error of a chunk that took longer than it may.
var TimedOut = fault.Fatal.Sub("chunk-timeout")

// inTime does part of the work within what is left of the chunk's timeout.
func (w *work) inTime(ctx context.Context, part func(context.Context) error) error {
	if w.chunk.Timeout == 0 {
		return guard(func() error { return part(ctx) })
	}
	late := TimedOut.Errorf("the chunk that starts at %s has taken longer than its timeout of %s", placeOf(w.partition, w.chunk.First), w.chunk.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, w.chunk.Timeout-w.contribution.Took, late)
	defer cancel()
	if err := guard(func() error { return part(ctx) }); !errors.Is(context.Cause(ctx), late) {
		return err
	}
	return late
}

// conclude brings the contribution up to date, unless the work has failed with err.
func (w *work) conclude(ctx context.Context, start time.Time, err error) error {
	if err == nil && len(w.failures) > 0 {
		err = ctx.Err() // a call that was cancelled may fail in any words, and no record is to blame
	}
	if err == nil {
		err = guard(func() error { return w.account(ctx) })
	}
	if err != nil {
		return err
	}
	w.contribution.Took += time.Since(start)
	if w.contribution.Staged {
		w.live, w.decoded, w.chunk.Cut = rows{}, rows{}, artifact.Cut{} // only the commit is left
	}
	return nil
}

// prepared concludes the work before the chunk's turn, and releases it if it has failed.
func (w *work) prepared(ctx context.Context, start time.Time, err error) (Prepared, error) {
	if err := w.conclude(ctx, start, err); err != nil {
		w.Release()
		return nil, err
	}
	return w, nil
}

func (w *work) account(ctx context.Context) error {
	c := &w.contribution
	if !c.Staged {
		return nil
	}
	failures := w.failures
	if last, doomed := w.doomed(w.step.Skip.Limit); doomed {
		failures = failures[:sort.Search(len(failures), func(i int) bool { return failures[i].index > last })]
	}
	origins, err := w.locate(ctx, failures)
	if err != nil {
		return fmt.Errorf("locate a bad record: %w", errors.Join(err, failures[0].err))
	}
	cut := &w.chunk.Cut
	c.Counts = Counts{Read: int64(cut.Count), Written: int64(w.live.batch.Len()), Ignored: int64(cut.Ignored), Commits: 1, Retries: w.retries, Rollbacks: w.rollbacks}
	for i, f := range failures {
		if f.fate == fatal {
			c.Failure = fault.Export(fmt.Errorf("%s: %w", origins[i].Place, f.err))
			return nil
		}
		if c.Counts.reject(f); w.hooks.Has(artifact.Skip) {
			c.Rejected = append(c.Rejected, Rejected{w.recordOf(f), fault.Export(f.err)})
		}
		c.Rejects = append(c.Rejects, Reject{
			Record: w.chunk.First + int64(f.index), Origin: origins[i],
			Phase: f.phase, Class: fault.ClassOf(f.err).Name(), Reason: f.err.Error(), Parked: f.fate == parked,
		})
	}
	c.Counts.Filtered = c.Counts.Read - c.Counts.Written - int64(len(c.Rejects))
	if notes := w.sheet.Notes(); len(notes)+len(w.written) > 0 {
		rejected := make([]artifact.Failure, len(failures))
		for i, f := range failures {
			rejected[i].Index = f.index
		}
		notes = artifact.Surviving(notes, rejected)
		slices.SortStableFunc(notes, func(a, b recap.Note) int { return a.Record - b.Record }) // retries come late
		c.Recap = recap.Of(append(notes, w.written...))
	}
	return nil
}

// recordOf returns a failed record as it entered its phase, if it could be read.
func (w *work) recordOf(f failure) record.Batch {
	from := w.decoded
	if f.phase == artifact.PhaseWrite {
		from = w.live
	}
	row := sort.Search(from.batch.Len(), func(row int) bool { return from.origin(row) >= f.index })
	if row == from.batch.Len() || from.origin(row) != f.index {
		return nil
	}
	return from.batch.Slice(row, row+1)
}

func (c *Counts) reject(f failure) {
	if f.phase == artifact.PhaseWrite {
		c.Written--
	}
	switch {
	case f.fate == parked:
		c.Parked++
	case f.phase == artifact.PhaseRead:
		c.ReadSkips++
	case f.phase == artifact.PhaseProcess:
		c.ProcessSkips++
	default:
		c.WriteSkips++
	}
}

// locate returns the origin of each of the sorted failures.
func (w *work) locate(ctx context.Context, failures []failure) ([]artifact.Origin, error) {
	if len(failures) == 0 {
		return nil, nil
	}
	cut := &w.chunk.Cut
	if cut.Format != nil {
		indexes := make([]int, len(failures))
		for i, f := range failures {
			indexes[i] = f.index
		}
		decoder, err := w.decoder(ctx)
		if err != nil {
			return nil, err
		}
		origins, err := decoder.Locate(ctx, cut.Format, cut.Raw, indexes)
		if err == nil && len(origins) != len(indexes) {
			err = fmt.Errorf("the reader located %d of %d records", len(origins), len(indexes))
		}
		return origins, err
	}
	origins := make([]artifact.Origin, len(failures))
	for i, f := range failures {
		before, isBad := slices.BinarySearchFunc(cut.Bad, f.index, func(b artifact.BadRecord, index int) int { return b.Index - index })
		switch {
		case isBad:
			origins[i] = cut.Bad[before].Origin
		case cut.Origins != nil:
			origins[i] = cut.Origins[f.index-before]
		default:
			origins[i].Raw = cut.Batch.RowJSON(w.step.Schema, f.index-before)
		}
		if origins[i].Place == "" {
			origins[i].Place = placeOf(w.partition, w.chunk.First+int64(f.index))
		}
	}
	return origins, nil
}

func (w *work) Contribution() StepContribution { return w.contribution }
