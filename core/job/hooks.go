package job

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/core/artifact"
)

// WithHooks calls use with the hooks of source, which may be nil, and closes them.
func WithHooks(ctx context.Context, source HookSource, use func(artifact.Hooks) error) (err error) {
	var hooks artifact.Hooks
	if source != nil {
		if hooks, err = source(ctx); err != nil {
			return err
		}
	}
	err = use(hooks)
	return cmp.Or(err, hooks.Close())
}

// Surround calls work between the listeners' two moments. The second comes
// however the work has ended, and sees that in the context of.
func Surround(ctx context.Context, listeners artifact.Hooks, before, after artifact.Moment, of *artifact.Context, work func() error) error {
	err := listeners.At(ctx, before)
	if err == nil {
		err = work()
	}
	err = ending(ctx, err)
	if status := OutcomeOf(err).Status; status == Failed {
		of.End(string(status), err)
	} else {
		of.End(string(status), nil)
	}
	if afterErr := listeners.At(context.WithoutCancel(ctx), after); afterErr != nil && of.Err() == nil {
		return afterErr
	}
	return err
}
