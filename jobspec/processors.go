package jobspec

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
)

// processors is a list in a job: each is given what the one before has kept.
type processors []artifact.Processor

func (list processors) Bind(ctx context.Context, schema record.Schema) (_ record.Schema, err error) {
	for i, p := range list {
		if schema, err = p.Bind(ctx, schema); err == nil {
			continue
		}
		_, located := errors.AsType[*property.Error](err)
		if _, unknown := errors.AsType[*record.UnknownColumnError](err); located || unknown {
			err = property.At(err, strconv.Itoa(i))
		}
		return nil, err
	}
	return schema, nil
}

func (list processors) Process(ctx context.Context, input record.Batch) (artifact.Output, error) {
	all := artifact.Output{Batch: input}
	source := func(row int) int {
		if all.Kept == nil {
			return row
		}
		return int(all.Kept[row])
	}
	for _, p := range list {
		records := all.Batch.Len()
		if records == 0 {
			break
		}
		var sheet recap.Sheet
		out, err := p.Process(sheet.Attach(ctx), all.Batch)
		if err == nil {
			err = out.Check(records)
		}
		if err != nil {
			return artifact.Output{}, err
		}
		recap.Raise(ctx, recap.Move(sheet.Notes(), records, source)...)
		for _, f := range out.Failures {
			all.Failures = append(all.Failures, artifact.Failure{Index: source(f.Index), Error: f.Error})
		}
		if all.Batch = out.Batch; out.Batch.Len() < records {
			kept := make([]int32, len(out.Kept))
			for i, row := range out.Kept {
				kept[i] = int32(source(int(row)))
			}
			all.Kept = kept
		}
	}
	slices.SortFunc(all.Failures, func(a, b artifact.Failure) int { return a.Index - b.Index })
	return all, nil
}

func (list processors) Close() (err error) {
	for _, p := range list {
		err = errors.Join(err, artifact.Close(p))
	}
	return err
}
