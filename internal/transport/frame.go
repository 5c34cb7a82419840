// Package transport carries tasks from masters to slaves, for remote chunking
// and remote partitioning alike.
//
// A task is a [Conversation] between a master and the first slave to accept its
// offer. The [Bus] may lose, delay, repeat and reorder frames. Each end numbers
// what it says, so a conversation either delivers every message once and in
// order, or ends with a [*chunk.LostError]. Nothing is sent twice: the engine
// knows what is uncommitted, and starts another conversation.
package transport

import (
	"context"
	"errors"
	"time"

	"github.com/millrace/millrace/core/fault"
)

// Version is that of the frames and of all that they carry.
const Version = 1

const (
	// tickInterval paces a master's clock and a slave's heartbeats.
	tickInterval = time.Second
	// leaseTicks is how long a slave may be silent before its tasks are lost.
	leaseTicks = 8
)

// MaxMessageBytes bounds one message, well below what Redis takes.
const MaxMessageBytes = 384 << 20

// Kind says what a frame is.
type Kind string

// The kinds of frame.
const (
	// KindOffer goes to any slave, and starts a conversation.
	KindOffer Kind = "offer"
	// KindAccept answers an offer.
	KindAccept Kind = "accept"
	// KindRefusal answers an offer of another version.
	KindRefusal Kind = "refusal"
	// KindSay is a message, in either direction.
	KindSay Kind = "say"
	// KindCancel tells a slave to drop a task.
	KindCancel Kind = "cancel"
	// KindHeartbeat lists the tasks that a slave holds.
	KindHeartbeat Kind = "heartbeat"
	// KindTick is sent by a master to itself.
	KindTick Kind = "tick"
)

// Header is the part of a frame that every version understands.
type Header struct {
	Version int  `msgpack:"version"`
	Kind    Kind `msgpack:"kind"`
	// Session names the reply stream. It is the step's key, so a master that
	// takes a step over hears from its predecessor's slaves, and calls them off.
	Session string `msgpack:"session,omitempty"`
	// Master is random, and tells apart those who have had the session.
	Master string `msgpack:"master"`
	Slave  string `msgpack:"slave,omitempty"`
	Task   int64  `msgpack:"task,omitempty"`
}

// Frame is what a [Bus] carries. Of one in another version, only the header is set.
type Frame struct {
	Header `msgpack:",inline"`

	// An offer names the service, and holds the encoded chunk.Step.
	Service string `msgpack:"service,omitempty"`
	Step    []byte `msgpack:"step,omitempty"`
	// Alone asks the slave to run nothing else meanwhile.
	Alone bool `msgpack:"alone,omitempty"`
	// Trace is the telemetry.Parent of the work.
	Trace string `msgpack:"trace,omitempty"`

	// Seq numbers what one end says from 1. A slave's last word has Last set.
	Seq     int             `msgpack:"seq,omitempty"`
	Last    bool            `msgpack:"last,omitempty"`
	Failure *fault.Portable `msgpack:"failure,omitempty"`
	Body    []byte          `msgpack:"body,omitempty"`
	// Data is bulk that travels beside the frame, and so is not copied into it.
	Data []byte `msgpack:"-"`

	// Slots is the slave's concurrency.
	Slots int    `msgpack:"slots,omitempty"`
	Held  []Held `msgpack:"held,omitempty"`

	// A tick has a rising Seq. Reset means that the reply stream had vanished.
	// Gone and Taken list the offers that had left the queue before it was sent.
	Reset bool    `msgpack:"reset,omitempty"`
	Gone  []int64 `msgpack:"gone,omitempty"`
	Taken []int64 `msgpack:"taken,omitempty"`
}

// Held is a task in a heartbeat, with the last Seq in each direction.
type Held struct {
	Task     int64 `msgpack:"task"`
	Sent     int   `msgpack:"sent"`
	Received int   `msgpack:"received"`
}

// Entry is a frame in a stream. A malformed one has the zero Frame.
type Entry struct {
	ID string
	Frame
}

// Standing is what has become of an offer.
type Standing int

// The standings of an offer.
const (
	// Queued is an offer that some slave will yet be given.
	Queued Standing = iota
	// Taken is one that was handed out, to a slave that may never have got it.
	Taken
	// Gone is one that was answered or lost.
	Gone
)

// ErrNoSession means that a reply stream does not exist: its master has ended
// or died, or Redis has lost its data.
var ErrNoSession = errors.New("the master is gone")

// Bus is a queue of offers, a reply stream for each session and an inbox for
// each slave. Calls that wait return nothing after about a second. A call that
// fails may have taken effect.
type Bus interface {
	MasterBus
	SlaveBus
}

// MasterBus is a master's half of a [Bus].
type MasterBus interface {
	// Enqueue adds all offers or none, and returns their entry IDs.
	Enqueue(ctx context.Context, offers []Frame) ([]string, error)
	// Probe returns the standing of each entry.
	Probe(ctx context.Context, entries []string) ([]Standing, error)
	// Withdraw deletes offers, and the inboxes of slaves that have died.
	Withdraw(ctx context.Context, entries, slaves []string) error
	// Tick adds a frame to its session's stream, and keeps that stream and the
	// queue from expiring. Unless the frame has Reset, it may return ErrNoSession.
	Tick(ctx context.Context, tick Frame) error
	// Replies deletes the entries that were consumed, and waits for the oldest others.
	Replies(ctx context.Context, session string, consumed []string) ([]Entry, error)
	// Tell adds a frame to its slave's inbox.
	Tell(ctx context.Context, frame Frame) error
	// End deletes a session's stream.
	End(ctx context.Context, session string) error
}

// SlaveBus is a slave's half of a [Bus].
type SlaveBus interface {
	// Take waits for an offer. The entry has no ID if there was none.
	Take(ctx context.Context, slave string) (Entry, error)
	// Answer is Reply, unless the frame is zero, and then deletes the offer's entry.
	Answer(ctx context.Context, entry string, frame Frame) error
	// Reply adds a frame to its session's stream, or returns ErrNoSession.
	Reply(ctx context.Context, frame Frame) error
	// Listen waits for a frame in the slave's inbox. It is zero if there was none.
	Listen(ctx context.Context, slave string) (Frame, error)
	// Leave deletes what is kept for the slave.
	Leave(ctx context.Context, slave string) error
}

// redial paces the calls to a bus that fails.
var redial = fault.Retry{Backoff: 20 * time.Millisecond, MaxBackoff: 500 * time.Millisecond}

// insist repeats a call on the bus until it succeeds or ctx ends.
func insist(ctx context.Context, failed func(error), call func() error) error {
	for repeats := 0; ; repeats++ {
		err := call()
		if err == nil || errors.Is(err, ErrNoSession) {
			return err
		}
		if ctx.Err() == nil {
			failed(err)
		}
		if redial.Pause(ctx, repeats) != nil {
			return context.Cause(ctx)
		}
	}
}
