package artifact

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/fault"
)

// Hooks is the hooks of a job, a step or a partition, by moment. The zero value
// has none. It is safe for concurrent use once all have been added.
type Hooks struct {
	all      []Hook
	byMoment map[Moment][]Hook
}

// Add adds a hook, which is closed with the others.
func (h *Hooks) Add(hook Hook) {
	if h.byMoment == nil {
		h.byMoment = map[Moment][]Hook{}
	}
	h.all = append(h.all, hook)
	for _, moment := range hook.Moments() {
		h.byMoment[moment] = append(h.byMoment[moment], hook)
	}
}

// Has reports whether any hook waits for the moment.
func (h Hooks) Has(moment Moment) bool { return len(h.byMoment[moment]) > 0 }

// HookFailed is the class of a hook's error, which no list can skip or retry.
var HookFailed = fault.Fatal.Sub("hook")

// Ask calls the hooks of the event's moment in order, until one fails, and
// returns the last reply.
func (h Hooks) Ask(ctx context.Context, event Event) (reply Reply, err error) {
	for _, hook := range h.byMoment[event.Moment] {
		err := func() (err error) {
			defer fault.Recover(&err)
			reply, err = hook.Handle(ctx, event)
			return err
		}()
		switch {
		case err == nil:
		case event.Moment == Run: // a batchlet's error is the step's own
			return reply, err
		case fault.Interrupted.Has(err):
			return reply, fmt.Errorf("%s: %w", event.Moment, err)
		case event.Err != nil: // the step's reason must not lose that
			return reply, HookFailed.Errorf("%s: %w (it was told of this error: %s)", event.Moment, err, event.Err.Error())
		default:
			return reply, HookFailed.Errorf("%s: %w", event.Moment, err)
		}
	}
	return reply, nil
}

// Tell is [Hooks.Ask] where there is no reply.
func (h Hooks) Tell(ctx context.Context, event Event) error {
	_, err := h.Ask(ctx, event)
	return err
}

// At is [Hooks.Tell] for an event that is only a moment.
func (h Hooks) At(ctx context.Context, moment Moment) error {
	return h.Tell(ctx, Event{Moment: moment})
}

// Close closes the hooks.
func (h Hooks) Close() (err error) {
	defer fault.Recover(&err)
	for _, hook := range h.all {
		err = errors.Join(err, Close(hook))
	}
	return err
}
