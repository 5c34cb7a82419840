package job

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/millrace/millrace/executioncontext"
)

// rejectPage is how many rejects are read from the repository at a time.
const rejectPage = 1000

// Backlog is what a step has set aside and no rerun has yet run.
type Backlog struct {
	Step string
	// Slices holds the parked partitions.
	Slices []Lane

	repository Steps
	spans      []span
}

// span is one lane's rejects between two records.
type span struct {
	from cursor
	// key and lane say where the rejects are stored.
	key  string
	lane int
	to   int64
}

// cursor is a place in a backlog: in a lane's own rejects or, after those, in
// the ones that it has yet to replay.
type cursor struct {
	lane   int
	replay bool
	record int64
}

const cursorFormat = "%d.%t.%d"

// Pending is a reject with the key under which it is mended.
type Pending struct {
	Key string
	Reject
}

// Backlog returns that of a step of an instance, as it is now.
func (o *Operator) Backlog(ctx context.Context, instance int64, step string) (Backlog, error) {
	state, lanes, err := o.Repository.Step(ctx, instance, step)
	return backlogOf(o.Repository, step, state, lanes), err
}

// Backlog returns that of the step, whose changes must have been flushed.
func (l *Ledger) Backlog() Backlog {
	state := l.State()
	return backlogOf(l.repository, state.Name, state, l.Lanes())
}

func backlogOf(repository Steps, step string, state StepState, lanes []Lane) Backlog {
	backlog := Backlog{Step: step, repository: repository}
	for _, lane := range lanes {
		if lane.Status == Parked {
			backlog.Slices = append(backlog.Slices, lane)
		}
		backlog.spans = append(backlog.spans, lane.spans(state)...)
	}
	return backlog
}

func (l Lane) spans(state StepState) (spans []span) {
	index := l.Partition.Index
	// Rejects are stored before their chunk commits, so later ones may be void.
	if l.Counts.Skipped()+l.Counts.Parked > 0 {
		spans = append(spans, span{cursor{index, false, 0}, state.Key, index, l.Counts.Read})
	}
	if l.Replay != nil && !l.Done() {
		spans = append(spans, span{cursor{index, true, ReplayPosition(l.Checkpoint.Reader)}, state.Previous, l.Replay.Lane, math.MaxInt64})
	}
	return spans
}

// read returns up to limit of the span's rejects, and moves its start past them.
func (s *span) read(ctx context.Context, repository Steps, limit int) (pending []Pending, err error) {
	page, err := repository.Rejects(ctx, s.key, RejectID{s.lane, s.from.record}, limit)
	for _, reject := range page {
		if s.from.record = reject.Record + 1; reject.Record < s.to {
			pending = append(pending, Pending{s.key, reject})
		}
	}
	return pending, err
}

// Rejects yields the skipped and parked records in input order, and ends after an error.
func (b Backlog) Rejects(ctx context.Context) iter.Seq2[Pending, error] {
	return func(yield func(Pending, error) bool) {
		for _, s := range b.spans {
			for more := true; more; {
				page, err := s.read(ctx, b.repository, rejectPage)
				if err != nil {
					yield(Pending{}, err)
					return
				}
				more = len(page) == rejectPage
				for _, pending := range page {
					if !yield(pending, nil) {
						return
					}
				}
			}
		}
	}
}

// ErrCursor is the error of a cursor that [Operator.RejectPage] has not returned.
var ErrCursor = errors.New("not the start of a page of rejects")

// RejectPage returns up to limit of what [Backlog.Rejects] yields, and reads
// only the lanes that it needs. from is empty, or the next of the page before.
// next is empty once the end has been seen, which may take an empty page.
func (o *Operator) RejectPage(ctx context.Context, instance int64, step, from string, limit int) (page []Pending, next string, _ error) {
	var at cursor
	if _, err := fmt.Sscanf(from, cursorFormat, &at.lane, &at.replay, &at.record); err != nil && from != "" {
		return nil, "", fmt.Errorf("%q: %w", from, ErrCursor)
	}
	query := LaneQuery{Instance: instance, Step: step, From: at.lane, WithRejects: true, Limit: limit}
	for limit > 0 {
		state, lanes, err := o.Repository.Lanes(ctx, query)
		if len(lanes) == 0 || err != nil {
			return page, "", err
		}
		for _, lane := range lanes {
			for _, s := range lane.spans(state) {
				if !s.skipTo(at) {
					continue
				}
				more, err := s.read(ctx, o.Repository, limit-len(page))
				if page = append(page, more...); len(page) == limit || err != nil {
					return page, fmt.Sprintf(cursorFormat, s.from.lane, s.from.replay, s.from.record), err
				}
			}
			query.From = lane.Partition.Index + 1
		}
	}
	return nil, from, nil
}

// skipTo drops what comes before at, and reports whether anything may be left.
func (s *span) skipTo(at cursor) bool {
	if s.from.lane == at.lane && s.from.replay == at.replay {
		s.from.record = max(s.from.record, at.record)
		return true
	}
	return s.from.lane > at.lane || s.from.replay
}

// replayKey holds, in the position of a lane that reads rejects, the record
// from which they are still to be read.
const replayKey = "record"

// ReplayAt returns the position of a lane that has read the rejects before record.
func ReplayAt(record int64) executioncontext.Context {
	return executioncontext.New(executioncontext.Set(replayKey, record))
}

// ReplayPosition undoes [ReplayAt].
func ReplayPosition(position executioncontext.Context) int64 {
	return executioncontext.Get[int64](position, replayKey)
}
