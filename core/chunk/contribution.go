package chunk

import (
	"fmt"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
)

// Counts tallies committed work. Read counts every record, bad ones too, so
// Read = Written + Filtered + Skipped() + Parked.
type Counts struct {
	Read         int64 `msgpack:"read"`
	Written      int64 `msgpack:"written"`
	Filtered     int64 `msgpack:"filtered"`
	ReadSkips    int64 `msgpack:"readSkips,omitempty"`
	ProcessSkips int64 `msgpack:"processSkips,omitempty"`
	WriteSkips   int64 `msgpack:"writeSkips,omitempty"`
	Parked       int64 `msgpack:"parked,omitempty"`
	// Ignored counts lines that are not records, such as empty rows.
	Ignored int64 `msgpack:"ignored,omitempty"`
	Commits int64 `msgpack:"commits"`
	Retries int64 `msgpack:"retries,omitempty"`
	// Rollbacks counts the transactions that were rolled back for a retry.
	Rollbacks int64 `msgpack:"rollbacks,omitempty"`
}

// Skipped returns the skips of all three phases.
func (c Counts) Skipped() int64 { return c.ReadSkips + c.ProcessSkips + c.WriteSkips }

// Plus returns c + d.
func (c Counts) Plus(d Counts) Counts { return c.add(d, 1) }

// Minus returns c - d.
func (c Counts) Minus(d Counts) Counts { return c.add(d, -1) }

func (c Counts) add(d Counts, sign int64) Counts {
	c.Read += sign * d.Read
	c.Written += sign * d.Written
	c.Filtered += sign * d.Filtered
	c.ReadSkips += sign * d.ReadSkips
	c.ProcessSkips += sign * d.ProcessSkips
	c.WriteSkips += sign * d.WriteSkips
	c.Parked += sign * d.Parked
	c.Ignored += sign * d.Ignored
	c.Commits += sign * d.Commits
	c.Retries += sign * d.Retries
	c.Rollbacks += sign * d.Rollbacks
	return c
}

// StepContribution is what one chunk adds to its step if it commits.
type StepContribution struct {
	// Staged means that only the commit is left. Until then the rest may be
	// incomplete, and the chunk must be settled in its turn.
	Staged  bool     `msgpack:"staged"`
	Counts  Counts   `msgpack:"counts"`
	Rejects []Reject `msgpack:"rejects,omitempty"`
	// Recap is what the processor, the writer and their listeners have raised.
	Recap recap.Recap `msgpack:"recap,omitempty"`
	// Rejected has an element for each of Rejects, if listeners wait for skips.
	Rejected []Rejected `msgpack:"rejected,omitempty"`
	// Failure is the error of the first record that can be neither skipped nor
	// parked. Rejects then holds only the records before it.
	Failure *fault.Portable `msgpack:"failure,omitempty"`
	// Took is the time spent working on the chunk, without its waiting.
	Took time.Duration `msgpack:"took"`
	// Output is a file writer's bytes, valid until the chunk is released.
	Output []byte `msgpack:"-"`
}

// Reject is a record that was skipped or parked.
type Reject struct {
	// Record numbers the lane's records from 0.
	Record int64           `msgpack:"record"`
	Origin artifact.Origin `msgpack:"origin"`
	Phase  artifact.Phase  `msgpack:"phase"`
	Class  string          `msgpack:"class"`
	Reason string          `msgpack:"reason"`
	Parked bool            `msgpack:"parked,omitempty"`
}

// Rejected is what a listener learns of a [Reject].
type Rejected struct {
	// Batch is the record as it entered the phase in which it failed.
	Batch record.Batch    `msgpack:"batch,omitempty"`
	Error *fault.Portable `msgpack:"error"`
}

// SkipLimit is the class of the error with which a skip limit trips.
var SkipLimit = fault.Fatal.Sub("skip-limit")

// Admit returns the number of skips once rejects are added to used, or an
// error that names the first of them to pass the limit.
func Admit(limit, used int64, rejects []Reject) (int64, error) {
	for _, r := range rejects {
		if r.Parked {
			continue
		}
		if used++; limit != fault.Unlimited && used > limit {
			return 0, SkipLimit.Errorf("%s: %s; this record is one more than the skip limit of %d allows: mend it, or raise the limit",
				r.Origin.Place, r.Reason, limit)
		}
	}
	return used, nil
}

func placeOf(partition Partition, record int64) string {
	if partition.Name == "" {
		return fmt.Sprintf("record %d", record+1)
	}
	return fmt.Sprintf("record %d of %s", record+1, partition.Name)
}
