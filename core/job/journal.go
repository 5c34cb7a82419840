package job

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/outfile"
	"github.com/millrace/millrace/executioncontext"
)

// epochBits is the room for one execution's epochs of a lane. An epoch starts
// with its execution's ID, so raising it needs no write.
const epochBits = 24

var errReplaced = fault.Fatal.Errorf("this run of the lane has been replaced")

// Journal records one run of a lane. It implements [chunk.Journal].
type Journal struct {
	ledger    *Ledger
	lane      *lane
	skipLimit int64
	run       Run // Number is 0 unless the run is logged

	// The rejects last stored start at first, and hold so many skips.
	first, skips int64
}

// Open starts a run of a lane. Journals of its earlier runs fail from now on.
// skipLimit covers all lanes together.
func (l *Ledger) Open(index int, skipLimit int64) *Journal {
	l.mu.Lock()
	defer l.mu.Unlock()
	j := &Journal{ledger: l, lane: l.lanes[index], skipLimit: skipLimit}
	j.lane.holder = j
	return j
}

// record changes the lane, unless this run has ended or been replaced.
func (j *Journal) record(apply func(*lane) error) error {
	err := errReplaced
	j.ledger.change(func() {
		if j.lane.holder == j {
			j.ledger.edit(j.lane, func() { err = apply(j.lane) })
		}
	})
	return err
}

func (j *Journal) recordDurably(ctx context.Context, apply func(*lane) error) error {
	if err := j.record(apply); err != nil {
		return err
	}
	return j.ledger.Flush(ctx)
}

// Log enters the run in the step's log. slave is empty in the master.
func (j *Journal) Log(slave string) {
	_ = j.record(func(l *lane) error { // a run that was replaced did nothing
		l.runs++
		j.run = Run{
			Lane: l.Partition.Index, Partition: l.Partition.Name, Execution: j.ledger.step.Execution, Number: l.runs,
			Slave: slave, Started: time.Now(), Outcome: Outcome{Status: Started},
		}
		j.ledger.pending.Runs = append(j.ledger.pending.Runs, j.run)
		return nil
	})
}

// Begin implements [chunk.Journal].
func (j *Journal) Begin(ctx context.Context) (epoch int64, saved chunk.Checkpoint, err error) {
	var again bool
	err = j.record(func(l *lane) error {
		if l.epochs++; l.epochs >= 1<<epochBits {
			return fault.Fatal.Errorf("the lane has been interrupted %d times", l.epochs)
		}
		epoch, saved = j.ledger.step.Execution<<epochBits|l.epochs, l.Checkpoint
		again = l.epochs > 1
		return nil
	})
	// The lane may start over because a successor has fenced it, and a claim
	// would then bring back what that one has tidied away. Other failures must
	// not keep the lane from fencing its own work; Resume reports them.
	if err == nil && again && errors.Is(j.ledger.Flush(ctx), ErrNotOwner) {
		err = ErrNotOwner
	}
	return epoch, saved, err
}

// Resume implements [chunk.Journal].
func (j *Journal) Resume(ctx context.Context, at chunk.Checkpoint) error {
	if path := at.File.Path; path != "" && !at.Done {
		if _, err := os.Stat(outfile.Folder(path, j.ledger.State().Key)); err != nil {
			return fault.Fatal.Errorf("the master cannot see what a slave writes for %s (%w); "+
				"remote partitions need their files on a path that all share, and remote chunking does not", path, err)
		}
	}
	return j.recordDurably(ctx, func(l *lane) error {
		j.standAt(at)
		l.Status, l.Unsettled = Started, true
		return nil
	})
}

// standAt takes a checkpoint for the truth, and drops the rejects beyond it.
func (j *Journal) standAt(at chunk.Checkpoint) {
	l := j.lane
	l.Checkpoint, l.Counts, l.Skips = at, at.Counts, at.Counts.Skipped()
	l.news = nil
	j.first, j.skips = at.Counts.Read, 0
	if l.Unsettled {
		j.replaceRejects(at.Counts.Read, nil)
	}
}

func (j *Journal) replaceRejects(first int64, rejects []chunk.Reject) {
	pending := &j.ledger.pending
	pending.Rejects = append(pending.Rejects, RejectChange{RejectID{j.lane.Partition.Index, first}, rejects})
}

// Reject implements [chunk.Journal].
func (j *Journal) Reject(ctx context.Context, first int64, rejects []chunk.Reject) error {
	return j.recordDurably(ctx, func(l *lane) error {
		kept := l.Skips
		if first == j.first {
			kept -= j.skips
		}
		used := j.ledger.sum.skips + kept // while a lane is edited, the sum is that of the others
		total, err := chunk.Admit(j.skipLimit, used, rejects)
		if err != nil {
			return err
		}
		j.first, j.skips = first, total-used
		l.Skips = kept + j.skips
		j.replaceRejects(first, rejects)
		return nil
	})
}

// Save implements [chunk.Journal].
func (j *Journal) Save(ctx context.Context, checkpoint chunk.Checkpoint) error {
	return j.recordDurably(ctx, func(l *lane) error {
		if l.Checkpoint = checkpoint; checkpoint.Counts.Read > l.Counts.Read {
			l.Counts = checkpoint.Counts
		}
		return nil
	})
}

// Collect implements [chunk.Journal].
func (j *Journal) Collect(_ context.Context, data executioncontext.Context) error {
	if err := j.record(func(*lane) error { return nil }); err != nil {
		return err
	}
	return j.ledger.Analyze(artifact.Event{Moment: artifact.AnalyzeData, Data: data})
}

// Report implements [chunk.Journal].
func (j *Journal) Report(progress chunk.Progress) {
	_ = j.record(func(l *lane) error { // news of a replaced run is void
		l.Counts, l.part, l.news = progress.Counts, progress.Part, &progress.Recap
		return nil
	})
}

// End records how the run ended. It waits for no disk: if this is lost, the
// lane's next run finds out again.
func (j *Journal) End(result chunk.Result) { j.end(result, OutcomeOf(result.Err()), 0) }

// Lose ends a run from which no result will come.
func (j *Journal) Lose(cause *chunk.LostError) {
	j.end(chunk.Result{}, Outcome{Status: Failed, ReasonCode: ReasonLost, ReasonText: cause.Reason}, 0)
}

// Park ends a settled lane for this round, with so many records left to a rerun.
func (j *Journal) Park(at chunk.Checkpoint, records int64, cause error) {
	outcome := OutcomeOf(cause)
	outcome.Status = Parked
	j.end(chunk.Result{Checkpoint: at, Settled: true}, outcome, records)
}

// Settle records a chunk.Lane.Settle of a lane that stands as before says.
func (j *Journal) Settle(result chunk.Result, before Lane) {
	outcome := Outcome{Status: before.Status, ReasonText: before.Reason}
	if before.Status == Started {
		outcome.Status = Stopped
	}
	j.end(result, outcome, 0)
}

func (j *Journal) end(result chunk.Result, outcome Outcome, parked int64) {
	_ = j.record(func(l *lane) error { // the end of a replaced run is void
		switch {
		case result.Settled:
			j.standAt(result.Checkpoint)
			l.Unsettled = false
		case l.Checkpoint.File.Path != "":
			l.Counts, l.news = l.Checkpoint.Counts, nil // what was not saved will be written again
		}
		l.Counts = l.Counts.Plus(chunk.Counts{Read: parked, Parked: parked})
		j.ledger.step.Rollbacks += result.Rollbacks
		l.Status, l.Reason, l.holder = outcome.Status, outcome.ReasonText, nil
		if j.run.Number > 0 {
			j.run.Ended, j.run.Outcome = time.Now(), outcome
			j.ledger.pending.Runs = append(j.ledger.pending.Runs, j.run)
		}
		return nil
	})
}
