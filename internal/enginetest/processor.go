package enginetest

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
)

type processor struct{ rig *Rig }

func (processor) Bind(_ context.Context, input record.Schema) (record.Schema, error) {
	return input, nil
}

func (p processor) Process(ctx context.Context, input record.Batch) (out artifact.Output, _ error) {
	values, numbers := valuesOf(input)
	if err := p.rig.pass(ctx, Process, numbers...); err != nil {
		return out, err
	}
	for i, v := range values {
		if err := v.refusal('b'); err != nil {
			return artifact.Output{}, err
		}
		if err := v.refusal('p'); err != nil {
			out.Failures = append(out.Failures, artifact.Fail(i, err))
		} else if v[0] != 'f' {
			out.Kept = append(out.Kept, int32(i))
		}
	}
	out.Batch = input.Select(out.Kept)
	return out, nil
}
