package step

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// replayChunk bounds the rejects in one chunk. Many of them may fail again,
// and finding those takes longer in a large one.
const replayChunk = 1000

// replayArtifacts is a step's artifacts with a lane's rejects as the input.
type replayArtifacts struct {
	chunk.Artifacts
	ledger *job.Ledger
	lane   int
}

func (a replayArtifacts) Reader(ctx context.Context, partition executioncontext.Context) (artifact.Reader, error) {
	original, err := a.Artifacts.Reader(ctx, partition)
	return &replay{original: original, ledger: a.ledger, next: job.RejectID{Lane: a.lane}}, err
}

// replay reads rejects. The step's own reader is never opened: it only decodes.
type replay struct {
	original artifact.Reader
	ledger   *job.Ledger
	schema   record.Schema
	next     job.RejectID
}

func (r *replay) Schema(context.Context) (record.Schema, error) { return r.ledger.State().Schema, nil }

func (r *replay) Open(_ context.Context, start artifact.Start) error {
	r.schema, r.next.Record = start.Schema, job.ReplayPosition(start.Position)
	return nil
}

func (r *replay) Close() error { return artifact.Close(r.original) }

func (r *replay) Next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	rejects, err := r.ledger.Replayed(ctx, r.next, min(limit.Records, replayChunk))
	if err != nil {
		return artifact.Cut{}, err
	}
	if len(rejects) == 0 {
		return artifact.Cut{}, io.EOF
	}
	cut := artifact.Cut{Batch: record.NewBatch(r.schema, len(rejects))}
	for bytes := 0; cut.Count < len(rejects) && bytes < limit.Bytes; cut.Count++ {
		reject := rejects[cut.Count]
		origin := reject.Origin
		if reject.Mended != nil {
			origin.Raw = reject.Mended
		}
		batch, bad, err := r.decode(ctx, origin)
		switch {
		case err != nil:
			return cut, fmt.Errorf("%s: %w", origin.Place, err)
		case bad != nil:
			cut.Bad = append(cut.Bad, artifact.BadRecord{Failure: artifact.Fail(cut.Count, bad), Origin: origin})
		default:
			cut.Batch.AppendRow(batch, 0)
			cut.Origins = append(cut.Origins, origin)
		}
		r.next.Record, bytes = reject.Record+1, bytes+len(origin.Raw)
	}
	cut.Position = job.ReplayAt(r.next.Record)
	return cut, nil
}

// decode returns one record, or the error that is that record's own, or another.
func (r *replay) decode(ctx context.Context, origin artifact.Origin) (batch record.Batch, bad, err error) {
	if origin.Format == nil {
		if batch, err = record.ParseRowJSON(r.schema, origin.Raw); err != nil {
			return nil, fault.Parse.Errorf("write this record as a JSON object of its columns to run it again: %w", err), nil
		}
		return batch, nil, nil
	}
	decoder, ok := r.original.(artifact.Decoder)
	if !ok {
		return nil, nil, fault.Fatal.Wrap(errors.New("the reader can no longer decode its own records"))
	}
	batch, failures, err := decoder.Decode(ctx, r.schema, origin.Format, origin.Raw)
	switch {
	case err != nil:
		return nil, nil, err
	case batch.Len()+len(failures) != 1:
		return nil, fault.Parse.Errorf("expected one record, found %d", batch.Len()+len(failures)), nil
	case len(failures) == 1:
		return nil, failures[0].Error.Err(), nil
	}
	return batch, nil, nil
}
