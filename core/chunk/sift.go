package chunk

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

var (
	// errRollBack asks for the write to be retried in a new transaction.
	errRollBack = errors.New("roll back and retry")
	// errDoomed ends a search that has found the record at which the chunk fails.
	errDoomed = errors.New("the chunk must fail")
)

// sifter writes a chunk's live records in order, and sifts out by bisection
// those that the writer refuses. It serves all three kinds of writer.
type sifter struct {
	*work
	// write is given the live records from start on.
	write func(ctx context.Context, start int, batch record.Batch) error
	skips int64 // left to the lane
	// keepsPrefix means that a failed write has kept the records before the one it names.
	keepsPrefix bool
	// rollsBack means that a retry needs a new transaction.
	rollsBack bool

	repeats int
	refused int64
}

func (s *sifter) run(ctx context.Context) error {
	s.refused = 0
	if err := s.sift(ctx, 0, s.live.batch.Len()); !errors.Is(err, errDoomed) {
		return err
	}
	return nil
}

func (s *sifter) pause(ctx context.Context) error {
	s.repeats++
	s.retries++
	return s.step.Retry.Pause(ctx, s.repeats-1)
}

func (s *sifter) sift(ctx context.Context, start, end int) error {
	for start < end {
		err := s.callWriter(ctx, s.live.batch.Slice(start, end), func(ctx context.Context, batch record.Batch) error { return s.write(ctx, start, batch) })
		if !fault.Any.Has(err) {
			return err
		}
		item, named := fault.ItemOf(err)
		if named = named && item >= 0 && item < end-start; named && s.keepsPrefix && item > 0 {
			start, item, s.repeats = start+item, 0, 0
		}
		switch again, hookErr := s.retry(ctx, artifact.PhaseWrite, s.live.batch.Slice(start, end), err, s.repeats); {
		case hookErr != nil:
			return hookErr
		case again && s.rollsBack && !s.step.Retry.InPlace(err):
			return errRollBack
		case again:
			if err := s.pause(ctx); err != nil {
				return err
			}
		case end-start == 1 || named && s.keepsPrefix:
			if err := s.refuse(start, err); err != nil {
				return err
			}
			start++
		case named:
			// The record is tried again once those before it are in, since the
			// error may be another one then. The rest is halved, so that many
			// bad records do not have it sent again for each.
			at := start + item
			return s.siftParts(ctx, start, at, at+1, (at+1+end)/2, end)
		case s.worthFinding(err):
			return s.siftParts(ctx, start, (start+end)/2, end)
		default:
			return s.refuse(start, fmt.Errorf("in the %d records that start here: %w", end-start, err))
		}
	}
	return nil
}

func (s *sifter) siftParts(ctx context.Context, bounds ...int) error {
	for i := range len(bounds) - 1 {
		if err := s.sift(ctx, bounds[i], bounds[i+1]); err != nil {
			return err
		}
	}
	return nil
}

// worthFinding reports whether to search for the record behind err: to set it
// aside, or to name it where searching leaves no trace in the target.
func (s *sifter) worthFinding(err error) bool {
	return s.step.fateOf(err) != fatal || !s.keepsPrefix && !fault.Transient.Has(err)
}

func (s *sifter) refuse(row int, err error) error {
	if err := s.fail(s.live.origin(row), artifact.PhaseWrite, err); err != nil {
		return err
	}
	if !s.rollsBack {
		s.repeats = 0
	}
	fate := s.step.fateOf(err)
	if fate == skipped {
		s.refused++
	}
	if fate == fatal || s.skips != fault.Unlimited && s.refused > s.skips {
		return errDoomed
	}
	return nil
}
