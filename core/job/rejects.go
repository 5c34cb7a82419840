package job

import (
	"context"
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
	key      string
	lane     int
	from, to int64
}

// Pending is a reject with the key under which it is mended.
type Pending struct {
	Key string
	Reject
}

// Backlog returns that of a step of an instance, as it is now.
func (o *Operator) Backlog(ctx context.Context, instance int64, step string) (Backlog, error) {
	state, lanes, err := o.Repository.Step(ctx, instance, step)
	backlog := Backlog{Step: step, repository: o.Repository}
	for _, lane := range lanes {
		if lane.Status == Parked {
			backlog.Slices = append(backlog.Slices, lane)
		}
		// Rejects are stored before their chunk commits, so later ones may be void.
		if lane.Counts.Skipped()+lane.Counts.Parked > 0 {
			backlog.spans = append(backlog.spans, span{state.Key, lane.Partition.Index, 0, lane.Counts.Read})
		}
		if lane.Replay != nil && !lane.Done() {
			backlog.spans = append(backlog.spans, span{state.Previous, lane.Replay.Lane, ReplayPosition(lane.Checkpoint.Reader), math.MaxInt64})
		}
	}
	return backlog, err
}

// Rejects yields the skipped and parked records in input order, and ends after an error.
func (b Backlog) Rejects(ctx context.Context) iter.Seq2[Pending, error] {
	return func(yield func(Pending, error) bool) {
		for _, s := range b.spans {
			for more := true; more; {
				page, err := b.repository.Rejects(ctx, s.key, RejectID{s.lane, s.from}, rejectPage)
				if err != nil {
					yield(Pending{}, err)
					return
				}
				more = len(page) == rejectPage
				for _, reject := range page {
					if s.from = reject.Record + 1; reject.Record < s.to && !yield(Pending{s.key, reject}, nil) {
						return
					}
				}
			}
		}
	}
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
