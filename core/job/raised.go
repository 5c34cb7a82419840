package job

import (
	"context"
	"slices"
	"sync"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/recap"
)

// raiser keeps [Execution.Raised]. A restart calls listeners and deciders again,
// so what they raise then replaces what they raised before.
type raiser struct {
	repository Executions
	execution  int64

	mu     sync.Mutex
	raised []Raised
	sheets map[string]*recap.Sheet // by Raised.Decision
}

// attach returns the context for a decider, or for the job's listeners.
func (r *raiser) attach(ctx context.Context, decision string) context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sheets[decision] == nil {
		r.sheets[decision] = &recap.Sheet{}
	}
	return r.sheets[decision].Attach(ctx)
}

// store stores what has been raised in the contexts that attach has returned for decision.
func (r *raiser) store(ctx context.Context, decision string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := Raised{decision, recap.Of(r.sheets[decision].Notes())}
	switch at := slices.IndexFunc(r.raised, func(before Raised) bool { return before.Decision == decision }); {
	case at >= 0:
		r.raised[at] = now
	case now.Recap.IsZero():
		return nil
	default:
		r.raised = append(r.raised, now)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	if err := chunk.Persist(ctx, func() error { return r.repository.Raise(ctx, r.execution, r.raised) }); err != nil {
		return repositoryError(err)
	}
	return nil
}
