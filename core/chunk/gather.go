package chunk

import (
	"context"
	"io"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// gather reads one record at a time until the checkpoint algorithm ends the chunk.
func (p *Provider) gather(ctx context.Context) (artifact.Cut, error) {
	all := artifact.Cut{Batch: record.NewBatch(p.step.Schema, 0)}
	for bytes := 0; bytes < sizedChunkBytes; {
		one, err := p.read(ctx, artifact.Limit{Records: 1, Bytes: sizedChunkBytes})
		atEnd := err == io.EOF //nolint:errorlint // the provider's own
		if err != nil && !atEnd && (ctx.Err() == nil || all.Count == 0) {
			return all, err
		}
		if err == nil {
			if err := p.join(ctx, &all, one); err != nil {
				return all, err
			}
			bytes += len(one.Raw) + one.Batch.Size()
		}
		// What has been read is committed even after a stop.
		reply, askErr := p.hooks.Ask(context.WithoutCancel(ctx), artifact.Event{Moment: artifact.AskCheckpoint})
		switch {
		case askErr != nil:
			return all, askErr
		case err != nil && all.Count == 0:
			return one, err
		case err != nil:
			p.ahead = &reading{one, err}
			return all, nil
		case reply.Ready:
			return all, nil
		}
	}
	return all, nil
}

// join adds a cut of one record to a cut in the form of a batch.
func (p *Provider) join(ctx context.Context, all *artifact.Cut, one artifact.Cut) error {
	if one.Format != nil {
		decoder, ok := p.reader.(artifact.Decoder)
		if !ok {
			return errNoDecoder
		}
		var failures []artifact.Failure
		err := guard(func() (err error) {
			if one.Batch, failures, err = decoder.Decode(context.WithoutCancel(ctx), p.step.Schema, one.Format, one.Raw); err == nil {
				one.Origins, err = decoder.Locate(context.WithoutCancel(ctx), one.Format, one.Raw, []int{0})
			}
			return err
		})
		if err != nil {
			return err
		}
		if len(failures) > 0 && len(one.Origins) > 0 {
			one.Bad = []artifact.BadRecord{{Failure: failures[0], Origin: one.Origins[0]}}
		}
	}
	switch {
	case one.Count != 1 || one.Batch.Len()+len(one.Bad) != 1:
		return fault.Fatal.Errorf("the reader was asked for one record, and returned %d", one.Count)
	case len(one.Bad) > 0:
		one.Bad[0].Index = all.Count
		all.Bad = append(all.Bad, one.Bad[0])
	case len(one.Origins) > 0:
		all.Batch.AppendRow(one.Batch, 0)
		all.Origins = append(all.Origins, one.Origins[0])
	default:
		all.Batch.AppendRow(one.Batch, 0)
	}
	all.Count, all.Ignored, all.Position, all.Progress = all.Count+1, all.Ignored+one.Ignored, one.Position, one.Progress
	return nil
}
