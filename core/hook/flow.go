package hook

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
)

// Batchlet is a step's work, in place of chunks. After a crash or a stop it runs
// again from its start.
type Batchlet struct {
	// Run is required. It returns the step's exit status, or "" for the default.
	// A stop cancels ctx, and the step waits until Run has returned.
	Run func(ctx context.Context) (exitStatus string, err error)
	// Stop is for work that cannot watch ctx. It is called on another goroutine
	// at the stop, which may come just before Run or just after it.
	Stop  func(ctx context.Context) error
	Close func() error
}

func (b Batchlet) define(h *dispatcher) {
	h.require(b.Run != nil, "Batchlet.Run")
	stopped, stop := context.WithCancel(context.Background())
	h.close = b.Close
	h.handlers[artifact.Run] = func(ctx context.Context, _ artifact.Event) (artifact.Reply, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(stopped, cancel)()
		if stopped.Err() != nil {
			cancel() // AfterFunc would let Run begin first
		}
		status, err := b.Run(ctx)
		return artifact.Reply{Text: status}, err
	}
	h.at(artifact.Stop, func(ctx context.Context) error {
		if stop(); b.Stop == nil {
			return nil
		}
		return b.Stop(ctx)
	})
}

// Decider chooses a job's way at a decision. It runs again on every restart.
type Decider struct {
	// Decide is required. It is given the step before the decision, or one for
	// each flow of a split, and returns the text that the transitions match.
	Decide func(ctx context.Context, steps []artifact.State) (string, error)
	Close  func() error
}

func (d Decider) define(h *dispatcher) {
	h.require(d.Decide != nil, "Decider.Decide")
	h.close = d.Close
	h.handlers[artifact.Decide] = func(ctx context.Context, event artifact.Event) (artifact.Reply, error) {
		result, err := d.Decide(ctx, event.Steps)
		return artifact.Reply{Text: result}, err
	}
}
