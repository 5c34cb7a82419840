// Package recap lets any artifact raise business messages and named totals, which
// the summary and the console show.
//
// What is raised during a chunk counts if and when that chunk commits, so retries
// and restarts count nothing twice. What a processor raises about a record falls
// with that record if it is rejected, and counts when a rerun gets it through.
// What is raised outside chunks, as by a batchlet, is replaced when that work runs again.
package recap

import (
	"context"
	"log/slog"
	"slices"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/internal/logging"
)

// Count adds n to the named total.
func Count(ctx context.Context, total string, n int64) { Add(ctx, total, decimal.New(n, 0)) }

// Add adds an amount to the named total.
func Add(ctx context.Context, total string, amount decimal.Decimal) {
	raise(ctx, Note{Total: total, Amount: amount})
}

// Info raises a message, and logs it.
func Info(ctx context.Context, text string) { say(ctx, slog.LevelInfo, Note{Text: text}) }

// Warn raises a message that needs someone's attention, and logs it.
func Warn(ctx context.Context, text string) {
	say(ctx, slog.LevelWarn, Note{Text: text, Warning: true})
}

func say(ctx context.Context, level slog.Level, note Note) {
	logging.From(ctx).Log(ctx, level, note.Text)
	raise(ctx, note)
}

func raise(ctx context.Context, note Note) {
	if at, ok := ctx.Value(key{}).(place); ok {
		if at.record != nil {
			note.Record = *at.record + 1
		}
		Raise(ctx, note)
	}
}

// For returns a context whose totals and messages are about the record at index
// in the batch that a processor was given. An item.Processor needs none.
func For(ctx context.Context, index int) context.Context {
	ctx, cursor := WithCursor(ctx)
	*cursor = index
	return ctx
}

// WithCursor is [For] for a loop, which sets the cursor to each index in turn.
func WithCursor(ctx context.Context) (_ context.Context, cursor *int) {
	at, _ := ctx.Value(key{}).(place)
	at.record = new(int)
	return context.WithValue(ctx, key{}, at), at.record
}

// Raise adds notes that have their Record set.
func Raise(ctx context.Context, notes ...Note) {
	if len(notes) == 0 {
		return
	}
	if mask, ok := ctx.Value(maskKey{}).(func(string) string); ok {
		notes = slices.Clone(notes)
		for i := range notes {
			notes[i].Total, notes[i].Text = mask(notes[i].Total), mask(notes[i].Text)
		}
	}
	SheetOf(ctx).Add(notes...)
}

type maskKey struct{}

// WithMask returns a context whose names and messages pass through mask before
// anything stores them.
func WithMask(ctx context.Context, mask func(string) string) context.Context {
	return context.WithValue(ctx, maskKey{}, mask)
}
