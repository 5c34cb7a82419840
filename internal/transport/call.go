package transport

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// Call is a master's end of a task.
type Call struct {
	*Conversation
	master   *Master
	task     int64
	accepted chan struct{}
	slave    string
}

// newCall is called with the master's lock held.
func (m *Master) newCall() *Call {
	c := &Call{master: m, task: m.dispatcher.offer(), accepted: make(chan struct{})}
	c.Conversation = newConversation(m.life, c.tell)
	m.calls[c.task] = c
	return c
}

func (c *Call) deliver(frame Frame) {
	if frame.Kind != KindAccept {
		c.Conversation.deliver(frame)
		return
	}
	c.slave = frame.Slave
	close(c.accepted)
}

// Accepted waits until a slave has the task, and returns its name. Nothing can
// be sent before.
func (c *Call) Accepted(ctx context.Context) (slave string, err error) {
	select {
	case <-c.accepted:
	case <-c.alive.Done():
	case <-ctx.Done():
	}
	select {
	case <-c.accepted:
		return c.slave, nil
	default:
		return "", cmp.Or(ctx.Err(), c.Err())
	}
}

func (c *Call) tell(ctx context.Context, frame Frame) error {
	if len(frame.Data) > 0 {
		return errors.New("a master can send data only with an offer")
	}
	m := c.master
	m.mu.Lock()
	held := m.dispatcher.say(c.task, &frame)
	m.mu.Unlock()
	if !held {
		return cmp.Or(c.Err(), errors.New("no slave has accepted the task"))
	}
	return insist(ctx, m.notices.waitingForRedis, func() error { return m.bus.Tell(ctx, frame) })
}

// Close calls the task off unless it has ended, and gives its slave a moment
// to confirm that.
func (c *Call) Close() {
	c.master.decide(func(d *dispatcher) decisions { return d.close(c.task, false) })
	select {
	case <-c.alive.Done():
	case <-time.After(tidyTime):
		c.master.decide(func(d *dispatcher) decisions { return d.close(c.task, true) })
	}
}
