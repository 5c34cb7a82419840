package console

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// Handler returns a log handler that writes the time, the message and then the
// attributes as [slog.TextHandler] does.
func (c *Console) Handler(level slog.Level) slog.Handler {
	h := handler{console: c, shared: &buffer{}}
	h.Handler = slog.NewTextHandler(h.shared, &slog.HandlerOptions{Level: level, ReplaceAttr: func(groups []string, a slog.Attr) slog.Attr {
		if len(groups) == 0 && (a.Key == slog.TimeKey || a.Key == slog.LevelKey || a.Key == slog.MessageKey) {
			return slog.Attr{}
		}
		return a
	}})
	return h
}

type handler struct {
	slog.Handler // writes only the attributes, to shared
	console      *Console
	shared       *buffer
}

type buffer struct {
	sync.Mutex
	bytes.Buffer
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	h.shared.Lock()
	defer h.shared.Unlock()
	h.shared.Reset()
	if err := h.Handler.Handle(ctx, r); err != nil {
		return err
	}
	_, err := fmt.Fprintf(h.console, "%s %-5s %s  %s", r.Time.Format(time.TimeOnly), r.Level, Clean(r.Message), h.shared.Bytes())
	return err
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.Handler = h.Handler.WithAttrs(attrs)
	return h
}

func (h handler) WithGroup(name string) slog.Handler {
	h.Handler = h.Handler.WithGroup(name)
	return h
}
