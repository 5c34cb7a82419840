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

// join adds a cut to one in the form of a batch.
func (p *Provider) join(ctx context.Context, all *artifact.Cut, more artifact.Cut) (err error) {
	if more.Format != nil {
		if more, err = p.decode(ctx, more); err != nil {
			return err
		}
	}
	if err := more.Batch.Fits(p.step.Schema); err != nil {
		return fault.Fatal.Wrap(err)
	}
	for _, bad := range more.Bad {
		bad.Index += all.Count
		all.Bad = append(all.Bad, bad)
	}
	for row := range more.Batch.Len() {
		all.Batch.AppendRow(more.Batch, row)
	}
	if all.Origins = append(all.Origins, more.Origins...); len(all.Origins) != all.Batch.Len() {
		all.Origins = nil // it is all or none
	}
	all.Notes = append(all.Notes, more.Notes...)
	all.Count, all.Ignored, all.Position, all.Progress = all.Count+more.Count, all.Ignored+more.Ignored, more.Position, more.Progress
	return nil
}

// decode turns a raw cut into the form of a batch.
func (p *Provider) decode(ctx context.Context, cut artifact.Cut) (_ artifact.Cut, err error) {
	defer fault.Recover(&err)
	decoder, ok := p.reader.(artifact.Decoder)
	if !ok {
		return cut, errNoDecoder
	}
	var failures []artifact.Failure
	if cut.Batch, failures, err = decoder.Decode(ctx, p.step.Schema, cut.Format, cut.Raw); err != nil {
		return cut, err
	}
	indexes := make([]int, cut.Count)
	for i := range indexes {
		indexes[i] = i
	}
	origins, err := decoder.Locate(ctx, cut.Format, cut.Raw, indexes)
	for index, origin := range origins {
		if next := len(cut.Bad); next < len(failures) && failures[next].Index == index {
			cut.Bad = append(cut.Bad, artifact.BadRecord{Failure: failures[next], Origin: origin})
		} else {
			cut.Origins = append(cut.Origins, origin)
		}
	}
	return cut, err
}
