package enginetest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/executioncontext"
)

func (a artifacts) Hooks(context.Context, executioncontext.Context) (hooks artifact.Hooks, _ error) {
	for _, definition := range a.Rig.Hooks {
		made, err := hook.New(definition)
		if err != nil {
			return hooks, err
		}
		hooks.Add(made)
	}
	return hooks, nil
}

// Batchlet gives the step a batchlet, which only passes [Run].
func (r *Rig) Batchlet() {
	r.Step.Template.Batchlet = true
	r.Hooks = append(r.Hooks, hook.Batchlet{Run: func(ctx context.Context) (string, error) { return "", r.pass(ctx, Run) }})
}

// Listener is what a step's listeners have heard, in all lanes and executions.
type Listener struct {
	mu    sync.Mutex
	skips []string
	open  int
}

// Listen adds a listener to chunks and items, each of whose calls passes [Listen].
func (r *Rig) Listen() *Listener {
	l := &Listener{}
	hear := func(ctx context.Context, chunks int, skip ...string) error {
		l.mu.Lock()
		l.open, l.skips = l.open+chunks, append(l.skips, skip...)
		l.mu.Unlock()
		return r.pass(ctx, Listen)
	}
	r.Hooks = append(r.Hooks, hook.Items[string, string]{
		Lifecycle: hook.Lifecycle{
			BeforeChunk:  func(ctx context.Context) error { return hear(ctx, 1) },
			AfterChunk:   func(ctx context.Context) error { return hear(ctx, -1) },
			OnChunkError: func(ctx context.Context, _ error) error { return hear(ctx, -1) },
		},
		BeforeWrite:  func(ctx context.Context, _ []string) error { return hear(ctx, 0) },
		AfterWrite:   func(ctx context.Context, _ []string) error { return hear(ctx, 0) },
		OnWriteError: func(ctx context.Context, _ []string, _ error) error { return hear(ctx, 0) },
		OnSkipRead: func(ctx context.Context, origin artifact.Origin, err error) error {
			return hear(ctx, 0, fmt.Sprintf("read %s: %v", origin.Raw, err))
		},
		OnSkipProcess: func(ctx context.Context, item *string, err error) error {
			return hear(ctx, 0, fmt.Sprintf("process %s: %v", *item, err))
		},
		OnSkipWrite: func(ctx context.Context, item *string, err error) error {
			return hear(ctx, 0, fmt.Sprintf("write %s: %v", *item, err))
		},
	})
	return l
}

// Skips returns the phase, record and error of each skip, sorted.
func (l *Listener) Skips() []string {
	defer locked(&l.mu)()
	return slices.Sorted(slices.Values(l.skips))
}

// Open returns how many more chunks have begun than ended.
func (l *Listener) Open() int {
	defer locked(&l.mu)()
	return l.open
}
