package host

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/protocol"
)

type processor struct {
	instance
	output record.Schema
}

func (p *processor) Bind(ctx context.Context, input record.Schema) (_ record.Schema, err error) {
	p.output, err = call(ctx, p.remote, protocol.ProcessorBind, input, checkSchema)
	return p.output, err
}

func (p *processor) Process(ctx context.Context, input record.Batch) (artifact.Output, error) {
	var batch record.Batch
	out, err := call(ctx, p.remote, protocol.ProcessorProcess, protocol.Records{Batch: input}, func(out protocol.Output) (err error) {
		if err = checkOutcomes(out, input.Len()); err == nil {
			batch, err = out.Columns(input)
		}
		return cmp.Or(err, batch.Fits(p.output))
	})
	if err != nil {
		return artifact.Output{}, p.blaming(string(protocol.ProcessorProcess), input.Len(), err)
	}
	return artifact.Output{Batch: shaped(batch, p.output), Kept: out.Kept, Failures: out.Failures}, nil
}
