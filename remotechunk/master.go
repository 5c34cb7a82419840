// Package remotechunk prepares a step's chunks on slaves.
//
// The master offers a chunk, and a slave answers with its StepContribution and,
// for a file, its encoded bytes. A chunk that needs more, because it is staged
// in a transaction or must be written in its turn, stays with that slave until
// the master sends the order for it.
package remotechunk

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/step"
	"github.com/millrace/millrace/internal/transport"
)

const serviceName = "remote chunking"

// offer starts a task. The cut's raw bytes are the message's data.
type offer struct {
	Partition chunk.Partition `msgpack:"partition"`
	Chunk     chunk.Chunk     `msgpack:"chunk"`
}

// order is what the master says in a chunk's turn: one of these.
type order struct {
	Settle *chunk.Turn      `msgpack:"settle,omitempty"`
	Commit *artifact.Commit `msgpack:"commit,omitempty"`
}

// ErrStateful is the error of a writer whose chunks cannot be spread over slaves.
var ErrStateful = fault.Fatal.Errorf("this writer keeps state from chunk to chunk, so slaves cannot share its work; " +
	"use throttle-limit without remote, or partition the step")

// Scaling returns the scaling of a step with up to throttleLimit chunks in
// flight. With 0, that number follows the slaves that are there.
func Scaling(dial transport.Dialer, throttleLimit int) step.Scaling {
	return step.Single{Name: serviceName, Executor: func(ctx context.Context, step *chunk.Step) (chunk.Executor, func(), error) {
		master, err := transport.Open(ctx, dial, serviceName, step)
		if err != nil {
			return nil, nil, err
		}
		return &executor{master: master, limit: throttleLimit}, master.Close, nil
	}}
}

type executor struct {
	master *transport.Master
	limit  int
	isFile atomic.Bool
}

// Window always leaves some offers in the queue, which is how new slaves get
// work and become known.
func (e *executor) Window() int {
	switch slots := e.master.Slots(); {
	case e.limit > 0:
		return e.limit
	case e.isFile.Load():
		return slots + max(slots/2, 4)
	default:
		return slots + 2 // each may hold a connection
	}
}

func (e *executor) Prepare(ctx context.Context, local *chunk.Processor, c chunk.Chunk) (chunk.Prepared, error) {
	if local.Traits().Stateful {
		return nil, ErrStateful
	}
	e.isFile.Store(local.Traits().Path != "" && !local.NeedsCommit())
	raw := c.Cut.Raw
	c.Cut.Raw = nil
	calls, err := e.master.Offer(ctx, transport.Offer{Message: transport.Message{Body: &offer{local.Partition(), c}, Data: raw}, Alone: c.Suspect})
	if err != nil {
		return nil, err
	}
	p := &prepared{call: calls[0]}
	if err := p.receive(ctx); err != nil {
		p.Release()
		return nil, err
	}
	return p, nil
}

// prepared is a chunk that a slave has answered for.
type prepared struct {
	call         *transport.Call
	contribution chunk.StepContribution
}

func (p *prepared) receive(ctx context.Context) error {
	p.contribution = chunk.StepContribution{}
	output, err := p.call.Receive(ctx, &p.contribution)
	p.contribution.Output = output
	return err
}

func (p *prepared) Contribution() chunk.StepContribution { return p.contribution }

// send leaves it to Receive to tell how a task ended: the slave may have obeyed
// and said its last word while a call that only seemed to fail was repeated.
func (p *prepared) send(ctx context.Context, o order) error {
	if err := p.call.Send(ctx, transport.Message{Body: o}); p.call.Err() == nil {
		return err
	}
	return nil
}

func (p *prepared) Settle(ctx context.Context, turn chunk.Turn) error {
	if err := p.send(ctx, order{Settle: &turn}); err != nil {
		return err
	}
	return p.receive(ctx)
}

func (p *prepared) Commit(ctx context.Context, commit artifact.Commit) error {
	if err := p.call.Err(); err != nil {
		return err
	}
	err := p.send(ctx, order{Commit: &commit})
	if err == nil {
		_, err = p.call.Receive(ctx, &struct{}{})
	}
	if lost, ok := errors.AsType[*chunk.LostError](err); ok {
		return fault.Interrupted.Errorf("its outcome is unknown: %s", lost.Reason)
	}
	return err
}

func (p *prepared) Release() { p.call.Close() }
