package transport

import (
	"context"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/internal/wire"
)

// Message is one thing said in a conversation.
type Message struct {
	// Body is encoded as msgpack.
	Body any
	// Data is passed on as it is, and must not change until it has been sent.
	// A master can send it only with an offer.
	Data []byte
}

func (m Message) frame(kind Kind) (Frame, error) {
	body, err := wire.Marshal(m.Body)
	if size := len(body) + len(m.Data); err == nil && size > MaxMessageBytes {
		err = fault.Fatal.Errorf("a message of %d MiB is over the limit of %d; set a smaller chunk", size>>20, MaxMessageBytes>>20)
	}
	return Frame{Header: Header{Version: Version, Kind: kind}, Body: body, Data: m.Data}, err
}

// Conversation is one end of a task. Send is safe for concurrent use, also
// beside Receive.
type Conversation struct {
	sending *semaphore.Weighted
	say     func(context.Context, Frame) error

	mu     sync.Mutex
	frames []Frame
	news   chan struct{} // holds a token after frames has grown

	// alive ends, with the cause that Receive then returns, once no more can come.
	alive context.Context
	end   context.CancelCauseFunc
}

func newConversation(parent context.Context, say func(context.Context, Frame) error) *Conversation {
	c := &Conversation{sending: semaphore.NewWeighted(1), say: say, news: make(chan struct{}, 1)}
	c.alive, c.end = context.WithCancelCause(parent)
	return c
}

// Send sends a message. No error does not mean that it arrived.
func (c *Conversation) Send(ctx context.Context, message Message) error {
	frame, err := message.frame(KindSay)
	if err != nil {
		return err
	}
	return c.send(ctx, frame)
}

func (c *Conversation) send(ctx context.Context, frame Frame) error {
	ctx, cancel := within(ctx, c.alive)
	defer cancel()
	if c.sending.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer c.sending.Release(1)
	if err := c.Err(); err != nil {
		return err
	}
	return c.say(ctx, frame)
}

// Receive decodes the next message's body into body, and returns its data. After
// a slave's last message it returns io.EOF, or the error of its [Worker].
func (c *Conversation) Receive(ctx context.Context, body any) ([]byte, error) {
	for {
		ended := c.Err() // read first: frames precede the end
		if frame, ok := c.pop(); ok {
			return frame.Data, fault.Fatal.Wrap(wire.Unmarshal(frame.Body, body))
		}
		if ended != nil {
			return nil, ended
		}
		select {
		case <-c.news:
		case <-c.alive.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Err returns why no more messages will arrive, or nil if some may.
func (c *Conversation) Err() error { return context.Cause(c.alive) }

func (c *Conversation) pop() (frame Frame, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.frames) == 0 {
		return frame, false
	}
	frame, c.frames[0] = c.frames[0], Frame{}
	c.frames = c.frames[1:]
	return frame, true
}

// deliver takes the next frame from the other end. It never waits.
func (c *Conversation) deliver(frame Frame) {
	if frame.Failure != nil {
		c.end(frame.Failure.Err())
		return
	}
	c.mu.Lock()
	c.frames = append(c.frames, frame)
	c.mu.Unlock()
	select {
	case c.news <- struct{}{}:
	default:
	}
	if frame.Last {
		c.end(io.EOF)
	}
}

// within returns a context that also ends, with the same cause, when other does.
func within(ctx, other context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	forget := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func() {
		forget()
		cancel(nil)
	}
}
