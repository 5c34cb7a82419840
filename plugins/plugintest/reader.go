package plugintest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/wire"
	"github.com/millrace/millrace/plugins"
)

// MaxRecords bounds a reader's input, which is read again from each of its records.
const MaxRecords = 500

// Reader checks a reader on a small input. Give that some awkward records, and a bad one.
type Reader struct {
	Subject
	// Records is how many the input has, bad ones included: from 3 to [MaxRecords].
	Records int
	// Partitioner, if named, is checked in place of the reader's own way to split itself.
	Partitioner plugins.Ref
	// Key names columns for an artifact.Finder or GroupPartitioner, which are then required.
	Key []string
}

// Check holds the reader to the same records under any limits, after a restart
// from each position, and over its partitions. Raw cuts are decoded and located
// by an instance that was never opened.
func (c Reader) Check(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	if c.Records < 3 || c.Records > MaxRecords {
		return fmt.Errorf("the input needs from 3 to %d records", MaxRecords)
	}
	r := &reading{Reader: c}
	if r.idle, err = create[artifact.Reader](ctx, c.Subject, plugins.RoleReader, executioncontext.Context{}); err != nil {
		return err
	}
	defer artifact.Close(r.idle)
	if r.schema, err = r.idle.Schema(ctx); err != nil {
		return during(err, "Schema")
	}
	if r.whole, err = r.checkLane(ctx, executioncontext.Context{}); err != nil {
		return err
	}
	if len(r.whole.values) != c.Records {
		return fmt.Errorf("the reader gave %d records, and the input has %d", len(r.whole.values), c.Records)
	}
	if verifier, ok := r.idle.(artifact.Verifier); ok {
		if err := verifier.Verify(ctx, make([]executioncontext.Context, 1)); err != nil && !lacks(err) {
			return during(err, "Verify")
		}
	}
	if err := r.checkPartitions(ctx); err != nil || c.Key == nil {
		return err
	}
	return r.checkKey(ctx)
}

// reading is one check of a reader.
type reading struct {
	Reader
	idle   artifact.Reader // never opened
	schema record.Schema
	whole  pass
}

// pass is what one instance has read, from its start to the end.
type pass struct {
	// values has each record's values or its error class, and placed those with its place.
	values, placed []string
	good           record.Batch
	stops          []stop
}

// stop is a position, after so many records.
type stop struct {
	after    int
	position executioncontext.Context
}

const plenty = 1 << 20

func (r *reading) checkLane(ctx context.Context, partition executioncontext.Context) (pass, error) {
	var beginning executioncontext.Context
	all, err := r.read(ctx, partition, beginning, artifact.Limit{Records: MaxRecords, Bytes: plenty})
	if err != nil {
		return all, err
	}
	// A position may depend on how far the reader had looked ahead.
	restartLimit, tried := artifact.Limit{Records: 5, Bytes: plenty}, map[stop]bool{}
	for _, limit := range []artifact.Limit{
		{Records: 1, Bytes: plenty}, {Records: 2, Bytes: plenty}, {Records: 7, Bytes: plenty}, {Records: MaxRecords, Bytes: plenty},
		{Records: MaxRecords, Bytes: 1}, {Records: MaxRecords, Bytes: plenty, Time: time.Nanosecond},
	} {
		again, err := r.read(ctx, partition, beginning, limit)
		if err == nil {
			err = same(again.placed, all.placed)
		}
		if err != nil {
			return all, during(err, "with the limit %+v", limit)
		}
		for _, at := range again.stops {
			if tried[at] {
				continue
			}
			tried[at] = true
			if err := r.checkRestart(ctx, partition, at, restartLimit, all.placed[at.after:], true); err != nil {
				return all, during(err, "after a restart from %s, behind record %d", at.position, at.after)
			}
		}
	}
	return all, nil
}

// checkRestart reads the rest, and perhaps once more from the first position in that.
func (r *reading) checkRestart(ctx context.Context, partition executioncontext.Context, at stop, limit artifact.Limit, want []string, twice bool) error {
	rest, err := r.read(ctx, partition, at.position, limit)
	if err == nil {
		err = same(rest.placed, want)
	}
	if err != nil || !twice || len(rest.stops) == 0 {
		return err
	}
	next := rest.stops[0]
	limit.Records = MaxRecords
	return during(r.checkRestart(ctx, partition, next, limit, want[next.after:], false), "and another from %s", next.position)
}

// read has a new instance read to the end. It decodes only then, as a slow worker would.
func (r *reading) read(ctx context.Context, partition, position executioncontext.Context, limit artifact.Limit) (p pass, _ error) {
	reader, err := create[artifact.Reader](ctx, r.Subject, plugins.RoleReader, partition)
	if err != nil {
		return p, err
	}
	defer artifact.Close(reader)
	start := artifact.Start{Schema: r.schema, Partition: partition}
	stored, err := wire.Marshal(position)
	if err := errors.Join(err, wire.Unmarshal(stored, &start.Position)); err != nil {
		return p, err
	}
	if err := reader.Open(ctx, start); err != nil {
		return p, during(err, "Open")
	}
	var cuts []artifact.Cut
	for count, ended := 0, false; !ended; {
		cut, err := reader.Next(ctx, limit)
		ended = err == io.EOF //nolint:errorlint // a wrapped EOF is not the end
		switch count += cut.Count; {
		case err != nil && !ended:
			return p, during(err, "Next")
		case ended && cut.Count > 0:
			return p, errors.New("records came together with io.EOF")
		case !ended && (cut.Count < 1 || cut.Count > limit.Records):
			return p, fmt.Errorf("a cut has %d records, and 1 to %d were asked for", cut.Count, limit.Records)
		case count > r.Records:
			return p, fmt.Errorf("the reader gave more than the input's %d records", r.Records)
		case !ended:
			cuts = append(cuts, cut)
		}
		if !ended || !cut.Position.Empty() {
			p.stops = append(p.stops, stop{count, cut.Position})
		}
	}
	p.good = record.NewBatch(r.schema, 0)
	for _, cut := range cuts {
		if err := r.add(ctx, &p, cut); err != nil {
			return p, during(err, "in the cut at record %d", len(p.values)+1)
		}
	}
	return p, nil
}

// add adds the records of a cut to a pass.
func (r *reading) add(ctx context.Context, p *pass, cut artifact.Cut) (err error) {
	var failures []artifact.Failure
	origins := slices.Clone(cut.Origins)
	if origins == nil {
		origins = make([]artifact.Origin, cut.Batch.Len())
	}
	for _, bad := range cut.Bad {
		failures, origins = append(failures, bad.Failure), slices.Insert(origins, min(max(bad.Index, 0), len(origins)), bad.Origin)
	}
	if cut.Format != nil {
		if cut.Batch, failures, origins, err = r.decode(ctx, cut); err != nil {
			return err
		}
	}
	values, err := r.outcomes(cut.Batch, failures)
	switch {
	case err != nil:
		return err
	case len(values) != cut.Count || len(origins) != cut.Count:
		return fmt.Errorf("it counts %d records, but holds %d with %d origins", cut.Count, len(values), len(origins))
	}
	for i, origin := range origins {
		if err := r.checkOrigin(ctx, origin, values[i]); err != nil {
			return during(err, "the origin of %s", values[i])
		}
		p.values, p.placed = append(p.values, values[i]), append(p.placed, fmt.Sprintf("%s (at %q)", values[i], origin.Place))
	}
	for row := range cut.Batch.Len() {
		p.good.AppendRow(cut.Batch, row)
	}
	return nil
}

func (r *reading) decode(ctx context.Context, cut artifact.Cut) (record.Batch, []artifact.Failure, []artifact.Origin, error) {
	decoder, ok := r.idle.(artifact.Decoder)
	if !ok {
		return nil, nil, nil, errors.New("it is raw, and the reader is no artifact.Decoder")
	}
	batch, failures, err := decoder.Decode(ctx, r.schema, cut.Format, cut.Raw)
	if err != nil {
		return nil, nil, nil, during(err, "Decode")
	}
	indexes := make([]int, cut.Count)
	for i := range indexes {
		indexes[i] = i
	}
	origins, err := decoder.Locate(ctx, cut.Format, cut.Raw, indexes)
	if err != nil || len(origins) != cut.Count {
		return batch, failures, origins, during(err, "Locate")
	}
	last, err := decoder.Locate(ctx, cut.Format, cut.Raw, indexes[cut.Count-1:])
	if want := origins[cut.Count-1].Place; err == nil && (len(last) != 1 || last[0].Place != want) {
		err = fmt.Errorf("the last record alone is not found at %q", want)
	}
	return batch, failures, origins, during(err, "Locate")
}

// outcomes spells good and bad records, in order.
func (r *reading) outcomes(batch record.Batch, failures []artifact.Failure) ([]string, error) {
	values, err := spell(r.schema, batch)
	for i := 0; i < len(failures) && err == nil; i++ {
		f := failures[i]
		if f.Error == nil || f.Index < 0 || f.Index > len(values) || i > 0 && f.Index <= failures[i-1].Index {
			return nil, errors.New("each bad record needs an error, and their indexes must ascend within the cut")
		}
		values = slices.Insert(values, f.Index, "bad: "+fault.ClassOf(f.Error.Err()).Name())
	}
	return values, err
}

// checkOrigin decodes a record by itself, as a rerun does.
func (r *reading) checkOrigin(ctx context.Context, origin artifact.Origin, want string) error {
	if origin.Format == nil {
		return nil
	}
	decoder, ok := r.idle.(artifact.Decoder)
	if !ok {
		return errors.New("it has a format, and the reader is no artifact.Decoder")
	}
	batch, failures, err := decoder.Decode(ctx, r.schema, origin.Format, origin.Raw)
	if err != nil {
		return during(err, "Decode")
	}
	values, err := r.outcomes(batch, failures)
	if err != nil {
		return err
	}
	return during(same(values, []string{want}), "decoded by itself")
}
