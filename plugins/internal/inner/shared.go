package inner

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"weak"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
)

// Shared lets the lanes that one execution of a step has in this process compute
// something once. It keeps no value alive. The zero value is ready for use.
type Shared[V any] struct {
	mu    sync.Mutex
	byKey map[string]weak.Pointer[Once[V]]
}

// Once is a value that is computed when it is first needed.
type Once[V any] struct {
	turn  chan struct{}
	value V
	done  bool
}

// For returns the Once of the step in whose scope an artifact is made. what tells
// apart that step's values.
func (s *Shared[V]) For(ctx context.Context, what string) *Once[V] {
	fresh := &Once[V]{turn: make(chan struct{}, 1)}
	scope := artifact.ScopeOf(ctx)
	if scope.Run == "" {
		return fresh
	}
	key := fmt.Sprintln(scope.Run, artifact.JobOf(ctx).State().ID, artifact.StepOf(ctx).State().ID, scope.Step, what)
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := s.byKey[key].Value(); held != nil {
		return held
	}
	if s.byKey == nil {
		s.byKey = map[string]weak.Pointer[Once[V]]{}
	}
	maps.DeleteFunc(s.byKey, func(_ string, p weak.Pointer[Once[V]]) bool { return p.Value() == nil })
	s.byKey[key] = weak.Make(fresh)
	return fresh
}

// Get returns the value. Callers take turns at compute until one succeeds.
func (o *Once[V]) Get(ctx context.Context, compute func() (V, error)) (value V, err error) {
	select {
	case o.turn <- struct{}{}:
		defer func() { <-o.turn }()
	case <-ctx.Done():
		return value, fault.Interrupted.Wrap(ctx.Err())
	}
	if !o.done {
		o.value, err = compute()
		o.done = err == nil
	}
	return o.value, err
}
