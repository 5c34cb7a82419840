package textfile

import (
	"context"
	"io"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/executioncontext"
)

// Relocate implements artifact.Relocator.
//
// It does not have to guess right to be safe. Its ranges always cover the file,
// it refuses unless those that are done are what they were, and Open does the
// same for the committed part of the others.
func (r *Reader) Relocate(ctx context.Context, plan []artifact.Planned) ([]executioncontext.Context, error) {
	return r.relocate(ctx, plan, nil)
}

func (r *Reader) relocate(ctx context.Context, plan []artifact.Planned, groups *grouping) ([]executioncontext.Context, error) {
	if len(plan) > 0 && executioncontext.Get[string](plan[0].Values, keySplit) == splitRange {
		return r.relocateRanges(ctx, plan, groups)
	}
	values := make([]executioncontext.Context, len(plan))
	for i, p := range plan {
		if err := r.checkFile(ctx, p); err != nil {
			return nil, err
		}
		values[i] = p.Values
	}
	return values, nil
}

// checkFile reads a file up to its last position, and expects no record there if
// it is done. It warns of a file that has changed only in what is yet to be read.
func (r *Reader) checkFile(ctx context.Context, p artifact.Planned) error {
	path := executioncontext.Get[string](p.Values, keyFile)
	if !p.Done && p.Values.With(editionOf(path)).Equal(p.Values) {
		return nil
	}
	lane := &Reader{input: r.input, syntax: r.syntax, frame: r.frame, charset: r.charset, dir: r.dir}
	defer lane.Close()
	if err := lane.Open(ctx, artifact.Start{Partition: p.Values, Position: p.Position}); err != nil {
		return err
	}
	if !p.Done {
		recap.Warn(ctx, r.dir.Shown(path)+" has changed since the step began; what is not committed is read as it is now")
		return nil
	}
	switch _, err := lane.Next(ctx, artifact.Limit{Records: 1}); err {
	case io.EOF: //nolint:errorlint // Next returns it as it is
		return nil
	case nil:
		return fault.Fatal.Errorf("%s has gained records since it was read to its end; %w", lane.stamp.File, errChanged)
	default:
		return err
	}
}

// oldRange is a range as it was planned, and how far it got.
type oldRange struct {
	fileRange
	committed position
	done      bool
}

func (r *Reader) relocateRanges(ctx context.Context, plan []artifact.Planned, groups *grouping) ([]executioncontext.Context, error) {
	path := executioncontext.Get[string](plan[0].Values, keyFile)
	old, counts, begun := make([]oldRange, len(plan)), make([]int, len(plan)), false
	for i, p := range plan {
		old[i] = oldRange{rangeOf(p.Values), positionOf(p.Position), p.Done}
		counts[i], begun = old[i].Records, begun || p.Done || !p.Position.Empty()
	}
	ranges, err := r.measure(ctx, path, counts, groups)
	if err == nil && !slices.EqualFunc(old, ranges, oldRange.same) {
		if counts, err = r.recount(ctx, path, old); err == nil {
			ranges, err = r.measure(ctx, path, counts, groups)
		}
	}
	if err != nil {
		return nil, err
	}
	for i, was := range old {
		if was.done && !was.same(ranges[i]) {
			return nil, fault.Fatal.Errorf("%s has changed in what was lines %d to %d, which are committed already%s; %w",
				r.dir.Shown(path), was.line, was.line+max(was.Lines-1, 0), groups.hint(), errChanged)
		}
	}
	if begun {
		err = r.checkLayout(path, old[0].layout, ranges[0].layout)
	}
	return rangeValues(path, ranges), err
}

func (p fileRange) same(other fileRange) bool { return p.Bytes == other.Bytes && p.hash == other.hash }

// measure divides a file into ranges of so many records. The last takes the rest.
// What a range takes beyond its count, to finish a group, comes off the next.
func (r *Reader) measure(ctx context.Context, path string, counts []int, groups *grouping) ([]fileRange, error) {
	d, err := r.divide(path, groups)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	if !d.plain {
		return nil, fault.Fatal.Errorf("%s is no longer UTF-8 text, as it was when it was split; %w", r.dir.Shown(path), errChanged)
	}
	ranges := make([]fileRange, len(counts))
	records := 0
	for i, count := range counts {
		if records += count; i == len(counts)-1 {
			records = everything
		}
		if ranges[i], err = d.next(ctx, records, everything); err != nil {
			return nil, r.dir.fail(path, err)
		}
		records -= ranges[i].Records
	}
	return ranges, nil
}

func (r *Reader) checkLayout(path string, before, now []byte) error {
	earlier, err := r.syntax.Layout(before)
	if err != nil {
		return r.dir.fail(path, err)
	}
	current, err := r.syntax.Layout(now)
	if err != nil {
		return r.dir.fail(path, err)
	}
	if !current.Agrees(earlier) {
		return fault.Fatal.Errorf("the start of %s now gives the committed records another meaning; %w", r.dir.Shown(path), errChanged)
	}
	return nil
}
