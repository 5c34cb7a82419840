package chunk

import (
	"context"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/outfile"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/wire"
)

// Checkpoint describes all that a lane has committed.
type Checkpoint struct {
	Reader executioncontext.Context `msgpack:"reader"`
	Writer executioncontext.Context `msgpack:"writer"`
	File   outfile.State            `msgpack:"file,omitempty"`
	Counts Counts                   `msgpack:"counts"`
	// Recap is what the committed chunks have raised. Aside is what the lane's last
	// run has raised outside chunks, as a batchlet does; the next run replaces it.
	Recap recap.Recap `msgpack:"recap,omitempty"`
	Aside recap.Recap `msgpack:"aside,omitempty"`
	// Data and ExitStatus are those of the lane's step context.
	Data       executioncontext.Context `msgpack:"data"`
	ExitStatus string                   `msgpack:"exitStatus,omitempty"`
	// Done means that the reader has reached its end.
	Done bool `msgpack:"done,omitempty"`
}

// checkpointVersion is the first byte of a stored checkpoint.
const checkpointVersion = 1

// Encode returns the stored form.
func (c Checkpoint) Encode() ([]byte, error) {
	data, err := wire.Marshal(&c)
	return append([]byte{checkpointVersion}, data...), err
}

// DecodeCheckpoint undoes [Checkpoint.Encode]. No bytes are the zero checkpoint.
func DecodeCheckpoint(data []byte) (Checkpoint, error) {
	var c Checkpoint
	if len(data) == 0 {
		return c, nil
	}
	if data[0] != checkpointVersion {
		return c, fault.Fatal.Errorf("the checkpoint has format %d, and this Millrace reads %d; upgrade it", data[0], checkpointVersion)
	}
	return c, fault.Fatal.Wrap(wire.Unmarshal(data[1:], &c))
}

// Journal is a lane's line to the master's repository. Its errors are final:
// they mean that the lane has another owner, or that nothing can be recorded.
// It is safe for concurrent use.
type Journal interface {
	// Begin issues an epoch above all earlier ones of the lane, and returns the
	// checkpoint last saved.
	Begin(ctx context.Context) (epoch int64, saved Checkpoint, err error)
	// Resume records where the lane truly stands, and drops the rejects beyond.
	// As it fails for an owner that was replaced, a claim made before it is
	// known to precede any successor's.
	Resume(ctx context.Context, at Checkpoint) error
	// Reject makes a chunk's rejects durable before that chunk commits, in
	// place of any from its first record on. It fails if they would pass the
	// skip limit of the whole step.
	Reject(ctx context.Context, first int64, rejects []Reject) error
	// Save makes a checkpoint durable.
	Save(ctx context.Context, checkpoint Checkpoint) error
	// Collect hands a collector's data to the step's analyzer, and returns its error.
	Collect(ctx context.Context, data executioncontext.Context) error
	// Report tells of progress, without waiting and with no promise.
	Report(progress Progress)
}

// Progress is how far a lane has come.
type Progress struct {
	Counts Counts      `msgpack:"counts"`
	Recap  recap.Recap `msgpack:"recap,omitempty"`
	// Part runs from 0 to 1, and is 0 if unknown.
	Part float64 `msgpack:"part"`
}
