package export

import (
	"context"
	"slices"

	"github.com/millrace/millrace/internal/telemetry"
)

// All tells several observers.
type All []telemetry.Observer

// Begin implements [telemetry.Observer].
func (all All) Begin(ctx context.Context, work telemetry.Work) (context.Context, func(error)) {
	ends := make([]func(error), len(all))
	for i, observer := range all {
		ctx, ends[i] = observer.Begin(ctx, work)
	}
	return ctx, func(err error) {
		for _, end := range slices.Backward(ends) {
			end(err)
		}
	}
}
