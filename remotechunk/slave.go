package remotechunk

import (
	"context"
	"errors"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/internal/transport"
)

// Service returns the slave's end.
func Service() transport.Service {
	return transport.Service{Name: serviceName, Open: func(step *chunk.Step) transport.Worker { return &worker{step: step} }}
}

// worker keeps one set of artifacts for each epoch of the lane, as the master does.
type worker struct {
	step *chunk.Step

	mu      sync.Mutex
	current *shared
}

// shared is a processor that is closed by the last of its users.
type shared struct {
	*chunk.Processor
	epoch int64
	users int // the worker is one, while this is current
}

func (w *worker) acquire(ctx context.Context, o offer) (*shared, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if epoch := o.Chunk.Owner.Epoch; w.current == nil || w.current.epoch < epoch {
		// The artifacts outlive the task that happens to make them.
		processor, err := chunk.NewProcessor(context.WithoutCancel(ctx), w.step, o.Partition)
		if err != nil {
			return nil, err
		}
		if err := processor.Listen(context.WithoutCancel(ctx)); err != nil {
			return nil, errors.Join(err, processor.Close())
		}
		w.current.release(ctx)
		w.current = &shared{processor, epoch, 1}
	}
	w.current.users++
	return w.current, nil
}

// release is called with the worker's lock held.
func (s *shared) release(ctx context.Context) {
	if s == nil {
		return
	}
	if s.users--; s.users > 0 {
		return
	}
	if err := s.Close(); err != nil {
		artifact.Logger(ctx).Warn("a step's artifacts did not close", "cause", err)
	}
}

func (w *worker) Close() error {
	if w.current == nil {
		return nil
	}
	return w.current.Close()
}

func (w *worker) Serve(ctx context.Context, task *transport.Task) (last transport.Message, err error) {
	var o offer
	raw, err := task.Receive(ctx, &o)
	if err != nil {
		return last, err
	}
	o.Chunk.Cut.Raw = raw
	processor, err := w.acquire(ctx, o)
	if err != nil {
		return last, err
	}
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		processor.release(ctx)
	}()
	prepared, err := processor.Prepare(ctx, o.Chunk)
	if err != nil {
		return last, err
	}
	task.Idle()
	if !processor.NeedsCommit() {
		task.AfterSent = prepared.Release // its output is part of the last message
	} else {
		defer prepared.Release()
	}
	return obey(ctx, task, prepared, processor.NeedsCommit())
}

// obey reports on a chunk and follows the master's orders until it needs no more.
func obey(ctx context.Context, task *transport.Task, prepared chunk.Prepared, needsCommit bool) (transport.Message, error) {
	for {
		contribution := prepared.Contribution()
		report := transport.Message{Body: &contribution, Data: contribution.Output}
		if contribution.Staged && !needsCommit {
			return report, nil
		}
		if err := task.Send(ctx, report); err != nil {
			return report, err
		}
		o, err := awaitTurn(ctx, task)
		switch {
		case err != nil:
		case o.Commit != nil:
			return transport.Message{Body: struct{}{}}, prepared.Commit(ctx, *o.Commit)
		case o.Settle != nil && !contribution.Staged:
			err = prepared.Settle(ctx, *o.Settle)
		default:
			err = errors.New("the master's order does not fit the chunk")
		}
		if err != nil {
			return report, err
		}
	}
}

// awaitTurn gives up on a draining slave, since the chunks before this one may
// have no slave left to do them.
func awaitTurn(ctx context.Context, task *transport.Task) (o order, err error) {
	patience, cancel := chunk.WithGrace(task.Draining, chunk.StopGrace)
	defer cancel()
	if _, err = task.Receive(patience, &o); err != nil && ctx.Err() == nil && patience.Err() != nil {
		err = transport.ErrLeaving
	}
	return o, err
}
