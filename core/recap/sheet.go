package recap

import (
	"context"
	"slices"
	"sync"

	"github.com/millrace/millrace/core/decimal"
)

// Note is one addition to a total or, without a Total, one message.
type Note struct {
	// Record numbers, from 1, the record of a processor's batch that the note is
	// about. With 0 it is about the whole call.
	Record  int             `msgpack:"record,omitempty"`
	Total   string          `msgpack:"total,omitempty"`
	Amount  decimal.Decimal `msgpack:"amount"`
	Text    string          `msgpack:"text,omitempty"`
	Warning bool            `msgpack:"warning,omitempty"`
}

// Sheet collects the notes of some work, whose caller decides whether they count.
// The runtime makes sheets, and so may a test. The zero value is empty, and safe
// for concurrent use.
type Sheet struct {
	mu    sync.Mutex
	notes []Note
}

type key struct{}

// place is where notes go, and which record they are about, if any.
type place struct {
	sheet  *Sheet
	record *int
}

// Attach returns a context whose notes go to s.
func (s *Sheet) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, key{}, place{sheet: s})
}

// SheetOf returns the context's sheet, or nil, which drops what it is given.
func SheetOf(ctx context.Context) *Sheet {
	at, _ := ctx.Value(key{}).(place)
	return at.sheet
}

// Add adds notes.
func (s *Sheet) Add(notes ...Note) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notes = append(s.notes, notes...)
}

// Notes returns a copy of the notes so far.
func (s *Sheet) Notes() []Note {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.notes)
}

// Move makes notes about a batch of so many records into notes about the batch
// that those were taken from. A note that is about none of them is about the call.
func Move(notes []Note, records int, source func(index int) int) []Note {
	for i := range notes {
		n := &notes[i]
		if n.Record < 1 || n.Record > records {
			n.Record = 0
		} else {
			n.Record = source(n.Record-1) + 1
		}
	}
	return notes
}
