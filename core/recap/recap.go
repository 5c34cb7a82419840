package recap

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/core/decimal"
)

// A recap is stored with each checkpoint, so it has limits.
const (
	// MaxMessages is how many messages are listed. The rest are counted, and logged.
	MaxMessages = 100
	// MaxTotals is how many names a recap has. It keeps those that sort first.
	MaxTotals = 1000
	// MaxText is the bytes that are kept of a message or a name.
	MaxText = 500
)

// Recap is the sum of some notes. It is immutable.
type Recap struct {
	// Totals ascends by name.
	Totals []Total `msgpack:"totals,omitempty"`
	// Messages holds the first, and Unlisted counts the others.
	Messages []Message `msgpack:"messages,omitempty"`
	Unlisted int64     `msgpack:"unlisted,omitempty"`
	// Overflow means that there were more than MaxTotals names.
	Overflow bool `msgpack:"overflow,omitempty"`
}

// Total is a count or an exact sum.
type Total struct {
	Name  string          `msgpack:"name"`
	Value decimal.Decimal `msgpack:"value"`
}

// Message is something that an artifact has said.
type Message struct {
	Text    string `msgpack:"text"`
	Warning bool   `msgpack:"warning,omitempty"`
}

// IsZero reports whether nothing has been raised.
func (r Recap) IsZero() bool { return len(r.Totals) == 0 && len(r.Messages) == 0 }

// Of sums notes.
func Of(notes []Note) (r Recap) {
	for _, n := range notes {
		if n.Total != "" {
			r.add(Total{clip(n.Total), n.Amount})
		} else {
			r.list(Message{clip(n.Text), n.Warning})
		}
	}
	return r
}

// Plus returns the sum of r and what was raised later.
func (r Recap) Plus(later Recap) Recap {
	if later.IsZero() {
		return r
	}
	r.Totals, r.Messages = slices.Clone(r.Totals), slices.Clip(r.Messages)
	for _, total := range later.Totals {
		r.add(total)
	}
	for _, message := range later.Messages {
		r.list(message)
	}
	r.Unlisted, r.Overflow = r.Unlisted+later.Unlisted, r.Overflow || later.Overflow
	return r
}

// add keeps the names that sort first, so that each total that stays is whole,
// in whatever order recaps are added up.
func (r *Recap) add(total Total) {
	at, found := slices.BinarySearchFunc(r.Totals, total.Name, func(t Total, name string) int { return strings.Compare(t.Name, name) })
	if found {
		r.Totals[at].Value = r.Totals[at].Value.Add(total.Value)
		return
	}
	total.Name = strings.Clone(total.Name) // it may be a view of a whole chunk
	if r.Totals = slices.Insert(r.Totals, at, total); len(r.Totals) > MaxTotals {
		r.Totals, r.Overflow = r.Totals[:MaxTotals], true
	}
}

func (r *Recap) list(message Message) {
	if len(r.Messages) == MaxMessages {
		r.Unlisted++
		return
	}
	message.Text = strings.Clone(message.Text)
	r.Messages = append(r.Messages, message)
}

func clip(text string) string {
	if len(text) <= MaxText {
		return text
	}
	return strings.ToValidUTF8(text[:MaxText], "") + "…"
}
