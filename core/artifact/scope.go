package artifact

import (
	"context"
	"log/slog"

	"github.com/millrace/millrace/core/internal/logging"
	"github.com/millrace/millrace/executioncontext"
)

// Scope tells an artifact where it is running.
type Scope struct {
	Job  string `msgpack:"job"`
	Step string `msgpack:"step"`
	// Run is random, and new each time that a job is built to run. With the ids of
	// the executions, it names what a step's lanes may share within a process.
	Run string `msgpack:"run,omitempty"`
	// Dir is the master's working folder, where relative paths start.
	Dir string `msgpack:"dir"`
	// Parameters holds the job parameters that the step refers to.
	Parameters map[string]string `msgpack:"parameters"`
	// Partition is empty in a plain step.
	Partition executioncontext.Context `msgpack:"partition"`
}

type scopeKey struct{}

// WithScope returns a context from which [ScopeOf] returns scope.
func WithScope(ctx context.Context, scope Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

// ScopeOf returns the scope in the context that an artifact is made with.
func ScopeOf(ctx context.Context) Scope {
	scope, _ := ctx.Value(scopeKey{}).(Scope)
	return scope
}

// WithLogger returns a context from which [Logger] returns log.
func WithLogger(ctx context.Context, log *slog.Logger) context.Context {
	return logging.With(ctx, log)
}

// Logger returns the logger of the running step, or the default one.
func Logger(ctx context.Context) *slog.Logger { return logging.From(ctx) }
