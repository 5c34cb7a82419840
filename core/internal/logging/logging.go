// Package logging keeps a logger in a context.
package logging

import (
	"context"
	"log/slog"
)

type key struct{}

// With returns a context from which [From] returns log.
func With(ctx context.Context, log *slog.Logger) context.Context {
	return context.WithValue(ctx, key{}, log)
}

// From returns the context's logger, or the default one.
func From(ctx context.Context) *slog.Logger {
	if log, ok := ctx.Value(key{}).(*slog.Logger); ok {
		return log
	}
	return slog.Default()
}
