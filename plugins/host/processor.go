package host

import (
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
	out, err := call(ctx, p.remote, protocol.ProcessorProcess, protocol.Records{Batch: input}, func(out protocol.Output) error {
		return checkOutput(out, p.output, input.Len())
	})
	if err != nil {
		return artifact.Output{}, p.blaming(string(protocol.ProcessorProcess), input.Len(), err)
	}
	return artifact.Output{Batch: shaped(out.Batch, p.output), Kept: out.Kept, Failures: out.Failures}, nil
}
