package chunk

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// gather reads one record at a time until the checkpoint algorithm ends the chunk.
func (p *Provider) gather(ctx context.Context) (artifact.Cut, error) {
	all := artifact.Cut{Batch: record.NewBatch(p.step.Schema, 0)}
	kept := context.WithoutCancel(ctx) // what has been read is committed even after a stop
	for bytes := 0; bytes < sizedChunkBytes; {
		one, err := p.read(ctx, artifact.Limit{Records: 1, Bytes: sizedChunkBytes})
		switch {
		case err == nil:
			if err := p.join(kept, &all, one); err != nil {
				return all, err
			}
			bytes += len(one.Raw) + one.Batch.Size()
		case !isEnd(err) && (ctx.Err() == nil || all.Count == 0):
			return all, err
		case all.Count == 0:
			return one, cmp.Or(p.hooks.At(kept, artifact.AskCheckpoint), err)
		default:
			p.ahead = &reading{one, err}
		}
		reply, err := p.hooks.Ask(kept, artifact.Event{Moment: artifact.AskCheckpoint})
		if err != nil || reply.Ready || p.ahead != nil || ctx.Err() != nil {
			return all, err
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
			if one.Batch, failures, err = decoder.Decode(ctx, p.step.Schema, one.Format, one.Raw); err == nil {
				one.Origins, err = decoder.Locate(ctx, one.Format, one.Raw, []int{0})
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
